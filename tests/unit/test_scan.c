/* SPDX-License-Identifier: MIT */
/* The scan, on memory that no test machine has, and that changes when the test wants it to. */
#include "expect.h"
#include "fake_kernel.h"
#include "memory_sink.h"
#include "source/snapshot/collector.h"
#include "source/snapshot/places.h"

#define WEB 7
#define DB 9

static Scan *scan_within(FakeKernel *kernel, struct scan_limits limits)
{
	Scan *scan = scan_run(&kernel->target, (struct scan_request){ limits, collector_visitors },
			      NULL);

	ck_assert_ptr_nonnull(scan);
	return scan;
}

static Scan *scan_of(FakeKernel *kernel)
{
	return scan_within(kernel, SCAN_LIMITS);
}

#define assert_frames(bytes, frames) ck_assert_uint_eq(bytes, (frames)*FAKE_PAGE)

static uint64_t objects_of(const Scan *scan, uint64_t cgroup, bool exited, uint64_t cache)
{
	const struct payer *payer = scan_payer(scan, cgroup, exited);
	void *known = g_hash_table_lookup(scan->caches, KEY(cache));

	return payer ? GPOINTER_TO_SIZE(g_hash_table_lookup(payer->objects, known)) : 0;
}

/* The notes that @collector makes of @scan, with every cgroup trusted. */
static MemorySink *notes_of(const Scan *scan, const struct collector *collector)
{
	g_autoptr(GHashTable) trusted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	MemorySink *kept = memory_sink_new();
	struct accounts accounts = { .sink = &kept->sink,
				     .charges = &(Charges){ .mount = "" },
				     .trusted = trusted };

	for (size_t id = 1; id <= DB; id++)
		g_hash_table_insert(
			trusted, KEY(id),
			g_memdup2(&(struct charge){ id, "/none" }, sizeof(struct charge)));
	for (const struct scan_visit *visit = scan->visits; visit->visitor; visit++)
		if (visit->visitor == &collector->visitor)
			collector->note(visit->state, &accounts);
	places_free(accounts.places);
	return kept;
}

static union note_field field_of(const struct note *note, const char *name)
{
	enum part_id part = part_of_note(note->type);
	unsigned int unused;

	return note->fields[part_find_field(part, name, &unused) - snapshot_parts[part].fields + 1];
}

static uint64_t dentries_in(const Scan *scan, const char *directory)
{
	g_autoptr(MemorySink) kept = notes_of(scan, &collector_dentries);
	uint64_t count = 0;

	for (unsigned int i = 0; i < kept->notes->len; i++)
		if (g_str_equal(field_of(kept->notes->pdata[i], "directory").text, directory))
			count += field_of(kept->notes->pdata[i], "negative").number;
	return count;
}

static uint64_t objcg_of(FakeKernel *kernel, uint64_t id)
{
	return fake_objcg(kernel, fake_memcg(kernel, id, true), false);
}

START_TEST(each_frame_of_a_block_counts_as_its_first_does)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t web = objcg_of(kernel, WEB);

	fake_block(kernel, 8, 3, FAKE_PLAIN, web);
	fake_block(kernel, 16, 2, FAKE_WAITING, 0);
	fake_block(kernel, 20, 2, FAKE_COMPOUND, web);
	fake_block(kernel, 24, 0, FAKE_TABLE, web);
	fake_block(kernel, 25, 0, FAKE_PLAIN, 0);
	fake_block(kernel, 26, 0, FAKE_ANON, 0);
	fake_block(kernel, 1024, 10, FAKE_UNSET, 0);
	fake_block(kernel, 2048, 9, FAKE_FREE, 0);
	fake_block(kernel, 2560, 9, FAKE_COMPOUND, 0);
	fake_block(kernel, 3072, 10, FAKE_FREE, 0);
	/* It spans several reads. */
	fake_block(kernel, 4096, 12, FAKE_HUGETLB, 0);
	scan = scan_of(kernel);
	assert_frames(scan->bytes[USE_FREE], 4 + 1024 + 512 + 1024);
	assert_frames(scan->bytes[USE_PLAIN], 8 + 4 + 1 + 512);
	assert_frames(scan->bytes[USE_HUGETLB], 4096);
	assert_frames(scan->bytes[USE_ANON], 1);
	assert_frames(scan_payer(scan, WEB, false)->plain_bytes, 8);
	assert_frames(scan_payer(scan, WEB, false)->large.bytes, 4);
	assert_frames(scan_payer(scan, WEB, false)->pagetable_bytes, 1);
	assert_frames(scan_payer(scan, 0, false)->plain_bytes, 1);
}
END_TEST

START_TEST(holes_and_offline_frames_count_for_nothing)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;

	for (uint64_t frame = 0; frame < FAKE_FRAMES; frame++)
		fake_block(kernel, frame, 0, FAKE_PLAIN, 0);
	g_array_index(kernel->target.ram, struct frame_range, 0) = (struct frame_range){ 3, 3001 };
	g_array_append_vals(kernel->target.ram, &(struct frame_range){ 5000, 8000 }, 1);
	kernel->hole = (struct frame_range){ 640, 768 };
	scan = scan_of(kernel);
	assert_frames(scan->bytes[USE_PLAIN], 2998 - 128 + 3000);
}
END_TEST

START_TEST(objects_belong_to_their_payer_or_to_nobody)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t cache = fake_cache(kernel, "filp", 256, false);
	uint64_t web = fake_memcg(kernel, WEB, true);

	fake_slab(kernel, 1, cache, 64, 50, fake_objcg(kernel, web, false));
	fake_slab(kernel, 2, cache, 20, 20, fake_objcg(kernel, web, true));
	fake_slab(kernel, 3, cache, 3, 3, fake_objcg(kernel, kernel->root_memcg, true));
	/* The root's own, a stale pointer, and a slab with no payers at all. */
	fake_slab(kernel, 4, cache, 30, 30, fake_objcg(kernel, kernel->root_memcg, false));
	fake_slab(kernel, 5, cache, 40, 40, cache);
	fake_slab(kernel, 6, cache, 9, 0, 0);
	scan = scan_of(kernel);
	ck_assert_uint_eq(objects_of(scan, WEB, false, cache), 50);
	ck_assert_uint_eq(objects_of(scan, WEB, true, cache), 20);
	ck_assert_uint_eq(objects_of(scan, FAKE_ROOT_ID, true, cache), 3);
	ck_assert_uint_eq(objects_of(scan, 0, false, cache), 14 + 30 + 40 + 9);
	assert_frames(scan->bytes[USE_SLAB], 6);
}
END_TEST

static Scan *scan_with(FakeKernel *kernel, Lineage *lineage)
{
	Scan *scan = scan_run(&kernel->target,
			      (struct scan_request){ SCAN_LIMITS, .lineage = lineage }, NULL);

	ck_assert_ptr_nonnull(scan);
	return scan;
}

START_TEST(a_removed_cgroup_keeps_its_id_if_an_earlier_scan_met_it)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	Lineage *lineage = lineage_new();
	uint64_t cache = fake_cache(kernel, "filp", 256, false);
	uint64_t parent = fake_memcg(kernel, DB, true);
	uint64_t web = objcg_of(kernel, WEB);

	fake_slab(kernel, 1, cache, 50, 50, web);
	scan_free(scan_with(kernel, lineage));
	fake_reparent(kernel, web, parent);
	/* This one came and went between two scans. */
	fake_slab(kernel, 2, cache, 7, 7, fake_objcg(kernel, parent, true));
	scan_free(scan_with(kernel, lineage));
	scan = scan_with(kernel, lineage);
	ck_assert_uint_eq(objects_of(scan, WEB, false, cache), 50);
	ck_assert_uint_eq(scan_payer(scan, WEB, false)->charged_to, DB);
	ck_assert_uint_eq(objects_of(scan, DB, true, cache), 7);
	lineage_free(lineage);
}
END_TEST

START_TEST(a_later_obj_cgroup_at_the_same_address_inherits_no_id)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	Lineage *lineage = lineage_new();
	uint64_t cache = fake_cache(kernel, "filp", 256, false);
	uint64_t objcg = objcg_of(kernel, WEB);

	fake_slab(kernel, 1, cache, 50, 50, objcg);
	scan_free(scan_with(kernel, lineage));
	fake_objcg_at(kernel, objcg, fake_memcg(kernel, DB, true));
	fake_slab(kernel, 1, cache, 7, 7, objcg);
	fake_reparent(kernel, objcg, kernel->root_memcg);
	scan = scan_with(kernel, lineage);
	ck_assert_uint_eq(objects_of(scan, WEB, false, cache), 0);
	ck_assert_uint_eq(objects_of(scan, FAKE_ROOT_ID, true, cache), 7);
	lineage_free(lineage);
}
END_TEST

/* Only the reads of a batch of slabs begin with a whole vector of 64 slots. */
static void free_the_slab(FakeKernel *kernel, const struct kernel_read *reads)
{
	if (reads->size == 63 * 16 + 8)
		fake_block(kernel, 1, 0, FAKE_WAITING, 0);
}

START_TEST(a_slab_that_is_freed_under_the_scan_gives_no_objects)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t cache = fake_cache(kernel, "filp", 256, false);
	uint64_t web = objcg_of(kernel, WEB);

	fake_slab(kernel, 1, cache, 50, 50, web);
	fake_slab(kernel, 2, cache, 7, 7, web);
	kernel->meddle = free_the_slab;
	scan = scan_of(kernel);
	ck_assert_uint_eq(objects_of(scan, WEB, false, cache), 7);
}
END_TEST

START_TEST(a_full_table_of_holdings_counts_into_the_overflow)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t first = fake_cache(kernel, "first", 256, false);
	uint64_t web = objcg_of(kernel, WEB);

	fake_slab(kernel, 1, first, 5, 5, web);
	fake_slab(kernel, 2, fake_cache(kernel, "second", 512, true), 6, 6, web);
	fake_slab(kernel, 3, first, 7, 7, web);
	scan = scan_within(kernel, (struct scan_limits){ 1, 100 });
	ck_assert_uint_eq(objects_of(scan, WEB, false, first), 12);
	ck_assert_uint_eq(scan_payer(scan, WEB, false)->overflow.count, 6);
	ck_assert_uint_eq(scan_payer(scan, WEB, false)->overflow.bytes, 6 * (512 + 8));
	ck_assert_uint_eq(scan_payer(scan, WEB, false)->overflow_reclaimable, 6 * (512 + 8));
}
END_TEST

/* Each slab has 60 dentries in one large directory, and 4 in directories of their own. */
START_TEST(a_large_directory_stays_exact_in_a_full_table)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t cache = fake_cache(kernel, CACHE_DENTRY, 256, true);
	uint64_t root = fake_directory(kernel, 0, "ext4");
	uint64_t large = fake_directory(kernel, fake_directory(kernel, root, "etc"), "pki");
	uint64_t web = objcg_of(kernel, WEB);

	for (uint64_t frame = 1; frame <= 50; frame++) {
		fake_slab(kernel, frame, cache, 64, 64, web);
		for (uint32_t i = 0; i < 64; i++)
			fake_dentry(kernel, frame, i,
				    i < 60 ? large : fake_directory(kernel, root, "small"));
	}
	scan = scan_within(kernel, (struct scan_limits){ 100, 20 });
	ck_assert_uint_eq(dentries_in(scan, "/etc/pki"), 50 * 60);
	ck_assert_uint_eq(dentries_in(scan, "/"), 50 * 4);
}
END_TEST

START_TEST(what_is_no_directory_any_more_is_not_named)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t file = fake_directory(kernel, fake_directory(kernel, 0, "ext4"), "secret.txt");
	uint64_t inode = kernel_follow(&kernel->memory, file, kernel->target.layout.dentry.inode);

	fake_slab(kernel, 1, fake_cache(kernel, CACHE_DENTRY, 256, true), 1, 0, 0);
	fake_dentry(kernel, 1, 0, file);
	memset(kernel->heap + (uint32_t)inode, 0, 2);
	scan = scan_of(kernel);
	ck_assert_uint_eq(dentries_in(scan, "/secret.txt"), 0);
	ck_assert_uint_eq(dentries_in(scan, ""), 1);
}
END_TEST

START_TEST(user_pages_pin_only_the_cgroups_that_are_gone)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	g_autoptr(MemorySink) pins = NULL;
	uint64_t dying = fake_memcg(kernel, DB, false);
	const struct note *pin;

	fake_block(kernel, 1, 0, FAKE_ANON, dying);
	fake_block(kernel, 2, 0, FAKE_ANON, fake_memcg(kernel, WEB, true));
	fake_block(kernel, 3, 0, FAKE_ANON, dying);
	fake_block(kernel, 4, 0, FAKE_ANON, fake_memcg(kernel, DB + 1, false));
	scan = scan_of(kernel);
	pins = notes_of(scan, &collector_pins);
	ck_assert_uint_eq(pins->notes->len, 1);
	pin = pins->notes->pdata[0];
	ck_assert_uint_eq(pin->paid.cgroup, FAKE_ROOT_ID);
	ck_assert_uint_eq(field_of(pin, "cgroups").number, 2);
	assert_frames(field_of(pin, "bytes").number, 3);
}
END_TEST

static bool stop_halfway(double done, void *last)
{
	ck_assert_double_ge(done, *(double *)last);
	*(double *)last = done;
	return done < 0.5;
}

START_TEST(the_scan_tells_its_progress_and_can_be_ended)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(GError) error = NULL;
	double last = 0;

	ck_assert_ptr_null(
		scan_run(&kernel->target,
			 (struct scan_request){ SCAN_LIMITS, collector_visitors,
						.progress = stop_halfway, .data = &last },
			 &error));
	ck_assert_double_eq(last, 0.5);
	assert_contains(error->message, "interrupted");
}
END_TEST

/* Each word is a small number, or points to some other word. */
static void scramble(GRand *random, uint8_t *bytes, size_t size, uint64_t somewhere)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = g_rand_boolean(random) ? somewhere + below(random, 2048) * 8 :
							 g_rand_int(random) >> below(random, 32);

		if (!below(random, 8))
			memcpy(bytes + at, &word, sizeof(word));
	}
}

START_TEST(whatever_the_memory_holds_each_frame_counts_once)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	g_autoptr(Scan) scan = NULL;
	uint64_t cache = fake_cache(kernel, CACHE_DENTRY, 256, true);
	uint64_t directory = fake_directory(kernel, fake_directory(kernel, 0, "ext4"), "etc");
	uint64_t web = objcg_of(kernel, WEB);
	uint64_t total = 0;

	for (uint64_t frame = 0; frame < 512; frame++) {
		fake_slab(kernel, frame, cache, 64, 64, web);
		fake_dentry(kernel, frame, frame % 64, directory);
	}
	scramble(random, kernel->pages, FAKE_FRAMES * kernel->target.layout.page.size,
		 kernel->root_memcg);
	scramble(random, kernel->heap, kernel->heap_used, kernel->root_memcg);
	scramble(random, kernel->frames, 16 * FAKE_PAGE, kernel->root_memcg);
	scan = scan_of(kernel);
	for (enum page_use use = 0; use < N_PAGE_USES; use++)
		total += scan->bytes[use];
	assert_frames(total, FAKE_FRAMES);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("scan");
	TCase *cases = tcase_create("all");

	tcase_add_test(cases, each_frame_of_a_block_counts_as_its_first_does);
	tcase_add_test(cases, holes_and_offline_frames_count_for_nothing);
	tcase_add_test(cases, objects_belong_to_their_payer_or_to_nobody);
	tcase_add_test(cases, a_removed_cgroup_keeps_its_id_if_an_earlier_scan_met_it);
	tcase_add_test(cases, a_later_obj_cgroup_at_the_same_address_inherits_no_id);
	tcase_add_test(cases, a_slab_that_is_freed_under_the_scan_gives_no_objects);
	tcase_add_test(cases, a_full_table_of_holdings_counts_into_the_overflow);
	tcase_add_test(cases, a_large_directory_stays_exact_in_a_full_table);
	tcase_add_test(cases, what_is_no_directory_any_more_is_not_named);
	tcase_add_test(cases, user_pages_pin_only_the_cgroups_that_are_gone);
	tcase_add_test(cases, the_scan_tells_its_progress_and_can_be_ended);
	tcase_add_loop_test(cases, whatever_the_memory_holds_each_frame_counts_once, 0, 40);
	suite_add_tcase(suite, cases);
	return suite;
}
