/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and the unwinder of applications' stacks agree on. */
#pragma once

#include "model/unwind_rule.h"

#define MAX_USER_FRAMES 63
#define MAX_USER_RULES 32768
/* A process's rules are learned again after this long, as generated code may have moved. */
#define RULE_SECONDS 64
#define COPY_STEP 4096
#define MOST_COPIED (3 * COPY_STEP)
/* The top byte of a stack's last frame, if that stands for the frames of a copy. */
#define TICKET_TAG 0x02

struct rule_key {
	__u64 image; /* a hash of the process, its last exec, and the time in RULE_SECONDS */
	__u64 code;
};

struct frame_rule {
	__u64 frame; /* as in model/user_frame.h, or 0 if there is no code at that address */
	struct unwind_rule unwind;
};

/* The stack from the first frame for which BPF has no rule. It is never stored. */
struct stack_copy {
	__u64 ticket;
	__u64 time;
	__u64 image;
	__u64 root_inode; /* of the process's root directory */
	__u32 root_mount;
	__u32 pid;
	__u32 inner_pid; /* in its own namespace */
	__u32 uid;
	struct user_registers registers;
	__u64 size;
	__u8 bytes[];
};
