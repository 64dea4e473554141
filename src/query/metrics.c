/* SPDX-License-Identifier: MIT */
#include "query/metrics.h"

#include <math.h>

#define DEVIATIONS_FOR_95_PERCENT 1.96
/* With no sample live, the error is then three samples' worth: e^-3 is 5%. */
#define UNSEEN_SAMPLES 2.3

#define COUNTER(member) .offset = offsetof(struct sums, member)

static struct cell held_change_value(const struct sums *sums)
{
	return CHANGE_CELL(sums->counters.held_change);
}

static struct cell error_value(const struct sums *sums)
{
	double grain = (double)sums->counters.grain;
	double variance = MAX(sums->counters.live_variance, 0) + UNSEEN_SAMPLES * grain * grain;

	return NUMBER_CELL((uint64_t)MIN(ceil(DEVIATIONS_FOR_95_PERCENT * sqrt(variance)), 1e19));
}

static struct cell least_error_value(const struct sums *sums)
{
	return error_value(&(struct sums){ .counters.grain = sums->counters.grain });
}

static struct cell waste_value(const struct sums *sums)
{
	const struct counters *counters = &sums->counters;

	return NUMBER_CELL(counters->bytes_alloc - MIN(counters->bytes_req, counters->bytes_alloc));
}

static struct cell frag_value(const struct sums *sums)
{
	if (!sums->counters.bytes_alloc)
		return NULL_CELL;
	return REAL_CELL(100 * cell_real(waste_value(sums)) / (double)sums->counters.bytes_alloc);
}

static struct cell lifetime_value(const struct sums *sums)
{
	if (!sums->counters.frees)
		return NULL_CELL;
	return NUMBER_CELL(
		(uint64_t)MIN(sums->counters.lifetimes / (double)sums->counters.frees + 0.5, 1e19));
}

const struct metric metrics[N_METRICS + 1] = {
	[METRIC_ALLOCS] = { "allocs", "hit", "ALLOCS", "successful allocations", UNIT_COUNT,
			    KNOWN_ALLOCS, COUNTER(counters.allocs), .adds_up = true },
	[METRIC_BYTES_REQ] = { "bytes_req", NULL, "REQUESTED", "bytes that they asked for",
			       UNIT_BYTES, KNOWN_ALLOCS, COUNTER(counters.bytes_req),
			       .adds_up = true },
	[METRIC_BYTES_ALLOC] = { "bytes_alloc", "bytes", "ALLOCATED", "bytes that they got",
				 UNIT_BYTES, KNOWN_ALLOCS, COUNTER(counters.bytes_alloc),
				 .adds_up = true },
	[METRIC_FAILED] = { "failed", NULL, "FAILED", "failed allocations", UNIT_COUNT,
			    KNOWN_ALLOCS, COUNTER(counters.failed), .adds_up = true },
	[METRIC_EVENTS] = { "events", NULL, "EVENTS", "a decoder's other events", UNIT_COUNT,
			    KNOWN_ALLOCS, COUNTER(counters.events), .adds_up = true },
	[METRIC_WASTE] = { "waste", NULL, "WASTE", "bytes allocated and not requested", UNIT_BYTES,
			   KNOWN_ALLOCS, waste_value, .adds_up = true },
	[METRIC_FRAG] = { "frag", NULL, "FRAG", "waste as a percentage of bytes_alloc",
			  UNIT_PERCENT, KNOWN_ALLOCS, frag_value },
	[METRIC_FREES] = { "frees", NULL, "FREES", "allocations that were seen freed, by anyone",
			   UNIT_COUNT, KNOWN_FREES, COUNTER(counters.frees), .adds_up = true },
	[METRIC_UNSEEN_FREES] = { "unseen_frees", NULL, "UNSEEN",
				  "allocations whose address was reused with no free seen",
				  UNIT_COUNT, KNOWN_FREES, COUNTER(counters.unseen_frees),
				  .adds_up = true },
	[METRIC_LIVE] = { "live", NULL, "OBJECTS", "allocations not yet freed", UNIT_COUNT,
			  KNOWN_FREES, COUNTER(counters.live), .adds_up = true,
			  .counts_live = true },
	[METRIC_LIVE_BYTES] = { "live_bytes", NULL, "LIVE", "bytes allocated and not yet freed",
				UNIT_BYTES, KNOWN_FREES, COUNTER(counters.live_bytes),
				.adds_up = true, .counts_live = true },
	[METRIC_PEAK_BYTES] = { "peak_bytes", NULL, "PEAK", "the row's highest live_bytes",
				UNIT_BYTES, KNOWN_FREES | KNOWN_PEAK, COUNTER(peak_bytes),
				.counts_live = true },
	[METRIC_CHARGED_BYTES] = { "charged_bytes", NULL, "CHARGED",
				   "live bytes that a memory cgroup pays for", UNIT_BYTES,
				   KNOWN_FREES | KNOWN_CHARGES, COUNTER(counters.charged_bytes),
				   .adds_up = true, .counts_live = true },
	[METRIC_PINNED_BYTES] = { "pinned_bytes", NULL, "PINNED",
				  "the pages that live objects lie on", UNIT_BYTES,
				  KNOWN_FREES | KNOWN_PAGES, COUNTER(pinned_bytes),
				  .counts_live = true },
	[METRIC_PINGPONG] = { "pingpong", NULL, "PINGPONG",
			      "frees on another CPU than the allocation's", UNIT_COUNT, KNOWN_FREES,
			      COUNTER(counters.pingpong), .adds_up = true },
	[METRIC_LIFETIME] = { "lifetime", NULL, "LIFETIME",
			      "mean nanoseconds from allocation to free", UNIT_NANOSECONDS,
			      KNOWN_FREES, lifetime_value },
	[METRIC_HELD_BYTES] = { "held_bytes", NULL, "HELD",
				"bytes of all kinds in a snapshot, however old", UNIT_BYTES,
				KNOWN_HELD_BYTES, COUNTER(counters.held_bytes), .adds_up = true },
	[METRIC_HELD] = { "held", NULL, "HELD OBJECTS", "objects in a snapshot", UNIT_COUNT,
			  KNOWN_HELD, COUNTER(counters.held), .adds_up = true },
	[METRIC_RECLAIMABLE_BYTES] = { "reclaimable_bytes", NULL, "RECLAIMABLE",
				       "held bytes that the kernel can give back under pressure",
				       UNIT_BYTES, KNOWN_RECLAIMABLE,
				       COUNTER(counters.reclaimable_bytes), .adds_up = true },
	[METRIC_HELD_CHANGE] = { "held_change", NULL, "HELD CHANGE",
				 "held_bytes at the end of a recording, less that at its start",
				 UNIT_BYTES, KNOWN_CHANGE, held_change_value },
	[METRIC_LIVE_BYTES_ERROR] = { "live_bytes_error", NULL, "LIVE +/-",
				      "half of the 95% interval about a sample's live_bytes",
				      UNIT_BYTES, KNOWN_FREES, error_value },
};

const struct metric *metric_find(const char *name)
{
	for (const struct metric *metric = metrics; metric->name; metric++)
		if (g_ascii_strcasecmp(metric->name, name) == 0 ||
		    (metric->alias && g_ascii_strcasecmp(metric->alias, name) == 0))
			return metric;
	return NULL;
}

struct metric metric_for_part(enum part_id part, const char *name)
{
	unsigned int index;
	bool is_bytes = part_find_field(part, name, &index)->is_bytes;

	return (struct metric){ name, .unit = is_bytes ? UNIT_BYTES : UNIT_COUNT, .adds_up = true,
				COUNTER(counters.figures) + index * sizeof(uint64_t) };
}

struct cell metric_value(const struct metric *metric, const struct sums *sums)
{
	if (metric->needs & ~sums->known)
		return NULL_CELL;
	return metric->value ? metric->value(sums) :
			       NUMBER_CELL(G_STRUCT_MEMBER(uint64_t, sums, metric->offset));
}

uint64_t sums_highest(const struct sums *sums)
{
	uint64_t highest = metric_value(&metrics[METRIC_PEAK_BYTES], sums).number;

	for (unsigned int i = 0; sums->series && i < sums->series_length; i++)
		highest = MAX(highest, sums->series[i]);
	return highest;
}

bool sums_in_doubt(const struct sums *sums)
{
	return sums->counters.doubtful_bytes &&
	       sums->counters.doubtful_bytes >= sums->counters.live_bytes / 10;
}

static struct cell certain_value(const struct sums *sums)
{
	return NUMBER_CELL(sums->counters.live_bytes - sums->counters.doubtful_bytes);
}

static struct cell growth_value(const struct sums *sums)
{
	return CHANGE_CELL(sums->counters.growth);
}

static struct cell series_value(const struct sums *sums)
{
	static const uint64_t zeroes[SERIES_LENGTH];

	return (struct cell){ CELL_SERIES, sums->series_length,
			      .series = sums->series ? sums->series : zeroes };
}

static struct cell hidden_frees_value(const struct sums *sums)
{
	return NUMBER_CELL(sums_in_doubt(sums));
}

const struct metric metric_certain_bytes = { "certain_bytes", .unit = UNIT_BYTES,
					     .needs = KNOWN_FREES, .value = certain_value };
const struct metric metric_growth = { "growth_bytes", .heading = "GROWTH", .unit = UNIT_BYTES,
				      .needs = KNOWN_FREES, .value = growth_value };
const struct metric metric_series = { "series", .heading = "LIVE OVER TIME", .unit = UNIT_SERIES,
				      .needs = KNOWN_FREES, .value = series_value };
const struct metric metric_hidden_frees = { "hidden_frees", .unit = UNIT_FLAG,
					    .value = hidden_frees_value };
const struct metric metric_least_error = { "least_error", .unit = UNIT_BYTES, .needs = KNOWN_FREES,
					   .value = least_error_value };

static struct cell highest_value(const struct sums *sums)
{
	return NUMBER_CELL(sums_highest(sums));
}

const struct metric metric_highest = { "highest", .needs = KNOWN_FREES, .value = highest_value };
