/* SPDX-License-Identifier: MIT */
/* The unwinder's connection to the BPF programs. One thread uses it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "source/user/stack_copy.h"

struct stack_copies {
	int fd; /* readable when there are some */
	/* Lends @each the copies that have come, until it returns false. */
	void (*take)(struct stack_copies *copies,
		     bool (*each)(const struct stack_copy *copy, void *data), void *data);
	/* A @rule of NULL takes the rule away. */
	void (*set_rule)(struct stack_copies *copies, const struct rule_key *key,
			 const struct frame_rule *rule);
	/* The processes that the calling thread starts are not recorded. */
	void (*hide_children)(struct stack_copies *copies);
	void (*free)(struct stack_copies *copies);
};
