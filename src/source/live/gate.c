/* SPDX-License-Identifier: MIT */
#include "source/live/gate.h"

#include "base/units.h"
#include "model/catalog.h"
#include "source/live/namer.h"

#define FORGET_INTERVAL (10 * SECOND)

struct gate {
	struct sink sink;
	struct sink *next;
	struct catalog *catalog; /* of cgroups alone */
	struct namer *namer;
	uint64_t start;
	uint64_t stop;
	uint64_t last_forgotten;
};

static void take_note(struct sink *sink, const struct note *note)
{
	struct gate *gate = (struct gate *)sink;
	const struct cgroup *cgroup = NULL;

	if (note->type == NOTE_CGROUP) {
		cgroup = catalog_cgroup(gate->catalog, note->cgroup.key);
		/* A rescan repeats every cgroup. */
		if (!cgroup || (cgroup->path && !note->cgroup.time))
			return;
	}
	if (cgroup || note->type == NOTE_CGROUP_GONE)
		catalog_apply(gate->catalog, note);
	if (cgroup && cgroup->container.id && gate->namer)
		namer_request(gate->namer, cgroup->container.id);
	sink_note(gate->next, note);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct gate *gate = (struct gate *)sink;

	if (batch->events[0].time < gate->start ||
	    batch->events[batch->n_events - 1].time > gate->stop)
		batch_filter(batch, gate->start, gate->stop, NULL, NULL);
	if (batch->n_events)
		sink_batch(gate->next, batch);
	else
		batch_free(batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct gate *gate = (struct gate *)sink;

	if (time > gate->last_forgotten + FORGET_INTERVAL) {
		catalog_forget_cgroups(gate->catalog, gate->last_forgotten, NULL);
		gate->last_forgotten = time;
	}
	sink_watermark(gate->next, CLAMP(time, gate->start, gate->stop));
}

struct gate *gate_new(struct sink *next, struct sink *notes)
{
	struct gate *gate = g_new(struct gate, 1);

	*gate = (struct gate){
		.sink = { take_note, take_batch, take_watermark },
		.next = next,
		.catalog = catalog_new(),
		.namer = namer_new(notes),
		.stop = UINT64_MAX,
	};
	return gate;
}

void gate_free(struct gate *gate)
{
	if (!gate)
		return;
	namer_free(gate->namer);
	catalog_free(gate->catalog);
	g_free(gate);
}

struct sink *gate_sink(struct gate *gate)
{
	return &gate->sink;
}

void gate_open(struct gate *gate, uint64_t time)
{
	gate->start = time;
}

void gate_close(struct gate *gate, uint64_t time)
{
	gate->stop = time;
}

void gate_finish_names(struct gate *gate)
{
	g_clear_pointer(&gate->namer, namer_free);
}
