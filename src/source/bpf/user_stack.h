/* SPDX-License-Identifier: MIT */
/* The recorder's side of user_stack.bpf.h. */
#pragma once

#include <glib.h>

#include "source/user/stack_copies.h"

/* The descriptors are those of the ring of copies and of the map of rules. */
struct stack_copies *user_stack_open(int ring_fd, int rules_fd, __u32 *parent_of_parsers,
				     GError **error);
