/* SPDX-License-Identifier: MIT */
#include "model/attribution.h"

#include "base/text.h"
#include "model/user_frame.h"

static const char *const tracer_frames[] = {
	"bpf_prog_*",	   "bpf_trace_run*", "bpf_trampoline*", "__bpf_trace_*", "bpf_get_stack*",
	"__bpf_get_stack", "perf_trace_*",   "__traceiter_*",	"trace_*",	 NULL,
};

/* Up to Linux 6.13 these call kmalloc like anyone else, and so they are its call site. */
static const char *const wrapper_frames[] = { "kvmalloc*", "__kvmalloc*", "kvrealloc*", NULL };

bool attribution_is_wrapper(const char *function)
{
	return text_matches_any(function, wrapper_frames);
}

static bool is_wrapper(const struct catalog *catalog, uint64_t address)
{
	const struct note *symbol = catalog_symbol(catalog, address);

	return symbol && attribution_is_wrapper(symbol->symbol.name);
}

static size_t past_wrappers(const struct catalog *catalog, const struct note *stack, size_t first)
{
	while (first + 1 < stack->stack.depth && is_wrapper(catalog, stack->stack.frames[first]))
		first++;
	return first;
}

size_t attribution_first_frame(const struct catalog *catalog, const struct attribution *attribution,
			       const struct note *stack)
{
	const char *const *allocator = (const char *const *)attribution->domain->skip_frames;
	size_t depth = stack_kernel_depth(stack);
	size_t first;

	for (first = 0; attribution->site && first < depth; first++)
		if (stack->stack.frames[first] == attribution->site)
			return first;
	for (first = 0; first < depth; first++) {
		const struct note *symbol = catalog_symbol(catalog, stack->stack.frames[first]);

		/* BPF programs often have no symbols. */
		if (symbol && !text_matches_any(symbol->symbol.name, tracer_frames) &&
		    !text_matches_any(symbol->symbol.name, allocator))
			return first;
	}
	return 0;
}

static void take_site_from_stack(const struct catalog *catalog, struct attribution *attribution)
{
	const struct note *stack = catalog_stack(catalog, attribution->stack);
	size_t first;

	if (!stack || !stack_kernel_depth(stack))
		return;
	first = attribution_first_frame(catalog, attribution, stack);
	attribution->wrapper = attribution->site;
	attribution->site =
		stack->stack.frames[attribution->wrapper ? past_wrappers(catalog, stack, first) :
							   first];
}

/* The event's own tag stands for its hierarchy, and the task's record for the others. */
static void choose_cgroup(struct catalog *catalog, uint64_t tag, const struct task *task,
			  struct attribution *attribution)
{
	bool selected = !catalog->selections->len;

	for (uint64_t hierarchy = 0; hierarchy < LIMIT_HIERARCHIES; hierarchy++) {
		uint64_t keys[] = { CGROUP_KEY_HIERARCHY(tag) == hierarchy ? tag : 0,
				    task ? task->cgroups[hierarchy] : 0 };

		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
			const struct cgroup *cgroup =
				keys[i] ? catalog_cgroup(catalog, keys[i]) : NULL;

			attribution->cgroup = cgroup_prefer(attribution->cgroup, cgroup);
			selected = selected || catalog_selects(catalog, cgroup);
		}
	}
	attribution->excluded = !selected;
}

void attribution_resolve(const struct attribution_rules *rules, const struct shape *shape,
			 uint32_t cpu, struct attribution *attribution)
{
	const struct task *task = tasks_find(rules->tasks, shape->tid);

	memset(attribution, 0, sizeof(*attribution));
	attribution->type = rules->catalog->types[shape->type];
	attribution->domain = attribution->type ? attribution->type->domain : NULL;
	attribution->site = shape->site;
	attribution->size = shape->allocated;
	attribution->gfp = shape->gfp;
	attribution->movable = shape->gfp & rules->catalog->gfp.movable;
	attribution->in_interrupt = shape->context != CONTEXT_TASK;
	attribution->thinning = shape->thinning;
	attribution->label = shape->label;
	attribution->stack = shape->stack;
	attribution->cpu = cpu;
	attribution->node = shape->node;
	attribution->context = shape->context;
	memcpy(attribution->attributes, shape->attributes, sizeof(attribution->attributes));
	if (attribution->type && attribution->stack &&
	    (!attribution->site ||
	     (shape->kind != KMEM_FREE && is_wrapper(rules->catalog, attribution->site))))
		take_site_from_stack(rules->catalog, attribution);

	attribution->interrupt = attribution->in_interrupt && !rules->irq_to_task;
	if (attribution->interrupt) {
		attribution->excluded = rules->catalog->selections->len;
		return;
	}
	attribution->pid = shape->pid;
	attribution->tid = shape->tid;
	choose_cgroup(rules->catalog, shape->cgroup, task, attribution);
	if (!task)
		return;
	attribution->excluded |= task->works_for_kmem && !attribution->in_interrupt;
	attribution->ns_device = task->ns_device;
	memcpy(attribution->namespaces, task->namespaces, sizeof(attribution->namespaces));
	memcpy(attribution->comm, task->comm, sizeof(attribution->comm));
}

/* The task's cgroup in the memory controller's hierarchy, which need not be the one in its row. */
static const struct cgroup *memory_cgroup(const struct attribution_rules *rules,
					  const struct shape *shape)
{
	const struct task *task = tasks_find(rules->tasks, shape->tid);
	struct catalog *catalog = rules->catalog;
	unsigned int hierarchy = catalog->memory_hierarchy;

	return cgroup_prefer(
		catalog_cgroup(catalog, CGROUP_KEY_HIERARCHY(shape->cgroup) == hierarchy ?
						shape->cgroup :
						0),
		catalog_cgroup(catalog, task ? task->cgroups[hierarchy] : 0));
}

/*
 * With CONFIG_SLAB_BUCKETS, from Linux 6.11, alloc_msg() takes its memory from kmalloc caches of
 * its own. Those are charged as a whole, so its flags need not ask for that.
 */
static bool is_message(const struct catalog *catalog, uint64_t site)
{
	const struct note *symbol = catalog_symbol(catalog, site);

	return symbol && !*symbol->symbol.module &&
	       (g_str_has_prefix(symbol->symbol.name, "load_msg") ||
		g_str_has_prefix(symbol->symbol.name, "alloc_msg"));
}

/* What the allocation's flags and its cache ask for. */
static enum kmem_charge charge_asked(const struct catalog *catalog, const struct shape *shape)
{
	if (is_message(catalog, shape->site))
		return KMEM_CHARGE_YES;
	if (shape->charge == KMEM_CHARGE_BY_GFP && !catalog->gfp.account)
		return KMEM_CHARGE_UNKNOWN;
	if (shape->charge != KMEM_CHARGE_NO && (shape->gfp & catalog->gfp.account))
		return KMEM_CHARGE_YES;
	return shape->charge == KMEM_CHARGE_BY_GFP ? KMEM_CHARGE_NO : shape->charge;
}

void attribution_resolve_payer(const struct attribution_rules *rules, const struct shape *shape,
			       struct attribution *attribution)
{
	enum charging charging = catalog_charging(rules->catalog);
	enum kmem_charge asked = charge_asked(rules->catalog, shape);
	bool in_task = shape->context == CONTEXT_TASK;
	const struct cgroup *own = NULL;
	const struct cgroup *payer;

	attribution->charge = KMEM_CHARGE_NO;
	attribution->accountable = asked != KMEM_CHARGE_NO && charging != CHARGING_OFF;
	if (!attribution->accountable || !(in_task || shape->payer))
		return;
	if (in_task)
		own = charging == CHARGING_ON ? memory_cgroup(rules, shape) : attribution->cgroup;
	payer = shape->payer ? catalog_cgroup(rules->catalog, shape->payer) : own;
	/* The root pays for nothing. */
	if (payer && payer->path && payer->container.kind == CONTAINER_ROOT)
		return;
	attribution->charge = payer && charging != CHARGING_UNKNOWN ? asked : KMEM_CHARGE_UNKNOWN;
	attribution->payer = payer;
	attribution->other_payer = payer != own ? payer : NULL;
}

void attribution_move_to_payer(struct attribution *attribution)
{
	if (!attribution->other_payer)
		return;
	attribution->cgroup = attribution->other_payer;
	attribution->interrupt = false;
}
