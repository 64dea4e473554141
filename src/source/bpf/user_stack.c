/* SPDX-License-Identifier: MIT */
#include "source/bpf/user_stack.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"

struct user_stack {
	struct stack_copies copies;
	struct ring_buffer *ring;
	int rules_fd;
	__u32 *parent_of_parsers;
	bool (*each)(const struct stack_copy *copy, void *data);
	void *data;
};

static int lend_copy(void *context, void *copy, size_t size)
{
	const struct user_stack *stack = context;

	return stack->each(copy, stack->data) ? 0 : -EINTR;
}

static void take(struct stack_copies *copies,
		 bool (*each)(const struct stack_copy *copy, void *data), void *data)
{
	struct user_stack *stack = (struct user_stack *)copies;

	stack->each = each;
	stack->data = data;
	ring_buffer__consume(stack->ring);
}

static void set_rule(struct stack_copies *copies, const struct rule_key *key,
		     const struct frame_rule *rule)
{
	int fd = ((struct user_stack *)copies)->rules_fd;

	if (rule)
		bpf_map_update_elem(fd, key, rule, BPF_ANY);
	else
		bpf_map_delete_elem(fd, key);
}

static void hide_children(struct stack_copies *copies)
{
	*((struct user_stack *)copies)->parent_of_parsers = gettid();
}

static void release(struct stack_copies *copies)
{
	ring_buffer__free(((struct user_stack *)copies)->ring);
	g_free(copies);
}

struct stack_copies *user_stack_open(int ring_fd, int rules_fd, __u32 *parent_of_parsers,
				     GError **error)
{
	struct user_stack *stack = g_new0(struct user_stack, 1);

	stack->ring = ring_buffer__new(ring_fd, lend_copy, stack, NULL);
	if (!stack->ring) {
		fail_errno(error, NULL, "cannot map the BPF ring for copies of stacks");
		g_free(stack);
		return NULL;
	}
	stack->copies = (struct stack_copies){ ring_fd, take, set_rule, hide_children, release };
	stack->rules_fd = rules_fd;
	stack->parent_of_parsers = parent_of_parsers;
	/* No task has this id, while the first has a parent with the id 0. */
	*parent_of_parsers = UINT32_MAX;
	return &stack->copies;
}
