/* SPDX-License-Identifier: MIT */
/* How a scan and the kernel's files become holdings, above all where the two disagree. */
#include "expect.h"
#include "fake_kernel.h"
#include "host/mounts.h"
#include "memory_sink.h"
#include "source/snapshot/accounts.h"

#define WEB 7
#define MIB (INT64_C(1) << 20)
/* 500 slabs of 16 objects, each with a pointer to its payer. */
#define OBJECTS 8000
#define OBJECT_BYTES (OBJECTS * INT64_C(1032))

/* The cgroup WEB has the objects above, and what was removed from below it has 64 plain pages. */
static FakeKernel *kernel_with_a_holder(void)
{
	FakeKernel *kernel = fake_kernel_new();
	uint64_t cache = fake_cache(kernel, "inode_cache", 1024, true);
	uint64_t memcg = fake_memcg(kernel, WEB, true);
	uint64_t objcg = fake_objcg(kernel, memcg, false);

	for (uint64_t frame = 0; frame < OBJECTS / 16; frame++)
		fake_slab(kernel, frame, cache, 16, 16, objcg);
	fake_block(kernel, 512, 6, FAKE_PLAIN, fake_objcg(kernel, memcg, true));
	fake_block(kernel, 4096, 12, FAKE_FREE, 0);
	return kernel;
}

static Charges *charges_of(int64_t slab, int64_t vmalloc)
{
	static char path[] = "/web";
	Charges *charges = g_new(Charges, 1);
	struct charge *charge = g_new(struct charge, 1);

	*charge = (struct charge){
		WEB, path, slab + vmalloc, { [KIND_SLAB] = slab, [KIND_VMALLOC] = vmalloc }, slab
	};
	*charges = (Charges){ g_ptr_array_new_with_free_func(g_free),
			      g_hash_table_new(g_str_hash, g_str_equal), .told = UINT_MAX,
			      .complete = true };
	g_ptr_array_add(charges->all, charge);
	g_hash_table_insert(charges->by_path, path, charge);
	return charges;
}

/* A line for each holding, if the files gave @before and then @after for the slab. */
static char *holdings(int64_t before, int64_t after, bool *doubted)
{
	g_autoptr(FakeKernel) kernel = kernel_with_a_holder();
	g_autoptr(Scan) scan =
		scan_run(&kernel->target, (struct scan_request){ SCAN_LIMITS }, NULL);
	g_autoptr(Charges) earlier = charges_of(before, 3 * MIB);
	g_autoptr(Charges) charges = charges_of(after, 3 * MIB);
	g_autoptr(MemorySink) kept = memory_sink_new();
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
	GString *text = g_string_new(NULL);

	accounts_note_cgroups(&(struct accounts){ 0, &kept->sink, NULL, charges, earlier, scan,
						  .page_size = FAKE_PAGE, .n_cpus = 1,
						  .trusted = ids });
	for (unsigned int i = 0; i < kept->notes->len; i++) {
		const struct note *note = kept->notes->pdata[i];

		g_string_append_printf(text, "%s%s:%s %" G_GUINT64_FORMAT "\n",
				       note->paid.payer == PAYER_EXITED ? "exited " : "",
				       note->holding.kind, note->holding.cache,
				       note->holding.bytes);
	}
	*doubted = !g_hash_table_contains(ids, KEY(WEB));
	return g_string_free(text, FALSE);
}

static const struct {
	int64_t before, after;
	const char *expected;
	bool doubted;
} readings[] = {
	{ OBJECT_BYTES, OBJECT_BYTES,
	  "slab:inode_cache 8256000\nexited vmalloc: 1048576\nvmalloc: 2097152\n" },
	/* It grew after the scan had come by. */
	{ OBJECT_BYTES, OBJECT_BYTES + 20 * MIB,
	  "slab:inode_cache 8256000\nexited vmalloc: 1048576\nslab:[unknown] 20971520\n"
	  "vmalloc: 2097152\n" },
	{ 20 * MIB, 20 * MIB, "slab:[unknown] 20971520\nvmalloc: 3145728\n", true },
	{ MIB, MIB, "slab:[unknown] 1048576\nvmalloc: 3145728\n", true },
};

START_TEST(the_files_are_the_frame_and_win_a_disagreement)
{
	bool doubted;
	g_autofree char *found = holdings(readings[_i].before, readings[_i].after, &doubted);

	ck_assert_str_eq(found, readings[_i].expected);
	ck_assert_int_eq(doubted, readings[_i].doubted);
}
END_TEST

/* What nobody pays for, if the files give @slab and @vmalloc for the cgroup after the scan. */
static int64_t uncharged_bytes(int64_t slab, int64_t vmalloc)
{
	g_autoptr(FakeKernel) kernel = kernel_with_a_holder();
	g_autoptr(Scan) scan =
		scan_run(&kernel->target, (struct scan_request){ SCAN_LIMITS }, NULL);
	g_autoptr(Charges) earlier = charges_of(OBJECT_BYTES, MIB);
	g_autoptr(Charges) charges = charges_of(slab, vmalloc);
	g_autoptr(MemorySink) kept = memory_sink_new();
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
	const struct meminfo meminfo = { .total = 73 * MIB, .vmalloc = vmalloc };
	struct accounts accounts = { 0,
				     &kept->sink,
				     &meminfo,
				     charges,
				     earlier,
				     scan,
				     .page_size = FAKE_PAGE,
				     .n_cpus = 1,
				     .trusted = ids };
	int64_t bytes = 0;

	accounts_note_cgroups(&accounts);
	accounts_note_host(&accounts);
	for (unsigned int i = 0; i < kept->notes->len; i++) {
		const struct note *note = kept->notes->pdata[i];

		if (note->type == NOTE_HOLDING && note->paid.payer == PAYER_NOBODY)
			bytes += (int64_t)note->holding.bytes;
	}
	return bytes;
}

/* All of this kernel's memory is the cgroup's. */
START_TEST(what_a_cgroup_frees_after_the_scan_does_not_become_uncharged)
{
	ck_assert_int_eq(uncharged_bytes(OBJECT_BYTES, MIB), 0);
	ck_assert_int_eq(uncharged_bytes(MIB, MIB), 0);
	ck_assert_int_eq(uncharged_bytes(0, 0), 0);
}
END_TEST

static const struct {
	struct meminfo meminfo;
	const char *objection;
} hosts[] = {
	{ { .total = 73 * MIB, .slab = 8 * MIB } },
	{ { .total = 1024 * MIB, .slab = 8 * MIB }, "72 MiB of memory, and meminfo has 1024" },
	{ { .total = 73 * MIB, .slab = 60 * MIB }, "7 MiB of slab, and meminfo has 60" },
};

START_TEST(a_scan_that_is_far_from_meminfo_is_not_trusted)
{
	g_autoptr(FakeKernel) kernel = kernel_with_a_holder();
	g_autoptr(Scan) scan =
		scan_run(&kernel->target, (struct scan_request){ SCAN_LIMITS }, NULL);
	g_autoptr(GError) error = NULL;

	ck_assert_int_eq(accounts_check_scan(scan, &hosts[_i].meminfo, &hosts[_i].meminfo, &error),
			 !hosts[_i].objection);
	if (hosts[_i].objection)
		assert_contains(error->message, hosts[_i].objection);
}
END_TEST

static const struct {
	uint32_t device;
	const char *path, *expected;
} paths[] = {
	{ 8 << 20 | 1, "/", "/" },
	{ 8 << 20 | 1, "/srv/data", "/srv/data" },
	{ 8 << 20 | 2, "/home/a", "/my disk/a" },
	{ 8 << 20 | 2, "/home", "/my disk" },
	{ 8 << 20 | 2, "/homeless", NULL },
	{ 40, "/etc/pki", "/var/lib/docker/overlay2/x/merged/etc/pki" },
	{ 41, "/unmounted", NULL },
};

START_TEST(a_directory_is_named_through_the_widest_mount)
{
	GHashTable *mounts = mounts_new(
		(char *[]){ "30 1 8:1 /srv /run/bind rw - ext4 /dev/sda1 rw",
			    "1 0 8:1 / / rw - ext4 /dev/sda1 rw",
			    "31 1 8:2 /home /my\\040disk rw shared:2 - btrfs /dev/sda2 rw",
			    "32 1 0:40 / /var/lib/docker/overlay2/x/merged rw - overlay overlay rw",
			    "", NULL });
	g_autofree char *found = mounts_full_path(mounts, paths[_i].device, paths[_i].path, NULL);

	g_hash_table_unref(mounts);
	ck_assert_pstr_eq(found, paths[_i].expected);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("accounts");
	TCase *cases = tcase_create("all");

	tcase_add_loop_test(cases, the_files_are_the_frame_and_win_a_disagreement, 0,
			    G_N_ELEMENTS(readings));
	tcase_add_loop_test(cases, a_scan_that_is_far_from_meminfo_is_not_trusted, 0,
			    G_N_ELEMENTS(hosts));
	tcase_add_loop_test(cases, a_directory_is_named_through_the_widest_mount, 0,
			    G_N_ELEMENTS(paths));
	tcase_add_test(cases, what_a_cgroup_frees_after_the_scan_does_not_become_uncharged);
	suite_add_tcase(suite, cases);
	return suite;
}
