/* SPDX-License-Identifier: MIT */
#include "source/bpf/event_types.h"

#include "source/bpf/source.h"
#include "source/kernel/target.h"

static const char *const names[N_EVENT_SLOTS] = {
	[SLOT_KMALLOC] = "kmem:kmalloc",
	[SLOT_CACHE_ALLOC] = "kmem:kmem_cache_alloc",
	[SLOT_KFREE] = "kmem:kfree",
	[SLOT_CACHE_FREE] = "kmem:kmem_cache_free",
	[SLOT_BULK_ALLOC] = "kmem_cache_alloc_bulk",
	[SLOT_BULK_FREE] = "kmem_cache_free_bulk",
	[SLOT_RCU_FREE] = "kvfree_call_rcu",
	[SLOT_CHARGE] = "kmem_cache_charge",
	[SLOT_PAGE_ALLOC] = "kmem:mm_page_alloc",
	[SLOT_PERCPU_ALLOC] = "percpu:percpu_alloc_percpu",
	[SLOT_PAGE_FREE] = "kmem:mm_page_free",
	[SLOT_PERCPU_FREE] = "percpu:percpu_free_percpu",
};

const char *event_types_name(enum slot_type slot)
{
	return names[slot];
}

static const struct binding *find_binding(const struct source_request *request,
					  const Bindings *bindings, enum slot_type slot)
{
	for (unsigned int i = 0; i < bindings->all->len; i++) {
		const struct binding *binding = &g_array_index(bindings->all, struct binding, i);

		if (g_str_equal(binding->tracepoint->name, names[slot]) &&
		    (binding->decoder == request->slab || binding->decoder->shipped ||
		     request->sample))
			return binding;
	}
	return NULL;
}

/* It takes the privileges of a scan. Without them, pages are left to perf, which tells frames. */
static bool find_page_array(struct event_types *types)
{
	struct scan_target target;
	bool found = scan_target_open(&target, NULL);

	if (found) {
		types->page_array = target.page_array;
		types->page_struct_size = target.layout.page.size;
	}
	scan_target_clear(&target);
	return found;
}

void event_types_choose(struct event_types *types, const struct source_request *request,
			const Bindings *bindings)
{
	*types = (struct event_types){ .sampled = request->sample };
	for (size_t slot = 0; slot < N_EVENT_SLOTS; slot++) {
		const struct binding *binding = find_binding(request, bindings, slot);

		types->of_slot[slot] = binding ? binding->type : bindings->all->len + slot;
		types->taken_over[slot] = binding;
	}
	if (types->taken_over[SLOT_PAGE_ALLOC] && !request->sample && !find_page_array(types))
		types->taken_over[SLOT_PAGE_ALLOC] = types->taken_over[SLOT_PAGE_FREE] = false;
}

bool event_types_take_over(const struct event_types *types, const struct binding *binding)
{
	for (size_t slot = 0; slot < N_EVENT_SLOTS; slot++)
		if (types->taken_over[slot] && types->of_slot[slot] == binding->type)
			return true;
	return false;
}

void event_types_describe(const struct event_types *types, bool hooked, struct sink *sink)
{
	for (size_t slot = 0; hooked && slot < N_EVENT_SLOTS; slot++)
		if (SLOT_IS_HOOKED(slot))
			sink_note(sink, NOTE(NOTE_EVENT_TYPE, event_type, types->of_slot[slot],
					     SLAB_DOMAIN, names[slot]));
	if (types->taken_over[SLOT_PAGE_ALLOC] || types->taken_over[SLOT_PERCPU_ALLOC])
		sink_fact(sink, "through BPF", "slab%s%s",
			  types->taken_over[SLOT_PAGE_ALLOC] ? ", page" : "",
			  types->taken_over[SLOT_PERCPU_ALLOC] ? ", percpu" : "");
}
