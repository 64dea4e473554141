/* SPDX-License-Identifier: MIT */
#include "analysis/origin.h"

#include <fnmatch.h>

static const char *const tracer_frames[] = {
	"bpf_prog_*",	   "bpf_trace_run*", "bpf_trampoline*", "__bpf_trace_*", "bpf_get_stack*",
	"__bpf_get_stack", "perf_trace_*",   "__traceiter_*",	"trace_*",	 NULL,
};

static bool matches_any(const char *name, const char *const *globs)
{
	for (; *globs; globs++)
		if (fnmatch(*globs, name, 0) == 0)
			return true;
	return false;
}

size_t origin_first_frame(const struct catalog *catalog, const struct origin *origin,
			  const struct note *stack)
{
	const char *const *allocator = (const char *const *)origin->type->domain->skip_frames;
	size_t first;

	for (first = 0; origin->site && first < stack->stack.depth; first++)
		if (stack->stack.frames[first] == origin->site)
			return first;
	for (first = 0; first < stack->stack.depth; first++) {
		const struct note *symbol = catalog_symbol(catalog, stack->stack.frames[first]);

		/* BPF programs often have no symbols. */
		if (symbol && !matches_any(symbol->symbol.name, tracer_frames) &&
		    !matches_any(symbol->symbol.name, allocator))
			return first;
	}
	return 0;
}

static void take_site_from_stack(const struct catalog *catalog, struct origin *origin)
{
	const struct note *stack = catalog_stack(catalog, origin->stack);

	if (stack && stack->stack.depth)
		origin->site = stack->stack.frames[origin_first_frame(catalog, origin, stack)];
}

/* The event's own tag stands for its hierarchy, and the task's record for the others. */
static void choose_cgroup(struct catalog *catalog, uint64_t tag, const struct task *task,
			  struct origin *origin)
{
	bool selected = !catalog->selections->len;

	for (uint64_t slot = 0; slot < LIMIT_HIERARCHIES; slot++) {
		uint64_t keys[] = { CGROUP_KEY_SLOT(tag) == slot ? tag : 0,
				    task ? task->cgroups[slot] : 0 };

		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
			const struct cgroup *cgroup =
				keys[i] ? catalog_cgroup(catalog, keys[i]) : NULL;

			origin->cgroup = cgroup_prefer(origin->cgroup, cgroup);
			selected = selected || catalog_selects(catalog, cgroup);
		}
	}
	origin->excluded = !selected;
}

void origin_resolve(const struct origin_rules *rules, const struct shape *shape, uint32_t cpu,
		    struct origin *origin)
{
	const struct task *task = tasks_find(rules->tasks, shape->tid);

	memset(origin, 0, sizeof(*origin));
	origin->type = rules->catalog->types[shape->type];
	origin->site = shape->site;
	origin->size = shape->allocated;
	origin->gfp = shape->gfp;
	origin->label = shape->label;
	origin->stack = shape->stack;
	origin->cpu = cpu;
	origin->node = shape->node;
	origin->context = shape->context;
	memcpy(origin->attributes, shape->attributes, sizeof(origin->attributes));
	if (origin->type && !origin->site && origin->stack)
		take_site_from_stack(rules->catalog, origin);

	origin->interrupt = shape->context != CONTEXT_TASK && !rules->irq_to_task;
	if (origin->interrupt) {
		origin->excluded = rules->catalog->selections->len;
		return;
	}
	origin->pid = shape->pid;
	origin->tid = shape->tid;
	choose_cgroup(rules->catalog, shape->cgroup, task, origin);
	if (!task)
		return;
	origin->ns_device = task->ns_device;
	memcpy(origin->namespaces, task->namespaces, sizeof(origin->namespaces));
	memcpy(origin->comm, task->comm, sizeof(origin->comm));
}
