/* SPDX-License-Identifier: MIT */
#include "model/origin.h"

#include <fnmatch.h>

static const char *const tracer_frames[] = {
	"bpf_prog_*",	   "bpf_trace_run*", "bpf_trampoline*", "__bpf_trace_*", "bpf_get_stack*",
	"__bpf_get_stack", "perf_trace_*",   "__traceiter_*",	"trace_*",	 NULL,
};

/* Up to Linux 6.13 these call kmalloc like anyone else, and so they are its call site. */
static const char *const wrapper_frames[] = { "kvmalloc*", "__kvmalloc*", "kvrealloc*", NULL };

static bool matches_any(const char *name, const char *const *globs)
{
	for (; *globs; globs++)
		if (fnmatch(*globs, name, 0) == 0)
			return true;
	return false;
}

static bool is_wrapper(const struct catalog *catalog, uint64_t address)
{
	const struct note *symbol = catalog_symbol(catalog, address);

	return symbol && matches_any(symbol->symbol.name, wrapper_frames);
}

static size_t past_wrappers(const struct catalog *catalog, const struct note *stack, size_t first)
{
	while (first + 1 < stack->stack.depth && is_wrapper(catalog, stack->stack.frames[first]))
		first++;
	return first;
}

size_t origin_first_frame(const struct catalog *catalog, const struct origin *origin,
			  const struct note *stack)
{
	const char *const *allocator = (const char *const *)origin->type->domain->skip_frames;
	size_t first;

	for (first = 0; origin->site && first < stack->stack.depth; first++)
		if (stack->stack.frames[first] == origin->site)
			return past_wrappers(catalog, stack, first);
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
	if (origin->type && origin->stack &&
	    (!origin->site ||
	     (shape->kind != KMEM_FREE && is_wrapper(rules->catalog, origin->site))))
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

/* The task's cgroup in the memory controller's hierarchy, which need not be the one in its row. */
static const struct cgroup *memory_cgroup(const struct origin_rules *rules,
					  const struct shape *shape)
{
	const struct task *task = tasks_find(rules->tasks, shape->tid);
	struct catalog *catalog = rules->catalog;
	unsigned int slot = catalog->memory_slot;

	return cgroup_prefer(
		catalog_cgroup(catalog, CGROUP_KEY_SLOT(shape->cgroup) == slot ? shape->cgroup : 0),
		catalog_cgroup(catalog, task ? task->cgroups[slot] : 0));
}

enum kmem_charge origin_charge(const struct origin_rules *rules, const struct shape *shape,
			       const struct origin *origin)
{
	enum charging charging = catalog_charging(rules->catalog);
	uint64_t account_flag = rules->catalog->gfp.account;
	enum kmem_charge charge = shape->charge;
	const struct cgroup *cgroup;

	if (charge == KMEM_CHARGE_BY_GFP && !account_flag)
		charge = KMEM_CHARGE_UNKNOWN;
	else if (charge != KMEM_CHARGE_NO && (shape->gfp & account_flag))
		charge = KMEM_CHARGE_YES;
	else if (charge == KMEM_CHARGE_BY_GFP)
		charge = KMEM_CHARGE_NO;
	if (charge == KMEM_CHARGE_NO || shape->context != CONTEXT_TASK || charging == CHARGING_OFF)
		return KMEM_CHARGE_NO;
	cgroup = charging == CHARGING_ON ? memory_cgroup(rules, shape) : origin->cgroup;
	if (cgroup && cgroup->path && cgroup->container.kind == CONTAINER_ROOT)
		return KMEM_CHARGE_NO;
	return cgroup && charging != CHARGING_UNKNOWN ? charge : KMEM_CHARGE_UNKNOWN;
}
