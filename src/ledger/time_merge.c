/* SPDX-License-Identifier: MIT */
#include "ledger/time_merge.h"

#include "base/units.h"

/* What the allocator and the lists add to a batch or a change. */
#define ITEM_OVERHEAD 256

struct heap_entry {
	uint64_t time; /* of the batch's next event */
	struct pending_batch *pending;
};

struct time_merge {
	struct sink sink;
	struct time_merge_client client;
	GArray *heap;

	GSequence *changes; /* timed notes, in order */
	size_t pending_bytes;
	size_t pending_limit;
	uint64_t serial;
	uint64_t released; /* the time of the youngest event so far */
	uint64_t watermark;
	uint64_t late;
};

static void pending_free(struct pending_batch *pending)
{
	batch_free(pending->batch);
	g_free(pending->memo);
	g_free(pending);
}

static size_t run_bytes(const struct time_merge *merge, const struct batch *batch)
{
	return batch_bytes(batch) + batch->n_shapes * merge->client.memo_size + ITEM_OVERHEAD;
}

static struct heap_entry *heap_of(const struct time_merge *merge)
{
	return &g_array_index(merge->heap, struct heap_entry, 0);
}

static inline bool earlier(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->time != b->time ? a->time < b->time : a->pending->serial < b->pending->serial;
}

static inline void sift_down(struct heap_entry *heap, size_t size)
{
	struct heap_entry moved = heap[0];
	size_t at = 0;

	for (size_t child = 1; child < size; at = child, child = 2 * at + 1) {
		child += child + 1 < size && earlier(&heap[child + 1], &heap[child]);
		if (!earlier(&heap[child], &moved))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void push_pending(struct time_merge *merge, struct pending_batch *pending)
{
	struct heap_entry added = { pending->batch->events[0].time, pending };
	size_t at = merge->heap->len;
	struct heap_entry *heap;

	g_array_append_val(merge->heap, added);
	for (heap = heap_of(merge); at && earlier(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
}

/* Where the first batch's turn ends: at the limit, or where another one has an event as old.
 */
static const struct event *end_of_turn(const struct heap_entry *heap, size_t size, uint64_t limit)
{
	const struct batch *batch = heap[0].pending->batch;
	const struct event *end = heap[0].pending->next + 1;
	size_t left = batch->events + batch->n_events - end;
	uint64_t rival = size > 2 ? MIN(heap[1].time, heap[2].time) :
			 size > 1 ? heap[1].time :
				    UINT64_MAX;

	size_t step = 1;

	/* A turn is one event among busy CPUs, and a whole batch beside idle ones: so, gallop. */
	for (bool growing = true; step; step = growing ? 2 * step : step / 2) {
		if (step <= left && end[step - 1].time <= limit && end[step - 1].time < rival) {
			end += step;
			left -= step;
		} else {
			growing = false;
		}
	}
	return end;
}

static void release_events(struct time_merge *merge, uint64_t limit)
{
	struct heap_entry *heap = heap_of(merge);

	while (merge->heap->len && heap[0].time <= limit) {
		struct pending_batch *pending = heap[0].pending;
		const struct batch *batch = pending->batch;
		const struct event *end = end_of_turn(heap, merge->heap->len, limit);

		if (G_UNLIKELY(!pending->memo))
			pending->memo = g_malloc0_n(batch->n_shapes, merge->client.memo_size);
		for (const struct event *event = pending->next;
		     event < end && event->time < merge->released; event++)
			merge->late++;
		merge->released = MAX(merge->released, end[-1].time);
		merge->client.events(merge->client.data, pending, pending->next, end);
		pending->next = end;
		if (G_LIKELY(end < batch->events + batch->n_events)) {
			heap[0].time = end->time;
		} else {
			merge->pending_bytes -= run_bytes(merge, batch);
			pending_free(pending);
			g_array_remove_index_fast(merge->heap, 0);
		}
		sift_down(heap, merge->heap->len);
	}
}

/* A new one goes behind its equals: a fork stays ahead of the child's namespaces. */
static int compare_changes(const void *left, const void *right, void *unused)
{
	uint64_t a = ((const struct note *)left)->task.time;
	uint64_t b = ((const struct note *)right)->task.time;

	return COMPARE(a, b);
}

static void release(struct time_merge *merge, uint64_t limit)
{
	while (!g_sequence_is_empty(merge->changes)) {
		GSequenceIter *first = g_sequence_get_begin_iter(merge->changes);
		const struct note *change = g_sequence_get(first);

		if (change->task.time > limit)
			break;
		if (change->task.time)
			release_events(merge, change->task.time - 1);
		if (note_changes_task(change))
			tasks_apply(merge->client.tasks, change);
		else if (merge->client.samples_changed)
			merge->client.samples_changed(merge->client.data, change);
		merge->pending_bytes -= note_bytes(change) + ITEM_OVERHEAD;
		g_sequence_remove(first);
	}
	release_events(merge, limit);
}

/* Without watermarks to make room, the oldest events and changes go early. */
static void add_pending(struct time_merge *merge, size_t bytes)
{
	merge->pending_bytes += bytes;
	while (merge->pending_bytes > merge->pending_limit) {
		const struct batch *batch =
			merge->heap->len ? heap_of(merge)->pending->batch : NULL;

		release(merge, batch ? batch->events[batch->n_events - 1].time : UINT64_MAX);
	}
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct time_merge *merge = (struct time_merge *)sink;

	if (!note_is_timed(note)) {
		catalog_apply(merge->client.catalog, note);
		return;
	}
	g_sequence_insert_sorted(merge->changes, note_copy(note), compare_changes, NULL);
	add_pending(merge, note_bytes(note) + ITEM_OVERHEAD);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct time_merge *merge = (struct time_merge *)sink;
	struct pending_batch *pending = g_new(struct pending_batch, 1);

	*pending = (struct pending_batch){ .batch = batch,
					   .next = batch->events,
					   .serial = merge->serial++ };
	push_pending(merge, pending);
	add_pending(merge, run_bytes(merge, batch));
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct time_merge *merge = (struct time_merge *)sink;

	merge->watermark = MAX(merge->watermark, time);
	release(merge, time);
}

struct time_merge *time_merge_new(const struct time_merge_client *client)
{
	struct time_merge *merge = g_new0(struct time_merge, 1);

	merge->sink = (struct sink){ take_note, take_batch, take_watermark };
	merge->client = *client;
	merge->pending_limit = LIMIT_PENDING_BYTES;
	merge->heap = g_array_sized_new(FALSE, FALSE, sizeof(struct heap_entry), 16);

	merge->changes = g_sequence_new(g_free);
	return merge;
}

void time_merge_free(struct time_merge *merge)
{
	if (!merge)
		return;
	for (unsigned int i = 0; i < merge->heap->len; i++)
		pending_free(heap_of(merge)[i].pending);
	g_array_unref(merge->heap);

	g_sequence_free(merge->changes);
	g_free(merge);
}

void time_merge_limit_memory(struct time_merge *merge, size_t bytes)
{
	merge->pending_limit = MIN(merge->pending_limit, bytes);
}

struct sink *time_merge_sink(struct time_merge *merge)
{
	return &merge->sink;
}

void time_merge_finish(struct time_merge *merge)
{
	release(merge, UINT64_MAX);
}

uint64_t time_merge_time(const struct time_merge *merge)
{
	return MAX(merge->watermark, merge->released);
}

uint64_t time_merge_late(const struct time_merge *merge)
{
	return merge->late;
}
