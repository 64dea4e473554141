/* SPDX-License-Identifier: MIT */
/* Puts each page of the host in one line, and finds in those lines what no cgroup pays for. */
#include <inttypes.h>

#include "base/error.h"
#include "source/scan/kept.h"
#include "source/snapshot/accounts.h"

/* The scan's sums may be off by this share of meminfo's, or by this much on a small host. */
#define TOLERANCE 0.1
#define SMALLEST_TOLERANCE (INT64_C(32) << 20)

struct lines {
	int64_t free, anon, cache, shmem, hugetlb, zsmalloc, balloon;
	int64_t kinds[N_KINDS];	 /* none for KIND_UNTOLD */
	int64_t packets_in_slab; /* which are in the line of KIND_SOCK */
	int64_t own;
	int64_t driver;
	int64_t unknown;
};

static bool is_near(int64_t value, int64_t least, int64_t most)
{
	int64_t slack = MAX((int64_t)(TOLERANCE * (double)most), SMALLEST_TOLERANCE);

	return value >= least - slack && value <= most + slack;
}

bool accounts_check_scan(const Scan *scan, const struct meminfo *before,
			 const struct meminfo *after, GError **error)
{
	int64_t slab = scan->bytes[USE_SLAB] + scan->bytes[USE_LARGE_KMALLOC];
	int64_t unmarked = scan->marks_large_kmallocs ? 0 : scan->bytes[USE_PLAIN];
	int64_t total = 0;

	for (enum page_use use = USE_RESERVED + 1; use < N_PAGE_USES; use++)
		total += scan->bytes[use];
	/* A balloon's pages are in MemTotal or not, as its driver chooses. */
	if (!is_near(after->total, total - scan->bytes[USE_BALLOON], total))
		return fail(error, "it found %" PRId64 " MiB of memory, and meminfo has %" PRId64,
			    total >> 20, after->total >> 20);
	if (!is_near(slab, MIN(before->slab, after->slab) - unmarked,
		     MAX(before->slab, after->slab)))
		return fail(error, "it found %" PRId64 " MiB of slab, and meminfo has %" PRId64,
			    slab >> 20, after->slab >> 20);
	return true;
}

static int64_t take(int64_t *from, int64_t wanted)
{
	int64_t taken = CLAMP(wanted, 0, MAX(*from, 0));

	*from -= taken;
	return taken;
}

/* The cgroups' figures have zswap's pages among their own, and the host has a line for those. */
static int64_t zswap_bytes(const struct accounts *accounts)
{
	int64_t zswap = 0;

	for (unsigned int i = 0; i < accounts->charges->all->len; i++)
		zswap += ((const struct charge *)accounts->charges->all->pdata[i])->zswap;
	return zswap;
}

static int64_t charged_pages(const struct accounts *accounts, const struct lines *lines)
{
	int64_t untold = accounts->held[KIND_UNTOLD];

	/* What cgroups hold of no told kind is pages, as far as the other kinds cannot explain it.
	 */
	for (enum kind kind = 0; kind < KIND_PAGES; kind++)
		if (!charges_tell(accounts->charges, kind) &&
		    !(accounts->scan && (kind == KIND_SLAB || kind == KIND_PAGETABLES)))
			take(&untold, lines->kinds[kind] - accounts->held[kind]);
	return accounts->held[KIND_PAGES] - accounts->prepaid - zswap_bytes(accounts) + untold;
}

/*
 * From Linux 5.17 a cgroup also pays for an 8-byte pointer to it for each 4 bytes of a percpu
 * variable, which is as much as two more CPUs would take. The pointers lie in vmalloc memory.
 */
static int64_t percpu_payer_bytes(const struct accounts *accounts)
{
	return charges_tell(accounts->charges, KIND_PAGES) ?
		       accounts->held[KIND_PERCPU] * 2 / (accounts->n_possible_cpus + 2) :
		       0;
}

/* Nothing marks these kinds' pages, so meminfo says how many of the @plain ones they have. */
static void take_unmarked_kinds(const struct accounts *accounts, struct lines *lines,
				int64_t *plain)
{
	const struct meminfo *meminfo = accounts->meminfo;

	lines->kinds[KIND_PAGETABLES] += take(plain, meminfo->secondary_pagetables);
	lines->kinds[KIND_STACKS] = take(plain, meminfo->stacks);
	lines->kinds[KIND_VMALLOC] = take(plain, meminfo->vmalloc);
	lines->own = take(&lines->kinds[KIND_VMALLOC], accounts->own.map_bytes) +
		     take(plain, accounts->own.perf_bytes);
	lines->kinds[KIND_PERCPU] = take(plain, meminfo->percpu) +
				    take(&lines->kinds[KIND_VMALLOC], percpu_payer_bytes(accounts));
	lines->kinds[KIND_PAGES] = take(plain, charged_pages(accounts, lines));
}

static void add_if_charged(void *key, void *value, void *sum)
{
	const struct payer *payer = value;
	int64_t *bytes = sum;

	if (!payer->cgroup)
		return;
	bytes[USE_SLAB] += accounts_object_bytes(payer, NULL);
	bytes[USE_LARGE_KMALLOC] += payer->large.bytes;
	bytes[USE_PAGETABLES] += payer->pagetable_bytes;
	bytes[USE_PLAIN] += payer->plain_bytes;
}

/*
 * The cgroups' files are read after the scan. What the scan saw charged beyond them has been freed
 * in between, as by an OOM kill. Left in the lines, it would seem to be memory that nobody pays
 * for.
 */
static void free_what_cgroups_gave_up(const struct accounts *accounts, struct lines *lines)
{
	int64_t seen[N_PAGE_USES] = { 0 };
	int64_t gone = -accounts->own_charged, slab, tables;

	payers_each(accounts->scan->payers, add_if_charged, seen);
	for (enum page_use use = 0; use < N_PAGE_USES; use++)
		gone += seen[use];
	for (enum kind kind = 0; kind < N_KINDS; kind++)
		gone -= kind == KIND_PERCPU || kind == KIND_SOCK ? 0 : accounts->held[kind];
	slab = seen[USE_SLAB] + (accounts->scan->marks_large_kmallocs ? seen[USE_LARGE_KMALLOC] :
									accounts->large_kmallocs);
	slab = take(&gone, slab - accounts->held[KIND_SLAB]);
	tables = take(&gone, seen[USE_PAGETABLES] - accounts->held[KIND_PAGETABLES]);
	lines->free += take(&lines->kinds[KIND_SLAB], slab) +
		       take(&lines->kinds[KIND_PAGETABLES], tables) + take(&lines->driver, gone);
}

static struct lines lines_from_scan(const struct accounts *accounts)
{
	const uint64_t *bytes = accounts->scan->bytes;
	struct lines lines = {
		.free = bytes[USE_FREE],
		.anon = bytes[USE_ANON],
		.cache = bytes[USE_CACHE],
		.shmem = bytes[USE_SHMEM],
		.hugetlb = bytes[USE_HUGETLB],
		.zsmalloc = bytes[USE_ZSMALLOC],
		.balloon = bytes[USE_BALLOON],
		.kinds[KIND_SLAB] = bytes[USE_SLAB] + bytes[USE_LARGE_KMALLOC],
		.kinds[KIND_PAGETABLES] = bytes[USE_PAGETABLES],
		.driver = bytes[USE_PLAIN],
		.unknown = accounts->meminfo->total,
	};

	for (enum page_use use = USE_RESERVED + 1; use < N_PAGE_USES; use++)
		lines.unknown -= bytes[use];
	if (!accounts->scan->marks_large_kmallocs) {
		int64_t compound = scan_payer(accounts->scan, 0, false)->large.bytes;
		int64_t room = accounts->meminfo->slab - lines.kinds[KIND_SLAB];

		lines.kinds[KIND_SLAB] +=
			take(&lines.driver, CLAMP(room, accounts->large_kmallocs,
						  accounts->large_kmallocs + compound));
	}
	free_what_cgroups_gave_up(accounts, &lines);
	take_unmarked_kinds(accounts, &lines, &lines.driver);
	return lines;
}

static struct lines lines_from_files(const struct accounts *accounts)
{
	const struct meminfo *meminfo = accounts->meminfo;
	struct lines lines = {
		.free = meminfo->free,
		.anon = meminfo->anon,
		.cache = meminfo->cache,
		.shmem = meminfo->shmem,
		.hugetlb = meminfo->hugetlb,
		.zsmalloc = meminfo->zsmalloc,
		.kinds[KIND_SLAB] = meminfo->slab,
		.kinds[KIND_PAGETABLES] = meminfo->pagetables,
	};
	int64_t kinds = meminfo->total;

	lines.unknown = meminfo->total - lines.free - lines.anon - lines.cache - lines.shmem -
			lines.hugetlb - lines.zsmalloc - meminfo->slab - meminfo->pagetables;
	take_unmarked_kinds(accounts, &lines, &kinds);
	lines.unknown -= meminfo->total - kinds;
	if (accounts->scan)
		lines.driver = take(&lines.unknown, lines.unknown);
	return lines;
}

/* Packets lie in plain pages or in the slab, and the rest of a socket's charge is room for more. */
static void take_sockets(const struct accounts *accounts, struct lines *lines)
{
	int64_t unpaid_slab = lines->kinds[KIND_SLAB] - accounts->held[KIND_SLAB];
	int64_t wanted = accounts->held[KIND_SOCK];

	lines->kinds[KIND_SOCK] = take(accounts->scan ? &lines->driver : &lines->unknown, wanted);
	lines->packets_in_slab =
		take(&lines->kinds[KIND_SLAB], MIN(wanted - lines->kinds[KIND_SOCK], unpaid_slab));
	lines->kinds[KIND_SOCK] += lines->packets_in_slab;
}

/* Memory that is paid for and not yet in use is free, as far as the pages go. */
static void raise_to_holdings(const struct accounts *accounts, struct lines *lines)
{
	for (enum kind kind = 0; kind < KIND_UNTOLD; kind++)
		lines->kinds[kind] += take(
			&lines->free, accounts->held[kind] - lines->kinds[kind] -
					      (kind == KIND_PAGES ? zswap_bytes(accounts) : 0));
}

/* The lines can pass MemTotal by a balloon that is not part of it, or by counts that lag. */
static void fit_to_total(struct lines *lines)
{
	int64_t *givers[] = { &lines->balloon, &lines->free, &lines->cache, &lines->anon };

	for (size_t i = 0; i < G_N_ELEMENTS(givers); i++)
		lines->unknown += take(givers[i], -lines->unknown);
}

static void note_line(const struct accounts *accounts, const char *use, int64_t bytes,
		      bool is_kernel)
{
	sink_note(accounts->sink,
		  NOTE(NOTE_HOST_USE, host_use, accounts->snapshot, MAX(bytes, 0), is_kernel, use));
}

static void note_lines(const struct accounts *accounts, const struct lines *lines)
{
	note_line(accounts, "free", lines->free, false);
	note_line(accounts, "anon", lines->anon, false);
	note_line(accounts, "cache", lines->cache, false);
	note_line(accounts, "shmem", lines->shmem, false);
	note_line(accounts, "hugetlb", lines->hugetlb, false);
	if (lines->zsmalloc)
		note_line(accounts, "zsmalloc", lines->zsmalloc, false);
	if (lines->balloon)
		note_line(accounts, "balloon", lines->balloon, false);
	if (lines->own)
		note_line(accounts, "kmem", lines->own, false);
	for (enum kind kind = 0; kind < KIND_UNTOLD; kind++)
		note_line(accounts, kind_names[kind], lines->kinds[kind], true);
	if (accounts->scan)
		note_line(accounts, "driver", lines->driver, true);
	/* Without the scan, this is where a driver's memory is. With it, these are unread frames.
	 */
	if (lines->unknown || !accounts->scan)
		note_line(accounts, "unknown", lines->unknown, !accounts->scan);
}

static void hold_uncharged_slab(struct accounts *accounts, const struct lines *lines)
{
	const struct payer *nobody = scan_payer(accounts->scan, 0, false);
	const struct kept *kept = accounts->scan->kept;
	int64_t freeable =
		accounts->meminfo->slab_reclaimable - (kept ? (int64_t)kept->slab_bytes : 0);
	int64_t large =
		lines->kinds[KIND_SLAB] + lines->packets_in_slab - accounts->scan->bytes[USE_SLAB];

	accounts_hold_large(accounts, 0, PAYER_NOBODY, nobody, large - accounts->large_kmallocs);
	/* Cgroups pay for their packets, and for the pointers to their objects' payers. */
	accounts_hold_objects(accounts, 0, PAYER_NOBODY, nobody,
			      accounts->held[KIND_SLAB] + accounts_object_bytes(nobody, NULL) -
				      lines->kinds[KIND_SLAB]);
	accounts_hold(accounts, 0, PAYER_NOBODY,
		      (struct holding){ KIND_SLAB,
					lines->kinds[KIND_SLAB] - accounts->held[KIND_SLAB],
					UNUSED_ROOM, 0, freeable - accounts->reclaimable });
	/* A cgroup gets back each object that is freed, but the host only whole slabs. */
	if (kept)
		accounts->reclaimable = CLAMP(freeable, 0, accounts->reclaimable);
}

static void hold_uncharged(struct accounts *accounts, const struct lines *lines)
{
	const Charges *charges = accounts->charges;
	enum payer_type paid_by = charges->complete ? PAYER_NOBODY : PAYER_UNKNOWN;
	bool any_untold = accounts->held[KIND_UNTOLD];
	/* Where cgroups hold a sum of kinds, only the sum of those kinds can be left over. */
	struct holding untold = { KIND_UNTOLD,
				  lines->kinds[KIND_PAGES] - accounts->held[KIND_PAGES] };
	int64_t plain = accounts->scan ? lines->driver : lines->unknown;

	untold.bytes = any_untold ? untold.bytes - accounts->held[KIND_UNTOLD] : 0;
	if (accounts->scan)
		hold_uncharged_slab(accounts, lines);
	for (enum kind kind = accounts->scan ? KIND_SLAB + 1 : KIND_SLAB; kind < KIND_SOCK;
	     kind++) {
		struct holding left = { kind, lines->kinds[kind] - accounts->held[kind] };

		if (kind == KIND_SLAB)
			left = (struct holding){
				kind,
				left.bytes,
				UNKNOWN,
				0,
				accounts->meminfo->slab_reclaimable - accounts->reclaimable,
				HOLDING_OBJECTS
			};
		if (!any_untold || charges_tell(charges, kind) ||
		    (accounts->scan && kind == KIND_PAGETABLES)) {
			accounts_hold(accounts, 0, paid_by, left);
			continue;
		}
		untold.bytes += left.bytes;
		untold.unknown |= kind == KIND_SLAB ? HOLDING_OBJECTS | HOLDING_RECLAIMABLE : 0;
	}
	if (accounts->scan || charges_tell(charges, KIND_PAGES))
		accounts_hold(accounts, 0, paid_by, (struct holding){ KIND_PAGES, plain });
	else
		untold.bytes += MAX(plain, 0);
	accounts_hold(accounts, 0, paid_by, untold);
}

void accounts_note_host(struct accounts *accounts)
{
	struct lines lines = accounts->scan && !accounts->scan_is_early ?
				     lines_from_scan(accounts) :
				     lines_from_files(accounts);

	fit_to_total(&lines);
	take_sockets(accounts, &lines);
	raise_to_holdings(accounts, &lines);
	hold_uncharged(accounts, &lines);
	note_lines(accounts, &lines);
}
