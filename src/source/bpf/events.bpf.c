/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that record the events of the slab, pages and percpu memory, or a sample of them. */
#include "kernel_stack.bpf.h"
#include "payer.bpf.h"
#include "prefilter.bpf.h"
#include "stand_ins.bpf.h"
#include "user_stack.bpf.h"

/* New cgroups that kmem has found not to be selected. Forgetting one only costs time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u8));
} rejected_cgroups SEC(".maps");

/* False if the event is not this copy's to record. @first and @second help to identify it. */
static __always_inline bool begin(struct event *event, enum slot_type type, __u32 copy, __u64 first,
				  __u64 second)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring_state *ring = bpf_map_lookup_elem(&states, &cpu);
	struct caller caller;

	if (!ring)
		return false;
	caller = find_caller(&ring->context);
	if (!claim_event(&caller, type, copy, first ^ second) ||
	    !(SLOT_ALLOCATES(type) ? ring->allocs_on : ring->frees_on))
		return false;
	*event = (struct event){ ring,	     caller.task, .cpu = cpu, .level = caller.level,
				 .node = -1, .type = type };
	return true;
}

/*
 * A cgroup that is newer than the selection may be a restart, so it counts until kmem has looked.
 */
static __always_inline bool is_selected(struct task_struct *task)
{
	__u64 cgroup;

	if (!config.n_selected)
		return true;
	for (__u32 i = 0; i < MAX_SELECTED_CGROUPS; i++)
		if (i < config.n_selected &&
		    bpf_get_current_ancestor_cgroup_id(config.selected_levels[i]) ==
			    config.selected_ids[i])
			return true;
	cgroup = task->cgroups->dfl_cgrp->kn->id;
	return cgroup > config.newest_cgroup && !bpf_map_lookup_elem(&rejected_cgroups, &cgroup);
}

/* Pages and percpu memory always have a stack. A bulk allocation needs some for its call site. */
static __always_inline __u32 most_frames(enum slot_type type)
{
	if (config.stacks || type == SLOT_PAGE_ALLOC || type == SLOT_PERCPU_ALLOC)
		return MAX_FRAMES;
	return type == SLOT_BULK_ALLOC ? FRAMES_PER_SLOT : 0;
}

static __always_inline bool is_wanted(struct event *event)
{
	if (event->rejected || (event->level == LEVEL_TASK &&
				(event->task->tgid == config.own_pid || is_parser(event->task))))
		return false;
	/* What another cgroup pays for is rare, so kmem looks whether that one is selected. */
	event->payer = read_payer(event->task, event->level, &event->ring->context);
	return event->payer || is_selected(event->task);
}

/* False if the allocation at @address is neither a sample, nor news of one whose free went unseen.
 */
static __always_inline bool choose_sample(struct event *event, bool wanted, __u64 site,
					  __u64 address)
{
	__u64 cgroup = event->level == LEVEL_TASK ? event->task->cgroups->dfl_cgrp->kn->id : 0;
	__u64 hash = stratum_hash(site, cgroup);

	event->stratum = hash >> 32;
	event->thinning = wanted ? sampled_decide(event->cpu, hash) : THINNING_NO_SAMPLE;
	if (sampled_forget(address) != NOT_SAMPLED)
		event->thinning |= THINNING_KEEP;
	return event->thinning != THINNING_NO_SAMPLE;
}

static __always_inline bool is_no_sample(const struct event *event)
{
	return config.sampling && (event->thinning & THINNING_BITS) == THINNING_NO_SAMPLE;
}

/* False if the allocation is not to be recorded. @site is any number that stands for its caller. */
static __always_inline bool prepare_alloc(struct event *event, void *context, __u32 copy,
					  __u64 site, __u64 address)
{
	__u32 key = ALLOC_KIND(event->type) * N_COPIES + copy;
	bool wanted = is_wanted(event);
	__u64 *frames;

	if (!(config.sampling ? choose_sample(event, wanted, site, address) : wanted))
		return false;
	if (is_no_sample(event))
		return true;
	if (config.namespaces)
		announce_namespaces(event);
	if (!most_frames(event->type))
		return true;
	frames = bpf_map_lookup_elem(&stacks, &key);
	if (!frames)
		return true;
	event->frames = frames;
	event->depth = most_frames(event->type) == MAX_FRAMES ?
			       read_kernel_stack(event, context, key, frames) :
			       read_stack(context, frames, most_frames(event->type));
	if (config.user_stacks && event->level == LEVEL_TASK)
		event->depth +=
			unwind_user(key, event->depth, event->cpu, event->ring->sampling.second);
	return true;
}

static __always_inline bool add_sample(const struct event *event, __u64 address)
{
	const union sample_entry entry = { { event->stratum, event->ring->sampling.second,
					     event->cpu, thinning_halvings(event->thinning) } };

	return sampled_add(address, entry.word);
}

static __always_inline void emit_alloc(const struct event *event, __u64 address)
{
	if (marks_pages())
		mark_page(address);
	if (config.sampling && address && !is_no_sample(event) && !add_sample(event, address))
		__sync_fetch_and_add(&event->ring->lost, 1);
	else
		emit(event, address);
}

/* Whether the free of @address is to be recorded. */
static __always_inline bool prepare_free(struct event *event, __u64 address)
{
	int cpu = config.sampling ? sampled_forget(address) : (int)event->cpu;

	event->thinning = cpu == (int)event->cpu ? 0 : THINNING_KEEP;
	return config.sampling ? cpu != NOT_SAMPLED : may_be_recorded(address);
}

/* Only stand-ins need to hear of the frees that are not recorded. */
static __always_inline bool can_skip_free(enum slot_type type, __u64 address)
{
	return !has_stand_ins(type) && !may_be_recorded(address);
}

static __always_inline void describe_object(struct event *event, __u64 cache, __u32 gfp)
{
	event->requested = READ_MEMBER(struct kmem_cache, cache, object_size);
	event->allocated = READ_MEMBER(struct kmem_cache, cache, size);
	event->gfp = gfp;
	event->accounted = (gfp & config.gfp.account) |
			   (READ_MEMBER(struct kmem_cache, cache, flags) & config.slab_account);
	name_cache(event, cache);
}

/* Each tracepoint's arguments begin with the call site and the object. */
static __always_inline bool begin_tracepoint(struct event *event, enum slot_type type, __u32 copy,
					     const __u64 *arguments)
{
	if (!begin(event, type, copy, arguments[0], arguments[1]))
		return false;
	event->site = arguments[0];
	return true;
}

static __always_inline void on_kmalloc(__u64 *arguments, __u32 copy)
{
	struct event event;

	if (!begin_tracepoint(&event, SLOT_KMALLOC, copy, arguments) ||
	    arguments[1] == ZERO_SIZE_POINTER)
		return;
	event.rejected = prefilter_rejects(arguments[0], 0, arguments[3]);
	if (!prepare_alloc(&event, arguments, copy, arguments[0], arguments[1]))
		return;
	event.requested = arguments[2];
	event.allocated = arguments[3];
	event.gfp = arguments[4];
	event.accounted = event.gfp & config.gfp.account;
	event.node = arguments[5];
	emit_alloc(&event, arguments[1]);
}

static __always_inline void on_cache_alloc(__u64 *arguments, __u32 copy)
{
	struct event event;

	if (!begin_tracepoint(&event, SLOT_CACHE_ALLOC, copy, arguments))
		return;
	event.rejected = prefilter_rejects(arguments[0], arguments[2], 0);
	if (!prepare_alloc(&event, arguments, copy, arguments[0], arguments[1]))
		return;
	describe_object(&event, arguments[2], arguments[3]);
	event.node = arguments[4];
	emit_alloc(&event, arguments[1]);
}

static __always_inline void on_kfree(__u64 *arguments, __u32 copy)
{
	bool frees_nothing = arguments[1] <= ZERO_SIZE_POINTER;
	struct event event;

	/* Most calls free nothing. Only stand-ins need to hear of those. */
	if ((frees_nothing && !is_preemptible(SLOT_KFREE)) ||
	    can_skip_free(SLOT_KFREE, arguments[1]))
		return;
	if (begin_tracepoint(&event, SLOT_KFREE, copy, arguments) && !frees_nothing &&
	    prepare_free(&event, arguments[1]))
		emit(&event, arguments[1]);
}

static __always_inline void on_cache_free(__u64 *arguments, __u32 copy)
{
	struct event event;

	if (!begin_tracepoint(&event, SLOT_CACHE_FREE, copy, arguments) ||
	    arguments[1] <= ZERO_SIZE_POINTER || !prepare_free(&event, arguments[1]))
		return;
	name_cache(&event, arguments[2]);
	emit(&event, arguments[1]);
}

DEFINE_COPIES("raw_tp/kmalloc", on_kmalloc)
DEFINE_COPIES("raw_tp/kmem_cache_alloc", on_cache_alloc)
DEFINE_COPIES("raw_tp/kfree", on_kfree)
DEFINE_COPIES("raw_tp/kmem_cache_free", on_cache_free)

/* A block has the address of its struct page. Its caller is not told, so the flags stand for that.
 */
static __always_inline void on_page_alloc(__u64 *arguments, __u32 copy)
{
	__u32 order = arguments[1] & 0x1f;
	__u32 gfp = arguments[2];
	bool unsampled = config.sampling && (gfp & config.gfp.movable);
	struct event event;

	if (unsampled && !is_preemptible(SLOT_PAGE_ALLOC))
		return;
	if (!begin(&event, SLOT_PAGE_ALLOC, copy, arguments[0], gfp) || unsampled ||
	    !prepare_alloc(&event, arguments, copy, (__u64)gfp << 8 | order, arguments[0]))
		return;
	event.allocated = order;
	event.gfp = gfp;
	event.accounted = gfp & config.gfp.account;
	event.cache = arguments[3];
	emit_alloc(&event, arguments[0]);
}

static __always_inline void on_percpu_alloc(__u64 *arguments, __u32 copy)
{
	enum {
		SITE,
		SIZE = 3,
		ADDRESS = 7,
		ALLOCATED,
		GFP
	};
	struct event event;

	if (!begin(&event, SLOT_PERCPU_ALLOC, copy, arguments[SITE], arguments[ADDRESS]) ||
	    !prepare_alloc(&event, arguments, copy, arguments[SITE], arguments[ADDRESS]))
		return;
	event.requested = arguments[SIZE];
	event.allocated = arguments[ALLOCATED];
	event.gfp = arguments[GFP];
	event.accounted = event.gfp & config.gfp.account;
	emit_alloc(&event, arguments[ADDRESS]);
}

static __always_inline void on_other_free(enum slot_type type, __u32 copy, __u64 address,
					  __u32 order)
{
	struct event event;

	if (can_skip_free(type, address) || !begin(&event, type, copy, address, 0) ||
	    !prepare_free(&event, address))
		return;
	event.allocated = order;
	emit(&event, address);
}

static __always_inline void on_page_free(__u64 *arguments, __u32 copy)
{
	on_other_free(SLOT_PAGE_FREE, copy, arguments[0], arguments[1] & 0x1f);
}

static __always_inline void on_percpu_free(__u64 *arguments, __u32 copy)
{
	on_other_free(SLOT_PERCPU_FREE, copy, arguments[2], 0);
}

DEFINE_COPIES("raw_tp/mm_page_alloc", on_page_alloc)
DEFINE_COPIES("raw_tp/percpu_alloc_percpu", on_percpu_alloc)
DEFINE_COPIES("raw_tp/mm_page_free", on_page_free)
DEFINE_COPIES("raw_tp/percpu_free_percpu", on_percpu_free)

/* The rest hooks functions that fire no tracepoint. The loader names them. */

struct bulk {
	struct event event;
	__u64 objects;
	__u32 count;
	__u32 copy;
};

static __always_inline __u64 object_at(const struct bulk *bulk, __u32 index)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address),
			      (void *)(bulk->objects + index * sizeof(address)));
	return address;
}

/* A bulk allocation is sampled as a whole. */
static long emit_allocated_object(__u32 index, struct bulk *bulk)
{
	__u64 address = object_at(bulk, index);

	if (config.sampling)
		sampled_forget(address);
	if (address > ZERO_SIZE_POINTER)
		emit_alloc(&bulk->event, address);
	return 0;
}

static long emit_freed_object(__u32 index, struct bulk *bulk)
{
	__u64 address = object_at(bulk, index);
	struct event event = bulk->event;

	if (address > ZERO_SIZE_POINTER && prepare_free(&event, address))
		emit(&event, address);
	return 0;
}

/*
 * The verifier follows a loop once for each path that leads to it, which took most of the time to
 * load. A global function is verified once. Its argument's pointers do not count as such.
 */
__noinline int emit_allocated(const struct bulk *given)
{
	struct bulk bulk;
	__u32 key;

	if (!given)
		return 0;
	bulk = *given;
	key = ALLOC_KIND(SLOT_BULK_ALLOC) * N_COPIES + bulk.copy;
	bulk.event.ring = bpf_map_lookup_elem(&states, &bulk.event.cpu);
	bulk.event.task = bpf_get_current_task_btf();
	bulk.event.frames = bpf_map_lookup_elem(&stacks, &key);
	if (bulk.event.ring && bulk.event.frames &&
	    bulk.event.depth <=
		    (config.user_stacks ? MAX_ALL_FRAMES : most_frames(SLOT_BULK_ALLOC)))
		bpf_loop(bulk.count, emit_allocated_object, &bulk, 0);
	return 0;
}

static __always_inline void on_bulk_alloc(__u64 *arguments, __u32 copy)
{
	__u64 cache = argument(arguments, 0);
	struct bulk bulk = { .objects = argument(arguments, 3), .copy = copy };

	if (!begin(&bulk.event, SLOT_BULK_ALLOC, copy, cache, bulk.objects))
		return;
	bulk.event.rejected = prefilter_rejects(0, cache, 0);
	if (!prepare_alloc(&bulk.event, arguments, copy, cache, 0))
		return;
	if (config.sampling)
		bulk.event.thinning |= THINNING_KEEP;
	describe_object(&bulk.event, cache, arguments[1]);
	bulk.count = bulk_allocated(arguments);
	emit_allocated(&bulk);
}

static __always_inline void on_bulk_free(__u64 *arguments, __u32 copy)
{
	struct bulk bulk = { .objects = argument(arguments, 2) };

	if (begin(&bulk.event, SLOT_BULK_FREE, copy, arguments[1], bulk.objects))
		bpf_loop(arguments[1], emit_freed_object, &bulk, 0);
}

static __always_inline void on_rcu_free(__u64 *arguments, __u32 copy)
{
	__u64 head = argument(arguments, 0);
	__u64 object = argument(arguments, 1);
	struct event event;

	/* Linux 6.1 passes the offset of the rcu_head in place of the object. */
	if (head && object < 4096)
		object = head - object;
	if (begin(&event, SLOT_RCU_FREE, copy, object, 0) && prepare_free(&event, object))
		emit(&event, object);
}

/* A softirq makes a connection's socket. From Linux 6.12, accept() has its caller pay for it. */
static __always_inline void on_charge(__u64 *arguments, __u32 copy)
{
	__u64 object = argument(arguments, 0);
	struct event event;
	__u64 charged = 0;

	if (!begin(&event, SLOT_CHARGE, copy, object, 0))
		return;
	bpf_get_func_ret(arguments, &charged);
	event.accounted = true;
	event.payer = read_payer(event.task, event.level, &event.ring->context);
	if ((__u8)charged && may_be_recorded(object))
		emit(&event, object);
}

DEFINE_COPIES("fexit", on_bulk_alloc)
DEFINE_COPIES("fexit", on_charge)
DEFINE_COPIES("fentry", on_bulk_free)
DEFINE_COPIES("fentry", on_rcu_free)
