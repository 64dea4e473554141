/* SPDX-License-Identifier: MIT */
#include "capture/series.h"

#include "model/catalog.h"
#include "model/clock_setting.h"

struct part {
	CaptureReader *reader;
	bool continues_run;
	uint32_t id_offset; /* of its labels and stacks */
	uint64_t end;
};

struct capture_series {
	GArray *parts;
	unsigned int reading;
};

/* Passes on what one part has, in the terms of the whole. */
struct splice {
	struct sink sink;
	const CaptureSeries *series;
	struct part *part;
	struct note *recording; /* the first part's */
	uint32_t highest_id;
	uint64_t snapshot_offset;
	uint64_t snapshots_before, snapshots; /* the numbers in use before this part, and by now */
	bool had_gfp_flags, has_gfp_flags;
	GHashTable *lost_before, *lost; /* likewise, by CPU and cause */
	GHashTable *cgroups;		/* from each that exists to the last part that has it */
	GHashTable *warnings;
};

static struct part *part_at(const CaptureSeries *series, unsigned int index)
{
	return &g_array_index(series->parts, struct part, index);
}

CaptureSeries *capture_series_new(CaptureReader *reader)
{
	CaptureSeries *series = g_new0(CaptureSeries, 1);

	series->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	g_array_append_vals(series->parts, &(struct part){ reader }, 1);
	return series;
}

void capture_series_free(CaptureSeries *series)
{
	if (!series)
		return;
	for (unsigned int i = 0; i < series->parts->len; i++)
		capture_reader_free(part_at(series, i)->reader);
	g_array_unref(series->parts);
	g_free(series);
}

void capture_series_append(CaptureSeries *series, CaptureSeries *single, bool continues_run)
{
	const struct part part = { g_steal_pointer(&part_at(single, 0)->reader), continues_run };

	g_array_append_val(series->parts, part);
	capture_series_free(single);
}

static uint64_t renumber(struct splice *splice, uint64_t id)
{
	splice->highest_id = MAX(splice->highest_id, (uint32_t)id + splice->part->id_offset);
	return id + splice->part->id_offset;
}

/* The whole starts when its first part does, and is a sample if any part is. */
static bool adapt_recording(struct splice *splice, struct note *note)
{
	const struct note clock = clock_setting_of_recording(note);

	if (!splice->recording) {
		splice->recording = note_copy(note);
		return true;
	}
	sink_note(splice->sink.next, &clock);
	note->recording.start = splice->recording->recording.start;
	note->recording.wall_seconds = splice->recording->recording.wall_seconds;
	note->recording.wall_nanoseconds = splice->recording->recording.wall_nanoseconds;
	note->recording.utc_offset = splice->recording->recording.utc_offset;
	return note->recording.flags & RECORDING_SAMPLED;
}

static void adapt_loss(const struct splice *splice, struct note *note)
{
	void *key = loss_key(note);

	note->loss.count += table_number(splice->lost_before, key);
	g_hash_table_insert(splice->lost, key, KEY(note->loss.count));
}

/* Each capture of a run starts with the snapshot that the one before ended with. */
static bool adapt_snapshot(struct splice *splice, struct note *note)
{
	note->snapshot.number += splice->snapshot_offset;
	splice->snapshots = MAX(splice->snapshots, note->snapshot.number + 1);
	return note->snapshot.number >= splice->snapshots_before;
}

/* False if the whole has no use for @note. */
static bool adapt(struct splice *splice, struct note *note)
{
	switch (note->type) {
	case NOTE_RECORDING:
		return adapt_recording(splice, note);
	case NOTE_FACT:
		return !splice->part->continues_run;
	case NOTE_WARNING:
		return g_hash_table_add(splice->warnings, g_strdup(note->warning.text));
	case NOTE_GFP_FLAG:
		splice->has_gfp_flags = true;
		return !splice->had_gfp_flags;
	case NOTE_LABEL:
		note->label.id = renumber(splice, note->label.id);
		return true;
	case NOTE_STACK:
		note->stack.id = renumber(splice, note->stack.id);
		return true;
	case NOTE_CGROUP:
		g_hash_table_insert(splice->cgroups, KEY(note->cgroup.key), splice->part);
		return true;
	case NOTE_CGROUP_GONE:
		g_hash_table_remove(splice->cgroups, KEY(note->cgroup.key));
		return true;
	case NOTE_LOSS:
		adapt_loss(splice, note);
		return true;
	case NOTE_MEMORY:
	case NOTE_SLAB_CACHE:
	case NOTE_FREE_PAGES:
		return splice->series->reading + 1 == splice->series->parts->len;
	default:
		return !note_is_of_snapshot(note) || adapt_snapshot(splice, note);
	}
}

static void take_definition(struct sink *sink, const struct note *note)
{
	struct splice *splice = (struct splice *)sink;
	struct note adapted = *note;

	if (adapt(splice, &adapted))
		sink_note(sink->next, &adapted);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct splice *splice = (struct splice *)sink;

	splice->part->end = MAX(splice->part->end, time);
	sink_watermark(sink->next, time);
}

static void copy_entry(void *key, void *value, void *table)
{
	g_hash_table_insert(table, key, value);
}

static void begin_part(struct splice *splice, struct part *part)
{
	part->id_offset =
		part->continues_run && splice->part ? splice->part->id_offset : splice->highest_id;
	if (!part->continues_run)
		splice->snapshot_offset = splice->snapshots;
	splice->snapshots_before = splice->snapshots;
	splice->had_gfp_flags = splice->has_gfp_flags;
	g_hash_table_foreach(splice->lost, copy_entry, splice->lost_before);
	splice->part = part;
}

/* A cgroup that the last part does not have was removed while nothing was recorded. */
static void end_cgroup(void *key, void *last_seen_in, void *data)
{
	const struct splice *splice = data;
	const struct part *part = last_seen_in;

	if (part != splice->part)
		sink_note(splice->sink.next,
			  NOTE(NOTE_CGROUP_GONE, cgroup, GPOINTER_TO_SIZE(key), part->end, ""));
}

bool capture_series_definitions(CaptureSeries *series, struct sink *sink, GError **error)
{
	g_autoptr(GHashTable) lost_before = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) lost = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) cgroups = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) warnings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct splice splice = {
		.sink = { take_definition, NULL, take_watermark, sink },
		.series = series,
		.lost_before = lost_before,
		.lost = lost,
		.cgroups = cgroups,
		.warnings = warnings,
	};
	bool read = true;

	if (series->parts->len == 1)
		return capture_reader_definitions(part_at(series, 0)->reader, sink, error);
	for (unsigned int i = 0; read && i < series->parts->len; i++) {
		series->reading = i;
		begin_part(&splice, part_at(series, i));
		read = capture_reader_definitions(splice.part->reader, &splice.sink, error);
	}
	g_hash_table_foreach(cgroups, end_cgroup, &splice);
	g_free(splice.recording);
	return read;
}

/* A warning in this pass is about damage, so it must say to which file. */
static void take_change(struct sink *sink, const struct note *note)
{
	const struct splice *splice = (struct splice *)sink;

	if (note->type == NOTE_WARNING)
		sink_warn(sink->next, note->warning.incomplete, "%s: %s",
			  capture_reader_name(splice->part->reader), note->warning.text);
	else
		sink_note(sink->next, note);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	const struct splice *splice = (struct splice *)sink;

	for (uint32_t i = 0; i < batch->n_shapes; i++) {
		struct shape *shape = &batch->shapes[i];

		shape->label += shape->label ? splice->part->id_offset : 0;
		shape->stack += shape->stack ? splice->part->id_offset : 0;
	}
	sink_batch(sink->next, batch);
}

bool capture_series_events(CaptureSeries *series, struct sink *sink, GError **error)
{
	struct splice splice = { { take_change, take_batch, take_watermark, sink } };

	for (unsigned int i = 0; i < series->parts->len; i++) {
		series->reading = i;
		splice.part = part_at(series, i);
		if (!capture_reader_events(splice.part->reader,
					   series->parts->len > 1 ? &splice.sink : sink, error))
			return false;
	}
	return true;
}

uint64_t capture_series_size(const CaptureSeries *series)
{
	uint64_t size = 0;

	for (unsigned int i = 0; i < series->parts->len; i++)
		size += capture_reader_size(part_at(series, i)->reader);
	return size;
}

double capture_series_progress(const CaptureSeries *series)
{
	return (series->reading +
		capture_reader_progress(part_at(series, series->reading)->reader)) /
	       series->parts->len;
}
