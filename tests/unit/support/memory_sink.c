/* SPDX-License-Identifier: MIT */
#include "memory_sink.h"

static void take_note(struct sink *sink, const struct note *note)
{
	g_ptr_array_add(((MemorySink *)sink)->notes, note_copy(note));
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	g_ptr_array_add(((MemorySink *)sink)->batches, batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	g_array_append_val(((MemorySink *)sink)->watermarks, time);
}

MemorySink *memory_sink_new(void)
{
	MemorySink *kept = g_new(MemorySink, 1);

	kept->sink = (struct sink){ take_note, take_batch, take_watermark };
	kept->notes = g_ptr_array_new_with_free_func(g_free);
	kept->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
	kept->watermarks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	return kept;
}

void memory_sink_free(MemorySink *kept)
{
	g_ptr_array_unref(kept->notes);
	g_ptr_array_unref(kept->batches);
	g_array_unref(kept->watermarks);
	g_free(kept);
}
