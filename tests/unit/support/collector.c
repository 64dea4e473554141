/* SPDX-License-Identifier: MIT */
#include "collector.h"

static void take_note(struct sink *sink, const struct note *note)
{
	g_ptr_array_add(((Collector *)sink)->notes, note_copy(note));
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	g_ptr_array_add(((Collector *)sink)->batches, batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	g_array_append_val(((Collector *)sink)->watermarks, time);
}

Collector *collector_new(void)
{
	Collector *collector = g_new(Collector, 1);

	collector->sink = (struct sink){ take_note, take_batch, take_watermark };
	collector->notes = g_ptr_array_new_with_free_func(g_free);
	collector->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
	collector->watermarks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	return collector;
}

void collector_free(Collector *collector)
{
	g_ptr_array_unref(collector->notes);
	g_ptr_array_unref(collector->batches);
	g_array_unref(collector->watermarks);
	g_free(collector);
}
