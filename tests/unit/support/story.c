/* SPDX-License-Identifier: MIT */
#include "story.h"

#define ADDRESS_STEP 4096

Story story_begin(uint64_t flags)
{
	Story story = { draft_begin(),
			.sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	struct sink *sink = story.draft.sink;

	recording_define(sink, "6.12.0");
	sink_note(sink, NOTE(NOTE_RECORDING, recording, START, STORY_WALL_SECONDS, 4096, 4,
			     flags | RECORDING_ZONE | RECORDING_OOM_KILLS, "node", "6.12.0", "bpf",
			     SECOND / 4, 3600));
	sink_note(sink, NOTE(NOTE_DOMAIN, domain, 2, true, "percpu", "", ""));
	sink_note(sink, NOTE(NOTE_EVENT_TYPE, event_type, TYPE_CHARGE, 0, "kmem_cache_charge"));
	sink_note(sink, NOTE(NOTE_EVENT_TYPE, event_type, TYPE_PERCPU_ALLOC, 2, "percpu:alloc"));
	sink_note(sink, NOTE(NOTE_GFP_FLAG, gfp_flag, GFP_MOVABLE, "__GFP_MOVABLE"));
	sink_note(sink, NOTE(NOTE_MEMORY_CONTROLLER, memory_controller, true, 0));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_JOBS, 0, "/jobs"));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_JOB, 0, "/jobs/one"));
	sink_note(sink, NOTE(NOTE_CGROUP_GONE, cgroup_gone, CGROUP_JOB, START + 50 * SECOND, ""));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_LEAF, 0, "/db/leaf"));
	return story;
}

static uint64_t site_of(const Story *story, const char *function)
{
	uint64_t site = GPOINTER_TO_SIZE(g_hash_table_lookup(story->sites, function));

	if (site)
		return site;
	site = TEXT + UINT64_C(0x100) * g_hash_table_size(story->sites);
	g_hash_table_insert(story->sites, g_strdup(function), GSIZE_TO_POINTER(site));
	sink_note(story->draft.sink, NOTE(NOTE_SYMBOL, symbol, site, 1, function, ""));
	return site;
}

static uint32_t stack_of(Story *story, const struct allocation *allocation)
{
	g_autofree char *text = g_strjoin(",", allocation->function, allocation->callers, NULL);
	g_auto(GStrv) names = g_strsplit(text, ",", -1);
	g_autofree uint64_t *frames = g_new(uint64_t, g_strv_length(names));

	for (size_t i = 0; names[i]; i++)
		frames[i] = site_of(story, names[i]);
	sink_note(story->draft.sink,
		  NOTE(NOTE_STACK, stack, ++story->stacks, g_strv_length(names), frames));
	return story->stacks;
}

static void add_events(const Story *story, double second, uint64_t first, unsigned int count,
		       const struct shape *shape)
{
	struct batch *batch = batch_new(0, 1, count);

	batch->shapes[0] = *shape;
	for (unsigned int i = 0; i < count; i++)
		batch->events[i] = (struct event){ START + (uint64_t)(second * SECOND),
						   HEAP + (first + i) * ADDRESS_STEP };
	sink_batch(story->draft.sink, batch);
}

uint64_t story_allocate(Story *story, struct allocation allocation)
{
	uint64_t bytes = allocation.bytes ? allocation.bytes : KIB;

	add_events(story, allocation.second, story->objects, allocation.count,
		   &(struct shape){
			   .type = allocation.type,
			   .kind = KMEM_ALLOC,
			   .context = allocation.context,
			   .charge = allocation.type == TYPE_PAGE_ALLOC ? KMEM_CHARGE_UNKNOWN :
									  KMEM_CHARGE_BY_GFP,
			   .site = site_of(story, allocation.function),
			   .cgroup = allocation.cgroup,
			   .stack = allocation.callers ? stack_of(story, &allocation) : 0,
			   .gfp = allocation.gfp,
			   .requested = bytes,
			   .allocated = bytes,
			   .payer = allocation.payer,
		   });
	story->objects += allocation.count;
	return story->objects - allocation.count;
}

void story_touch(Story *story, uint16_t type, double second, uint64_t cgroup, uint64_t first,
		 unsigned int count)
{
	add_events(story, second, first, count,
		   &(struct shape){ .type = type,
				    .kind = type == TYPE_CHARGE ? KMEM_OTHER : KMEM_FREE,
				    .charge = KMEM_CHARGE_YES,
				    .cgroup = cgroup });
}

void story_set_clock(const Story *story, double second, int64_t step, uint64_t log)
{
	uint64_t elapsed = (uint64_t)(second * SECOND);

	sink_note(story->draft.sink,
		  NOTE(NOTE_CLOCK, clock, START + elapsed,
		       (STORY_WALL_SECONDS + step) * SECOND + SECOND / 4 + elapsed, log, 3600,
		       "CET"));
}

void story_hold(const Story *story, uint64_t snapshot, uint64_t cgroup, enum payer_type payer,
		const char *kind, uint64_t bytes)
{
	sink_note(story->draft.sink,
		  NOTE(NOTE_HOLDING, holding, snapshot, cgroup, payer, bytes, .kind = kind));
}

void story_end_snapshot(const Story *story, uint64_t snapshot, bool scanned)
{
	sink_note(story->draft.sink,
		  NOTE(NOTE_SNAPSHOT, snapshot, snapshot, START, scanned ? SNAPSHOT_SCANNED : 0));
}

GByteArray *story_finish(Story *story)
{
	sink_watermark(story->draft.sink, START + STORY_SECONDS * SECOND);
	g_hash_table_unref(story->sites);
	return draft_finish(&story->draft);
}

ReportJob *story_open(Story *story, const char *domain)
{
	g_autoptr(GByteArray) capture = story_finish(story);

	return report_open(capture->data, capture->len, 1, domain, NULL);
}
