/* SPDX-License-Identifier: MIT */
/* io_uring, BPF maps and perf events: the files whose memory a process may also map. */
#include <linux/bpf.h>
#include <unistd.h>

#include "source/holders/classes.h"
#include "source/holders/paths.h"

#define MOST_HASH_BITS 16

static void hold_waiting_requests(struct thing *thing, uint64_t list)
{
	FOR_EACH_LINK(thing->walk->reader, each, list) {
		thing_claim(thing, each.link);
		thing->amount++;
	}
}

static void hold_polling_requests(struct thing *thing, uint64_t table)
{
	Reader *reader = thing->walk->reader;
	uint64_t bucket = FIELD(reader, table, io_hash_table, hbs);
	uint64_t count = UINT64_C(1)
			 << MIN(FIELD(reader, table, io_hash_table, hash_bits), MOST_HASH_BITS);

	if (!thing_claim(thing, bucket).payer)
		return;
	for (; count--; bucket += MEMBER_OF(reader, io_hash_bucket, list).type_size)
		hold_waiting_requests(thing, PLACE(reader, bucket, io_hash_bucket, list));
}

static void hold_region(struct thing *thing, uint64_t region)
{
	Reader *reader = thing->walk->reader;

	thing_claim_pages(thing, FIELD(reader, region, io_mapped_region, pages),
			  FIELD(reader, region, io_mapped_region, nr_pages));
}

/* The rings were one block up to Linux 6.9, then arrays of pages, and from 6.14 on regions. */
static void hold_io_rings(struct thing *thing, uint64_t context)
{
	Reader *reader = thing->walk->reader;

	if (HAS(reader, io_ring_ctx, ring_region)) {
		hold_region(thing, PLACE(reader, context, io_ring_ctx, ring_region));
		hold_region(thing, PLACE(reader, context, io_ring_ctx, sq_region));
	} else if (FIELD(reader, context, io_ring_ctx, ring_pages)) {
		thing_claim_pages(thing, FIELD(reader, context, io_ring_ctx, ring_pages),
				  FIELD(reader, context, io_ring_ctx, n_ring_pages));
		thing_claim_pages(thing, FIELD(reader, context, io_ring_ctx, sqe_pages),
				  FIELD(reader, context, io_ring_ctx, n_sqe_pages));
	} else {
		thing_claim(thing, FIELD(reader, context, io_ring_ctx, rings));
		thing_claim(thing, FIELD(reader, context, io_ring_ctx, sq_sqes));
	}
}

static char *describe_io_uring(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("%s%" G_GUINT64_FORMAT " requests waiting",
			       paths_descriptor(walk, sighting), sighting->amount);
}

void io_uring_hold(struct thing *thing, uint64_t file, uint64_t context)
{
	Reader *reader = thing->walk->reader;
	uint64_t spare = PLACE(reader, PLACE(reader, context, io_ring_ctx, submit_state),
			       io_submit_state, free_list);
	struct chain chain = { spare, spare };

	thing->describe = describe_io_uring;
	thing_claim(thing, context);
	hold_io_rings(thing, context);
	hold_polling_requests(thing, PLACE(reader, context, io_ring_ctx, cancel_table));
	hold_polling_requests(thing, PLACE(reader, context, io_ring_ctx, cancel_table_locked));
	hold_waiting_requests(thing, PLACE(reader, context, io_ring_ctx, timeout_list));
	/* Requests that are done stay with the ring, to be used again. */
	while (chain_advance(reader, &chain, reader_pointer(reader, chain.link)))
		thing_claim(thing, chain.link);
}

static uint64_t value_bytes(Reader *reader, uint64_t map)
{
	return (FIELD(reader, map, bpf_map, value_size) + 7) / 8 * 8;
}

/* Returns how many elements it has room for. */
static uint64_t hold_hash_table(struct thing *thing, uint64_t map, const struct payer *payer)
{
	Reader *reader = thing->walk->reader;
	uint64_t bucket_size = MEMBER_OF(reader, bucket, head).type_size;
	uint64_t bucket = FIELD(reader, map, bpf_htab, buckets);
	uint64_t n_buckets = FIELD(reader, map, bpf_htab, n_buckets);
	uint64_t elements = FIELD(reader, map, bpf_htab, elems);
	uint64_t count = elements ? FIELD(reader, map, bpf_map, max_entries) : 0;

	thing_claim(thing, map);
	thing_claim_array(thing, bucket, payer, n_buckets * bucket_size);
	thing_claim_array(thing, elements, payer, count * FIELD(reader, map, bpf_htab, elem_size));
	/* An empty bucket holds a marker, so a 0 is where the array can no longer be read. */
	for (; !elements && n_buckets-- && reader_pointer(reader, bucket) && reader_goes_on(reader);
	     bucket += bucket_size) {
		FOR_EACH_LINK(reader, each, bucket) {
			thing_claim(thing, each.link);
			count++;
		}
	}
	return count;
}

static char *describe_map(struct walk *walk, const struct sighting *sighting)
{
	Reader *reader = walk->reader;
	uint64_t map = FIELD(reader, sighting->address, file, private_data);
	const char *name = walk_name(walk, PLACE(reader, map, bpf_map, name), BPF_OBJ_NAME_LEN);

	return g_strdup_printf("%sthe map %s%s(id %" G_GUINT64_FORMAT ")",
			       paths_descriptor(walk, sighting), name, *name ? " " : "",
			       FIELD(reader, map, bpf_map, id));
}

/* From Linux 5.17 a cgroup also pays for the pointers to it, which take as much as two more CPUs.
 */
static double percpu_factor(const Reader *reader, const struct payer *payer)
{
	return (double)sysconf(_SC_NPROCESSORS_CONF) +
	       (payer->cgroup && HAS(reader, bpf_map, objcg) ? 2 : 0);
}

/* Programs refer to a map too, so it is not divided, and counts for the first file that leads to
 * it. */
void bpf_map_hold(struct thing *thing, uint64_t file, uint64_t map)
{
	const struct walk *walk = thing->walk;
	Reader *reader = walk->reader;
	const struct payer *payer =
		HAS(reader, bpf_map, objcg) ?
			payers_of_objcg(walk->scan->payers, FIELD(reader, map, bpf_map, objcg)) :
			payers_of_memcg(walk->scan->payers, FIELD(reader, map, bpf_map, memcg));
	uint64_t entries = FIELD(reader, map, bpf_map, max_entries);
	uint64_t on_each_cpu = 0;

	thing->describe = describe_map;
	if (!walk_meets(walk, map, file))
		return;
	switch (FIELD(reader, map, bpf_map, map_type)) {
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
		on_each_cpu = hold_hash_table(thing, map, payer);
		break;
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		hold_hash_table(thing, map, payer);
		break;
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		thing_claim_array(thing, map, payer, entries * sizeof(uint64_t));
		on_each_cpu = entries;
		break;
	case BPF_MAP_TYPE_RINGBUF:
		thing_claim(thing, map);
		thing_claim_bytes(thing, payer,
				  (double)(FIELD(reader, FIELD(reader, map, bpf_ringbuf_map, rb),
						 bpf_ringbuf, nr_pages) *
					   walk->scan->target->page_size));
		break;
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_QUEUE:
	case BPF_MAP_TYPE_STACK:
		thing_claim_array(thing, map, payer, entries * value_bytes(reader, map));
		break;
	default:
		thing_claim(thing, map);
	}
	if (on_each_cpu)
		thing_claim_bytes(thing, payer,
				  (double)(on_each_cpu * value_bytes(reader, map)) *
					  percpu_factor(reader, payer));
}

static char *describe_perf_ring(struct walk *walk, const struct sighting *sighting)
{
	return sighting->amount ?
		       g_strdup_printf("%sa ring of %s", paths_descriptor(walk, sighting),
				       walk_bytes_text(walk, sighting->amount)) :
		       NULL;
}

/* Several events may write to one ring. */
void perf_event_hold(struct thing *thing, uint64_t file, uint64_t event)
{
	const struct walk *walk = thing->walk;
	Reader *reader = walk->reader;
	uint64_t ring = FIELD(reader, event, perf_event, rb);
	double part = one_of(FIELD(reader, ring, perf_buffer, refcount));
	const struct payer *payer =
		thing_claim_part(thing, FIELD(reader, ring, perf_buffer, user_page), part).payer;

	thing->describe = describe_perf_ring;
	thing_claim(thing, event);
	if (!thing_claim_part(thing, ring, part).payer)
		return;
	thing->amount = (FIELD(reader, ring, perf_buffer, nr_pages) +
			 FIELD(reader, ring, perf_buffer, aux_nr_pages)) *
			walk->scan->target->page_size;
	thing_claim_bytes(thing, payer, part * (double)thing->amount);
}
