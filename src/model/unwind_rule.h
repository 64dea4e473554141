/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How to get from a frame of an application's stack to its caller's. BPF follows these rules on the
 * stack itself, and the recorder on copies of it.
 */
#pragma once

#include <linux/types.h>

/* arm64 keeps a signature in the bits above these. */
#define USER_ADDRESS_MASK ((1ULL << 48) - 1)

struct user_registers {
	__u64 code; /* an address in the instruction that runs, or that made the call */
	__u64 sp;
	__u64 fp;
	__u64 link; /* arm64's return address, in the innermost frame */
};

enum unwind_base {
	UNWIND_STOP,
	UNWIND_FROM_SP,
	UNWIND_FROM_FP,
};

struct unwind_rule {
	__u32 base;	     /* enum unwind_base */
	__s32 top;	     /* from there to the frame's top, which is the caller's SP */
	__s32 return_offset; /* from the top; 0 if the address is in the link register */
	__s32 fp_offset;     /* from the top to the caller's FP; 0 if FP is unchanged */
};

#define UNWIND_BY_FRAME_POINTER ((struct unwind_rule){ UNWIND_FROM_FP, 16, -8, -16 })

/* Gives 0 for an address that it cannot read. */
typedef __u64 stack_reader(const void *stack, __u64 address);

/* Turns @registers into the caller's. Returns 0 if there is none. */
static inline __attribute__((always_inline)) int unwind_step(const struct unwind_rule *rule,
							     struct user_registers *registers,
							     stack_reader *read, const void *stack)
{
	__u64 top = (rule->base == UNWIND_FROM_SP ? registers->sp : registers->fp) + rule->top;
	__u64 address;

	if (rule->base == UNWIND_STOP || top < registers->sp)
		return 0;
	address = rule->return_offset ? read(stack, top + rule->return_offset) : registers->link;
	address &= USER_ADDRESS_MASK;
	if (rule->fp_offset)
		registers->fp = read(stack, top + rule->fp_offset);
	registers->code = address - 1;
	registers->sp = top;
	registers->link = 0;
	return address != 0;
}
