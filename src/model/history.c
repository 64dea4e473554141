/* SPDX-License-Identifier: MIT */
#include "model/history.h"

#include "base/tables.h"
#include "base/units.h"

/* Of the payers that hold nothing any more, those with the highest peaks are remembered. */
#define MOST_ENDED 64
#define MOST_TRACKS 16384

static void track_free(void *data)
{
	g_free(((struct history_track *)data)->peak_holder);
	g_free(data);
}

struct history *history_new(void)
{
	struct history *history = g_new0(struct history, 1);

	history->tracks = pairs_new(track_free);
	history->stride = 1;
	return history;
}

void history_free(struct history *history)
{
	g_hash_table_unref(history->tracks);
	g_free(history);
}

/* NULL if there is no room for another. */
static struct history_track *track_of(const struct history *history, const struct note *note)
{
	const uint64_t pair[] = { note->paid.cgroup, MIN(note->paid.payer, PAYER_UNKNOWN) };
	struct history_track *track = g_hash_table_lookup(history->tracks, pair);

	if (track || g_hash_table_size(history->tracks) >= MOST_TRACKS)
		return track;
	return pairs_get(history->tracks, (&(struct history_track){ pair[0], pair[1] }));
}

static void take_note(const struct history *history, const struct note *note)
{
	bool is_holder = note->type == NOTE_HOLDER && *note->holder.object != '[';
	struct history_track *track =
		is_holder || note->type == NOTE_HOLDING ? track_of(history, note) : NULL;

	if (track && !is_holder)
		track->now += note->holding.bytes;
	else if (track && (!track->holder || note->holder.bytes > track->holder->holder.bytes))
		track->holder = note;
}

static void halve(uint64_t *values)
{
	for (unsigned int i = 0; i < HISTORY_MOMENTS; i++)
		values[i] = i < HISTORY_MOMENTS / 2 ? MAX(values[2 * i], values[2 * i + 1]) : 0;
}

static void begin_moment(struct history *history, const GList *tracks)
{
	if (history->moments == HISTORY_MOMENTS) {
		halve(history->times);
		for (const GList *item = tracks; item; item = item->next)
			halve(((struct history_track *)item->data)->bytes);
		history->moments /= 2;
		history->stride *= 2;
	}
	history->moments++;
}

static int highest_first(const void *left, const void *right)
{
	uint64_t a = ((const struct history_track *)left)->peak;
	uint64_t b = ((const struct history_track *)right)->peak;

	return COMPARE(b, a);
}

void history_add(struct history *history, const struct snapshot *snapshot)
{
	g_autoptr(GList) tracks = NULL;
	uint64_t time = MAX(snapshot->header->snapshot.time, history_end(history));
	unsigned int ended = 0;

	for (unsigned int i = 0; i < snapshot->notes->len; i++)
		take_note(history, snapshot->notes->pdata[i]);
	tracks = g_list_sort(g_hash_table_get_keys(history->tracks), highest_first);
	if (!history->snapshots)
		history->start = time;
	if (history->snapshots++ % history->stride == 0)
		begin_moment(history, tracks);
	history->times[history->moments - 1] = time;
	for (const GList *item = tracks; item; item = item->next) {
		struct history_track *track = item->data;
		uint64_t *latest = &track->bytes[history->moments - 1];
		bool has_ended = !track->now;

		*latest = MAX(*latest, track->now);
		if (track->now >= track->peak) {
			track->peak = track->now;
			g_free(track->peak_holder);
			track->peak_holder = track->holder ? note_copy(track->holder) : NULL;
		}
		track->now = 0;
		track->holder = NULL;
		if (has_ended && ++ended > MOST_ENDED)
			g_hash_table_remove(history->tracks, track);
	}
}

static uint64_t end_of_step(const struct history *history, unsigned int step, unsigned int length)
{
	return history_end(history) -
	       (history_end(history) - history->start) / length * (length - 1 - step);
}

uint64_t history_time(const struct history *history, unsigned int step, unsigned int length)
{
	unsigned int next = 0;

	while (next < history->moments &&
	       history->times[next] <= end_of_step(history, step, length))
		next++;
	return next ? history->times[next - 1] : history->start;
}

void history_series(const struct history *history, const struct history_track *track,
		    uint64_t *series, unsigned int length)
{
	for (unsigned int step = 0, next = 0; step < length; step++) {
		bool is_new = next < history->moments &&
			      history->times[next] <= end_of_step(history, step, length);

		series[step] = is_new || !next ? 0 : track->bytes[next - 1];
		for (; next < history->moments &&
		       history->times[next] <= end_of_step(history, step, length);
		     next++)
			series[step] = MAX(series[step], track->bytes[next]);
	}
}
