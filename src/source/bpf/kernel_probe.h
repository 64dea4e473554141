/* SPDX-License-Identifier: MIT */
/* Asks the kernel's BTF for what the BPF programs must know and CO-RE cannot tell them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "source/bpf/shared.h"

/* Fails if this kernel cannot run the programs. @legacy_controller may be NULL. */
bool kernel_probe(struct bpf_config *config, const char *legacy_controller, GError **error);
