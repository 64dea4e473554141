/* SPDX-License-Identifier: MIT */
#include "source/bpf/sample_maps.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "host/files.h"

#define ENTRIES_AT_ONCE 1024

static bool change(struct sample_table *table, const struct live_sample *sample, bool is_kept)
{
	const struct sample_maps *maps = (struct sample_maps *)table;

	if (is_kept)
		return bpf_map_update_elem(maps->fd, &sample->address, &sample->entry, BPF_EXIST) ==
		       0;
	if (bpf_map_delete_elem(maps->fd, &sample->address) != 0)
		return false;
	__atomic_fetch_sub(&maps->filter[sample_filter_index(sample->address)], 1,
			   __ATOMIC_RELAXED);
	__atomic_fetch_sub(maps->count, 1, __ATOMIC_RELAXED);
	return true;
}

static uint64_t now(struct sample_table *table)
{
	return host_now();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): they are written through later */
struct sample_maps sample_maps_of(int fd, __u64 *filter, __u64 *count)
{
	return (struct sample_maps){ { change, now }, fd, filter, count };
}

static GArray *read_samples(const struct sample_maps *maps)
{
	GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct live_sample));
	uint64_t addresses[ENTRIES_AT_ONCE];
	union sample_entry entries[ENTRIES_AT_ONCE];
	uint32_t position;
	int status = 0;

	/* The last batch comes with ENOENT. */
	for (uint32_t *from = NULL; !status; from = &position) {
		uint32_t count = ENTRIES_AT_ONCE;

		status = bpf_map_lookup_batch(maps->fd, from, &position, addresses, entries, &count,
					      NULL);
		for (uint32_t i = 0; (!status || status == -ENOENT) && i < count; i++)
			g_array_append_vals(samples,
					    &(struct live_sample){ addresses[i], entries[i] }, 1);
	}
	return samples;
}

void sample_maps_cull(struct sample_maps *maps, struct sink *sink)
{
	g_autoptr(GArray) samples = NULL;
	g_autoptr(GRand) random = NULL;

	if (__atomic_load_n(maps->count, __ATOMIC_RELAXED) < CULLING_MARK)
		return;
	samples = read_samples(maps);
	random = g_rand_new();
	culler_make_room(&maps->table, samples, random, sink);
}

void sample_maps_clear(struct sample_maps *maps)
{
	g_autoptr(GArray) samples = read_samples(maps);

	for (unsigned int i = 0; i < samples->len; i++)
		change(&maps->table, &g_array_index(samples, struct live_sample, i), false);
}
