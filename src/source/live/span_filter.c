/* SPDX-License-Identifier: MIT */
#include "source/live/span_filter.h"

#include "base/units.h"
#include "model/catalog.h"
#include "source/live/namer.h"

#define FORGET_INTERVAL (10 * SECOND)

static void take_note(struct sink *sink, const struct note *note)
{
	struct span_filter *filter = (struct span_filter *)sink;
	const struct cgroup *cgroup = NULL;

	if (note->type == NOTE_CGROUP) {
		cgroup = catalog_cgroup(filter->catalog, note->cgroup.key);
		/* A rescan repeats every cgroup. */
		if (!cgroup || (cgroup->path && !note->cgroup.time))
			return;
	}
	if (cgroup || note->type == NOTE_CGROUP_GONE)
		catalog_apply(filter->catalog, note);
	if (cgroup && cgroup->container.id && filter->namer)
		namer_request(filter->namer, cgroup->container.id);
	sink_note(sink->next, note);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct span_filter *filter = (struct span_filter *)sink;

	if (batch->events[0].time < filter->start ||
	    batch->events[batch->n_events - 1].time > filter->stop)
		batch_filter(batch, filter->start, filter->stop, NULL, NULL);
	if (batch->n_events)
		sink_batch(sink->next, batch);
	else
		batch_free(batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct span_filter *filter = (struct span_filter *)sink;

	if (time > filter->last_forgotten + FORGET_INTERVAL) {
		catalog_forget_cgroups(filter->catalog, filter->last_forgotten, NULL);
		filter->last_forgotten = time;
	}
	sink_watermark(sink->next, CLAMP(time, filter->start, filter->stop));
}

static void free_stage(struct sink *sink)
{
	struct span_filter *filter = (struct span_filter *)sink;

	namer_free(filter->namer);
	catalog_free(filter->catalog);
	g_free(filter);
}

struct span_filter *span_filter_new(struct sink *next, struct sink *notes, const char *rootfs)
{
	struct span_filter *filter = g_new(struct span_filter, 1);

	*filter = (struct span_filter){
		.sink = { take_note, take_batch, take_watermark, next, .free = free_stage },
		.catalog = catalog_new(),
		.namer = namer_new(rootfs, notes),
		.stop = UINT64_MAX,
	};
	return filter;
}
