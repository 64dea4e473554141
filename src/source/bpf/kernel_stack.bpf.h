/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Unwinds the kernel's stack by the rules of orc.bpf.h, which is several times cheaper than the
 * kernel's helper, bpf_get_stack(). A stack that cannot be followed to its end goes to the helper.
 *
 * A raw tracepoint's arguments lie on the stack of the function that calls the program. A few words
 * below them are the program's return address and the BP that it has saved, from which unwinding
 * starts. How many words depends on the kernel's compiler, so each distance is tried until one
 * gives the helper's frames. From then on some stacks are still compared with the helper's, and the
 * first that differs switches all this off.
 */
#pragma once

#include "orc.bpf.h"
#include "ring.bpf.h"

#define MOST_DISTANCE 32
/* The helper's frames begin with at most this many inside BPF, which are not unwound here. */
#define MOST_BPF_FRAMES 4
/* Each CPU compares its first stacks, and then one in so many. */
#define FIRST_CHECKS 1024
#define CHECK_INTERVAL 256

/* Offsets in x86-64's struct pt_regs. */
enum {
	SAVED_BP = 32,
	SAVED_IP = 128,
	SAVED_CS = 136,
	SAVED_SP = 152,
};

#define USER_PRIVILEGE 3 /* in CS */

/* By the kind of allocation: in words, or 0 until it is known. */
__u32 distances[N_ALLOC_KINDS];
__u32 unwinder_is_on;

struct kernel_frame {
	__u64 address;
	__u64 code; /* that address, or the one before it if it is after a call */
	__u64 sp;
	__u64 bp_place; /* most frames save BP and few need it, so it is only read when one does */
};

enum step {
	STEP_DONE,
	STEP_AT_END,
	STEP_FAILED,
};

/* Turns @frame into its caller's. It is global, so that the verifier follows it once. */
__noinline int step_kernel_frame(struct kernel_frame *frame)
{
	union orc_rule rule;
	__u64 sp;

	if (!config.unwinds || !frame)
		return STEP_FAILED;
	rule = orc_rule_for(frame->code);
	if (rule.base == BASE_SP)
		sp = frame->sp + rule.sp_offset;
	else if (rule.base == BASE_BP)
		sp = read_u64(frame->bp_place) + rule.sp_offset;
	else if (rule.base == BASE_AT_BP)
		sp = read_u64(read_u64(frame->bp_place) + rule.sp_offset);
	else if (rule.base == BASE_AT_SP)
		sp = read_u64(frame->sp) + rule.sp_offset;
	else
		return rule.base == BASE_NONE ? STEP_AT_END : STEP_FAILED;
	if (rule.bp != BP_UNCHANGED)
		frame->bp_place = (rule.bp == BP_IN_FRAME ? sp : read_u64(frame->bp_place)) +
				  rule.bp_words * sizeof(__u64);
	if (rule.has_registers) {
		if (read_u32(sp + SAVED_CS) & USER_PRIVILEGE)
			return STEP_AT_END;
		if (rule.bp == BP_UNCHANGED)
			frame->bp_place = sp + SAVED_BP;
		frame->address = read_u64(sp + SAVED_IP);
		frame->sp = read_u64(sp + SAVED_SP);
	} else {
		frame->address = read_u64(sp - sizeof(__u64));
		frame->sp = sp;
	}
	frame->code = frame->address - 1 + rule.interrupted;
	return STEP_DONE;
}

/* Returns the number of frames, or 0. @place is that of the first return address. */
__noinline int unwind_kernel(__u32 buffer, __u64 place)
{
	__u64 *frames = bpf_map_lookup_elem(&stacks, &buffer);
	__u64 address = read_u64(place);
	struct kernel_frame frame = { address, address - 1, place + sizeof(__u64),
				      place - sizeof(__u64) };

	if (!config.unwinds || !frames)
		return 0;
	for (int depth = 0; depth < MAX_FRAMES - MOST_BPF_FRAMES; depth++) {
		int step;

		frames[depth] = frame.address;
		step = step_kernel_frame(&frame);
		if (step != STEP_DONE)
			return step == STEP_AT_END ? depth + 1 : 0;
	}
	return 0;
}

struct frames_hash {
	const __u64 *frames;
	__u64 first;
	__u64 hash;
};

static long hash_frame(__u32 index, struct frames_hash *state)
{
	__u64 at = state->first + index;

	barrier_var(at);
	if (at < MAX_FRAMES)
		state->hash = mix(state->hash, state->frames[at]);
	return 0;
}

/* Of the last @count of @depth frames. */
__noinline __u64 hash_frames(__u32 buffer, __u64 depth, __u64 count)
{
	struct frames_hash state = { bpf_map_lookup_elem(&stacks, &buffer), depth - count };

	if (config.unwinds && state.frames)
		bpf_loop(count, hash_frame, &state, 0);
	return state.hash;
}

static __always_inline bool is_check_due(const struct unwind_counts *counts)
{
	return config.checks_every_stack || counts->unwound < FIRST_CHECKS ||
	       counts->unwound % CHECK_INTERVAL == 0;
}

/* Fills @frames, which is the entry @buffer of the map "stacks". Returns how many there are. */
static __always_inline __u32 read_kernel_stack(const struct event *event, void *arguments,
					       __u32 buffer, __u64 *frames)
{
	struct unwind_counts *counts = &event->ring->unwinding;
	__u32 *known = &distances[ALLOC_KIND(event->type)];
	__u64 distance = READ_ONCE(*known), hash, depth, real_depth;
	bool is_trial = !distance;

	/* A hook is called from generated code, for which there are no rules. */
	if (!config.unwinds || SLOT_IS_HOOKED(event->type) || !unwinder_is_on) {
		counts->helped++;
		return read_stack(arguments, frames, MAX_FRAMES);
	}
	if (is_trial)
		distance = ++counts->trials[ALLOC_KIND(event->type)] % MOST_DISTANCE + 1;
	/* A pointer that is stored in a map comes back as a number. */
	READ_ONCE(frames[0]) = (__u64)arguments;
	depth = unwind_kernel(buffer, READ_ONCE(frames[0]) - distance * sizeof(__u64));
	if (depth && !is_trial && !is_check_due(counts)) {
		counts->unwound++;
		return depth;
	}
	hash = hash_frames(buffer, depth, depth);
	real_depth = read_stack(arguments, frames, MAX_FRAMES);
	if (!depth || !real_depth) {
		counts->helped++;
	} else if (real_depth - depth <= MOST_BPF_FRAMES &&
		   hash == hash_frames(buffer, real_depth, depth)) {
		*known = distance;
		counts->unwound++;
		counts->checked++;
	} else {
		counts->helped++;
		if (!is_trial)
			unwinder_is_on = false;
	}
	return real_depth;
}
