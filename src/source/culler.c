/* SPDX-License-Identifier: MIT */
#include "source/culler.h"

#include "model/limits.h"
#include "model/thinning.h"

/* How many samples may be left, and how many of those may be slow ones. */
#define GOAL (SAMPLED_OBJECTS / 8 * 3)
#define GOAL_FOR_SLOW (SAMPLED_OBJECTS / 4)
/* The recorder's other thinning must still fit. */
#define MOST_CULLED_HALVINGS (THINNING_MOST - PASSING_HALVINGS)

/* The slow samples of a stratum, or its others. */
struct share {
	struct live_sample *samples;
	unsigned int count;
};

struct culling {
	struct sample_table *table;
	GRand *random;
	struct sink *sink;
	GArray *changed[2]; /* addresses that have no note yet, by whether they are kept */
};

static int compare_samples(const void *left, const void *right)
{
	const union sample_entry a = ((const struct live_sample *)left)->entry;
	const union sample_entry b = ((const struct live_sample *)right)->entry;

	if (a.stratum != b.stratum)
		return a.stratum < b.stratum ? -1 : 1;
	return (int)a.second - (int)b.second;
}

/*
 * Moves a stratum's slow samples to its front, and returns their count. Those are of seconds from
 * which it keeps at most SLOW_RATE objects, if there is more than one such second.
 */
static unsigned int separate_slow(struct share stratum)
{
	struct live_sample *samples = stratum.samples;
	unsigned int slow = 0, seconds = 0;

	for (unsigned int first = 0, end; first < stratum.count; first = end) {
		uint64_t objects = 0;

		for (end = first; end < stratum.count &&
				  samples[end].entry.second == samples[first].entry.second;
		     end++)
			objects += UINT64_C(1) << samples[end].entry.halvings;
		seconds += objects <= SLOW_RATE;
		for (unsigned int i = first; objects <= SLOW_RATE && i < end; i++) {
			const struct live_sample other = samples[slow];

			samples[slow++] = samples[i];
			samples[i] = other;
		}
	}
	return seconds > 1 ? slow : 0;
}

static void divide(GArray *samples, GArray *slow_shares, GArray *other_shares)
{
	struct live_sample *all = (struct live_sample *)(void *)samples->data;

	g_array_sort(samples, compare_samples);
	for (unsigned int first = 0, end; first < samples->len; first = end) {
		unsigned int slow;

		for (end = first;
		     end < samples->len && all[end].entry.stratum == all[first].entry.stratum;
		     end++)
			;
		slow = separate_slow((struct share){ all + first, end - first });
		if (slow)
			g_array_append_vals(slow_shares, &(struct share){ all + first, slow }, 1);
		if (first + slow < end)
			g_array_append_vals(
				other_shares,
				&(struct share){ all + first + slow, end - first - slow }, 1);
	}
}

/* The samples that were kept come first: one of those may be given up in the next note. */
static void note_changes(const struct culling *culling)
{
	uint64_t time = culling->table->now(culling->table);

	for (int are_kept = 1; are_kept >= 0; are_kept--) {
		GArray *addresses = culling->changed[are_kept];

		if (addresses->len)
			sink_note(culling->sink,
				  NOTE(NOTE_CULLED, culled, time, are_kept, addresses->len,
				       (const void *)addresses->data));
		g_array_set_size(addresses, 0);
	}
}

/* Returns whether @sample is still in the table. */
static bool toss_for(const struct culling *culling, struct live_sample *sample)
{
	bool is_kept = g_rand_boolean(culling->random);

	sample->entry.halvings++;
	if (!culling->table->change(culling->table, sample, is_kept))
		return false;
	g_array_append_val(culling->changed[is_kept], sample->address);
	if (culling->changed[is_kept]->len == LIMIT_STACK_DEPTH)
		note_changes(culling);
	return is_kept;
}

/* Only the lightest samples are halved, since giving up those adds the least to the error. */
static void halve(const struct culling *culling, struct share *share)
{
	unsigned int lightest = MOST_CULLED_HALVINGS - 1;

	for (unsigned int i = 0; i < share->count; i++)
		lightest = MIN(lightest, (unsigned int)share->samples[i].entry.halvings);
	for (unsigned int i = share->count; i--;)
		if (share->samples[i].entry.halvings == lightest &&
		    !toss_for(culling, &share->samples[i]))
			share->samples[i] = share->samples[--share->count];
}

static int compare_sizes(const void *left, const void *right)
{
	return (int)((const struct share *)right)->count - (int)((const struct share *)left)->count;
}

/* Each round takes the largest shares first, and each share once. Returns how many are left. */
static unsigned int reduce(const struct culling *culling, GArray *shares, unsigned int goal)
{
	unsigned int left = 0;

	for (unsigned int i = 0; i < shares->len; i++)
		left += g_array_index(shares, struct share, i).count;
	for (int round = 0; left > goal && round < MOST_CULLED_HALVINGS; round++) {
		g_array_sort(shares, compare_sizes);
		for (unsigned int i = 0; left > goal && i < shares->len; i++) {
			struct share *share = &g_array_index(shares, struct share, i);

			left -= share->count;
			halve(culling, share);
			left += share->count;
		}
	}
	return left;
}

void culler_make_room(struct sample_table *table, GArray *samples, GRand *random, struct sink *sink)
{
	g_autoptr(GArray) slow = g_array_new(FALSE, FALSE, sizeof(struct share));
	g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct share));
	g_autoptr(GArray) given_up = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct culling culling = { table, random, sink, { given_up, kept } };
	unsigned int slow_left;

	divide(samples, slow, others);
	slow_left = reduce(&culling, slow, GOAL_FOR_SLOW);
	reduce(&culling, others, GOAL - MIN(GOAL, slow_left));
	note_changes(&culling);
}
