/* SPDX-License-Identifier: MIT */
#include "group/rises.h"

#include "group/holders.h"
#include "group/snapshot.h"
#include "group/things.h"

#define SMALLEST_TELLING (1 << 20)
/* A rise, or its holder, tells if it is one part in this many of the whole. */
#define TELLING_SHARE 4
/* A rise begins and ends within one part in this many of its two levels. */
#define EDGE_SHARE 50

static void add_track(void *own, const struct row *row, const void *data)
{
	struct rise *rise = own;

	for (unsigned int i = 0; i < SERIES_LENGTH; i++)
		rise->series[i] += row->series[i];
	if (!rise->holder || row_figure(row, "bytes") > row_figure(rise->holder, "bytes"))
		rise->holder = row;
}

static const struct own_sums tracks = { sizeof(struct rise), add_track };

static void find_rise(struct rise *rise)
{
	const uint64_t *series = rise->series;
	unsigned int lowest = 0;
	uint64_t edge;

	for (unsigned int i = 0; i < SERIES_LENGTH; i++) {
		lowest = series[i] <= series[lowest] ? i : lowest;
		if (series[i] - series[lowest] > series[rise->last] - series[rise->first]) {
			rise->first = lowest;
			rise->last = i;
		}
	}
	rise->low = series[rise->first];
	rise->high = series[rise->last];
	edge = (rise->high - rise->low) / EDGE_SHARE;
	while (rise->first + 1 < rise->last && series[rise->first + 1] <= rise->low + edge)
		rise->first++;
	while (rise->first + 1 < rise->last && series[rise->last - 1] >= rise->high - edge)
		rise->last--;
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE(rise_bytes(*(const struct group *const *)right),
		       rise_bytes(*(const struct group *const *)left));
}

GPtrArray *rises_group(const struct report *report, const GPtrArray *list)
{
	struct grouping_request request = snapshot_request(report, PART_HISTORY, list, NULL);
	GPtrArray *all = document_keep(report->document, g_ptr_array_new(),
				       (GDestroyNotify)g_ptr_array_unref);

	request.own = &tracks;

	for (unsigned int i = 0; list->len && i < report->sets->len; i++) {
		request.only = report_set(report, i);
		g_ptr_array_extend(all, report_group_as(report, request)->groups, NULL, NULL);
	}
	for (unsigned int i = 0; i < all->len; i++)
		find_rise(rise_of(all->pdata[i]));
	g_ptr_array_sort(all, largest_first);
	return all;
}

bool rise_is_telling(const struct group *group)
{
	return group &&
	       rise_bytes(group) >= MAX(SMALLEST_TELLING, rise_of(group)->high / TELLING_SHARE);
}

uint64_t rise_start(const struct group *group)
{
	return history_time(group->set->catalog->history, rise_of(group)->first, SERIES_LENGTH);
}

uint64_t rise_end(const struct group *group)
{
	return history_time(group->set->catalog->history, rise_of(group)->last, SERIES_LENGTH);
}

const char *rise_holder(const struct report *report, const struct group *group)
{
	const struct row *row = rise_of(group)->holder;
	const char *name = holders_name_of_row(report, row);

	if (row_figure(row, "bytes") <= rise_bytes(group) / TELLING_SHARE)
		return NULL;
	return things_in(report->document, row_figure(row, "count"), row_text(row, "object"), name);
}
