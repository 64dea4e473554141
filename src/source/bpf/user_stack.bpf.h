/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Unwinds the application's stack, by rules that the recorder has put into a map. At the first
 * address without a rule, it sends the recorder a copy of the rest of the stack, and ends the
 * frames with that copy's ticket. The recorder unwinds the copy and adds the rules that it needed,
 * so a process is only copied until its paths are known.
 */
#pragma once

#include "ring.bpf.h"

/* For each CPU. The second half of this, and of the ring, is kept for samples and rare places. */
#define COPIES_PER_SECOND 16384
/* A place is rare for its first copies in a second. */
#define RARE_COPIES 8
#define PLACE_BITS 10
#define SENT_BITS 8
#define HASHED_WORDS 8 /* at a time */
#define HASHED_BYTES (HASHED_WORDS * sizeof(__u64))

struct pt_regs___x86 {
	__u64 ip, sp, bp;
} relocatable;

struct pt_regs___arm64 {
	__u64 pc, sp, regs[31];
} relocatable;

struct inode {
	__u64 i_ino;
} relocatable;

struct dentry {
	struct inode *d_inode;
} relocatable;

struct vfsmount {
	int mnt_flags;
} relocatable;

struct mount {
	struct vfsmount mnt;
	int mnt_id;
} relocatable;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} relocatable;

struct fs_struct {
	struct path root;
} relocatable;

struct mm_struct {
	__u64 start_stack;
} relocatable;

/* One CPU's. */
struct copier {
	__u64 is_busy; /* with a task that has been preempted */
	__u32 second;
	__u32 copies; /* in that second */
	struct {
		__u16 second, copies;
	} places[1 << PLACE_BITS];
	__u64 sent[1 << SENT_BITS]; /* recent tickets */
	__u64 copy[(sizeof(struct stack_copy) + MOST_COPIED) / sizeof(__u64)];
};

/* The loader sets the sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct rule_key));
	__uint(value_size, sizeof(struct frame_rule));
} user_rules SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct copier));
} copiers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} stack_copies SEC(".maps");

/* The thread of kmem that starts the parsers of binaries, which are not recorded. */
__u32 parent_of_parsers;

static __always_inline bool is_parser(struct task_struct *task)
{
	return config.user_stacks && BPF_CORE_READ(task, real_parent, pid) == parent_of_parsers;
}

static __always_inline struct user_registers read_registers(struct task_struct *task)
{
	struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
	struct pt_regs___arm64 *arm64 = (void *)x86;

	if (bpf_core_field_exists(x86->bp))
		return (struct user_registers){ x86->ip, x86->sp, x86->bp };
	if (bpf_core_field_exists(arm64->pc))
		return (struct user_registers){ arm64->pc, arm64->sp, arm64->regs[29],
						arm64->regs[30] };
	return (struct user_registers){ 0 };
}

static __always_inline __u64 read_user_word(const void *unused, __u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline bool may_copy(struct copier *copier, __u32 second, __u64 place)
{
	typeof(*copier->places) *seen = &copier->places[place >> (64 - PLACE_BITS)];
	bool is_rare;

	if (copier->second != second)
		copier->copies = 0;
	if (seen->second != (__u16)second)
		seen->copies = 0;
	copier->second = seen->second = second;
	is_rare = config.sampling || seen->copies < RARE_COPIES;
	if (copier->copies >= (is_rare ? COPIES_PER_SECOND : COPIES_PER_SECOND / 2) ||
	    (!is_rare && 2 * bpf_ringbuf_query(&stack_copies, BPF_RB_AVAIL_DATA) >
				 bpf_ringbuf_query(&stack_copies, BPF_RB_RING_SIZE)))
		return false;
	copier->copies++;
	seen->copies++;
	return true;
}

/* The stack ends at the first page that cannot be read, or where the main thread's began. */
static __always_inline __u64 copy_bytes(struct task_struct *task, struct stack_copy *copy)
{
	__u64 sp = copy->registers.sp;
	__u64 to_start = BPF_CORE_READ(task, mm, start_stack) - sp + HASHED_BYTES;
	__u64 size = (~sp & (COPY_STEP - 1)) + 1;

	if (bpf_probe_read_user(copy->bytes, size, (void *)sp))
		return 0;
	for (int step = 1; step < MOST_COPIED / COPY_STEP; step++) {
		if (bpf_probe_read_user(copy->bytes + size, COPY_STEP, (void *)(sp + size)))
			break;
		size += COPY_STEP;
	}
	return (size < to_start ? size : to_start) / HASHED_BYTES * HASHED_BYTES;
}

struct copy_hash {
	const struct stack_copy *copy;
	__u64 hash;
};

static long hash_words(__u32 index, struct copy_hash *state)
{
	__u64 at = (__u64)index * HASHED_BYTES;

	barrier_var(at);
	if (at > MOST_COPIED - HASHED_BYTES)
		return 1;
#pragma unroll
	for (int word = 0; word < HASHED_WORDS; word++)
		state->hash = mix(state->hash, ((const __u64 *)(state->copy->bytes + at))[word]);
	return 0;
}

__noinline __u64 hash_copy(__u32 cpu, __u64 hash)
{
	const struct copier *copier = bpf_map_lookup_elem(&copiers, &cpu);
	struct copy_hash state = { .hash = hash };

	if (!config.user_stacks || !copier)
		return 0;
	state.copy = (const void *)copier->copy;
	bpf_loop(state.copy->size / HASHED_BYTES, hash_words, &state, 0);
	return state.hash;
}

static __always_inline void describe_process(struct task_struct *task, struct stack_copy *copy)
{
	struct mount *mount = (void *)BPF_CORE_READ(task, fs, root.mnt) -
			      bpf_core_field_offset(struct mount, mnt);
	struct upid *pid = own_pid(BPF_CORE_READ(task, group_leader));

	copy->time = bpf_ktime_get_ns();
	copy->pid = task->tgid;
	copy->inner_pid = BPF_CORE_READ(pid, nr);
	copy->uid = bpf_get_current_uid_gid();
	copy->root_mount = BPF_CORE_READ(mount, mnt_id);
	copy->root_inode = BPF_CORE_READ(task, fs, root.dentry, d_inode, i_ino);
}

/*
 * Returns the copy's ticket, or 0. One system call often allocates several times, so the ticket is
 * a hash of the copy, and a copy that was just sent is not sent again.
 */
__noinline __u64 send_copy(__u32 cpu, __u32 second, __u64 image,
			   const struct user_registers *registers)
{
	struct copier *copier = bpf_map_lookup_elem(&copiers, &cpu);
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_copy *copy;
	__u64 place, ticket = 0, size, *sent;

	if (!config.user_stacks || !copier || !registers ||
	    __sync_lock_test_and_set(&copier->is_busy, 1))
		return 0;
	copy = (void *)copier->copy;
	place = mix(mix(image, registers->code), registers->sp);
	if (may_copy(copier, second, place)) {
		copy->image = image;
		copy->registers = *registers;
		copy->size = copy_bytes(task, copy);
		ticket = hash_copy(cpu, mix(mix(place, registers->fp), registers->link));
		copy->ticket = ticket = (__u64)TICKET_TAG << 56 | ticket >> 8;
		sent = &copier->sent[ticket >> (56 - SENT_BITS) & ((1 << SENT_BITS) - 1)];
		size = READ_ONCE(copy->size);
		if (*sent != ticket && size <= MOST_COPIED) {
			describe_process(task, copy);
			if (bpf_ringbuf_output(&stack_copies, copy, sizeof(*copy) + size, 0))
				ticket = 0;
			*sent = ticket;
		}
	}
	READ_ONCE(copier->is_busy) = 0;
	return ticket;
}

/* The process id spreads the moments at which the processes' rules expire. */
static __always_inline __u64 image_of(struct task_struct *task, __u32 second)
{
	__u64 process = mix(BPF_CORE_READ(task, group_leader, start_time), task->tgid);

	return mix(mix(process, task->self_exec_id), (second + task->tgid) / RULE_SECONDS);
}

struct user_walk {
	struct user_registers registers; /* with no code at the end */
	__u64 image;
	__u32 cpu;
	__u32 second;
};

/* Returns the next frame, or 0. It is global, so that the verifier follows it once. */
__noinline __u64 next_user_frame(struct user_walk *walk)
{
	const struct frame_rule *rule;
	struct rule_key key;
	__u64 frame;

	if (!config.user_stacks || !walk || !walk->registers.code)
		return 0;
	key = (struct rule_key){ walk->image, walk->registers.code };
	rule = bpf_map_lookup_elem(&user_rules, &key);
	frame = rule ? rule->frame :
		       send_copy(walk->cpu, walk->second, walk->image, &walk->registers);
	if (!rule || !unwind_step(&rule->unwind, &walk->registers, read_user_word, NULL))
		walk->registers.code = 0;
	return frame;
}

/* False if the task runs no application. */
__noinline int begin_user_walk(struct user_walk *walk)
{
	struct task_struct *task = bpf_get_current_task_btf();

	/* During an exec, the registers are of one program and the memory may be another's. */
	if (!config.user_stacks || !walk || !BPF_CORE_READ(task, mm) ||
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) || (task->flags & KERNEL_THREAD))
		return false;
	walk->registers = read_registers(task);
	walk->image = image_of(task, walk->second);
	return true;
}

/* Adds frames after the first @depth of the entry @buffer of "stacks". Returns how many it added.
 */
__noinline int unwind_user(__u32 buffer, __u64 depth, __u32 cpu, __u32 second)
{
	__u64 *frames = bpf_map_lookup_elem(&stacks, &buffer);
	struct user_walk walk = { .cpu = cpu, .second = second };
	int added;

	if (!config.user_stacks || !frames || depth > MAX_FRAMES || !begin_user_walk(&walk))
		return 0;
	for (added = 0; added < MAX_USER_FRAMES; added++) {
		frames[depth + added] = next_user_frame(&walk);
		if (!frames[depth + added])
			break;
	}
	return added;
}
