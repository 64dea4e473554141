/* SPDX-License-Identifier: MIT */
/* What kmem watch serves of a made-up node. */
#include <stdlib.h>

#include "expect.h"
#include "recording.h"
#include "watch/pages.h"

#define MIB (UINT64_C(1) << 20)
#define ID(digits) digits digits digits digits digits digits digits digits
#define POD "/kubepods/pod0a1b2c3d-0000-4000-8000-00000000abcd"
#define API POD "/" ID("a1a1a1a1")
#define SERVICE "/system.slice/web.service"
#define SECRET "s3cret"

enum {
	CGROUP_PODS = 10,
	CGROUP_POD,
	CGROUP_API,
	CGROUP_OTHER,
	CGROUP_ANOTHER,
};

static struct watch_state state;
static struct sink *sink;

static void add_cgroup(uint64_t key, const char *path)
{
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, key, 0, path));
}

static void start_node(void)
{
	state = (struct watch_state){ 0 };
	watch_state_start(&state, catalog_new());
	sink = analysis_sink(state.analysis);
	recording_define(sink, "6.12.0");
	add_cgroup(CGROUP_PODS, "/kubepods");
	add_cgroup(CGROUP_POD, POD);
	add_cgroup(CGROUP_API, API);
	sink_note(sink, NOTE(NOTE_CONTAINER, container, ID("a1a1a1a1"), "shop/cart/api",
			     "shop/cart", "api:1"));
	sink_note(sink, NOTE(NOTE_SNAPSHOT, snapshot, 0, START, SNAPSHOT_SCANNED));
}

static void stop_node(void)
{
	struct catalog *catalog = state.analysis->catalog;

	watch_state_clear(&state);
	catalog_free(catalog);
}

static void hold(uint64_t cgroup, uint64_t bytes, uint64_t reclaimable)
{
	sink_note(sink, NOTE(NOTE_HOLDING, holding, 0, cgroup, PAYER_CGROUP, bytes, 10, reclaimable,
			     HOLDING_OBJECTS | HOLDING_RECLAIMABLE, "slab", "dentry"));
}

static void set_limit(uint64_t cgroup, uint64_t bytes)
{
	sink_note(sink, NOTE(NOTE_LIMIT, limit, 0, cgroup, PAYER_CGROUP, bytes));
}

/* The page, or else the error. The caller frees it. */
static char *get(const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	unsigned int page = 0;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	while (!g_str_equal(watch_pages[page].path, path))
		page++;
	watch_pages[page].write(out, page, &state, &error);
	fclose(out);
	return g_strdup(error ? error->message : text);
}

#define assert_lacks(text, part) ck_assert_msg(!strstr(text, part), "it has '%s'", part)
/* Check cannot pass on a message as long as a page. */
#define assert_has(text, part) ck_assert_msg(strstr(text, part), "it lacks '%s'", part)

START_TEST(no_page_has_a_directory_a_task_or_an_address)
{
	static const uint64_t frames[] = { TEXT + 0x10, TEXT + 0x110 };
	const struct catalog *catalog = state.analysis->catalog;

	hold(CGROUP_API, MIB, MIB);
	sink_note(sink, PART_NOTE(PART_DENTRIES, { 0 }, { CGROUP_API }, { PAYER_CGROUP }, { MIB },
				  { 10 }, { 9 }, { .text = "ext4" }, { .text = "/srv/" SECRET }));
	sink_note(sink, NOTE(NOTE_OOM_KILL, oom_kill, START + 7, 10, CGROUP_API, 8192, 4096, SECRET,
			     API, API));
	sink_note(sink, NOTE(NOTE_SNAPSHOT_WARNING, snapshot_warning, 0,
			     "the scan stopped at ffff888000001000"));
	sink_warn(sink, false, "cannot read '/home/a " SECRET "/daemon.json'\nCheck " SECRET ".");
	sink_note(sink, NOTE(NOTE_STACK, stack, 1, G_N_ELEMENTS(frames), frames));
	recording_event(sink, 0, START + 1, HEAP,
			&(struct shape){ .type = TYPE_KMALLOC,
					 .kind = KMEM_ALLOC,
					 .site = frames[0],
					 .cgroup = CGROUP_API,
					 .stack = 1,
					 .allocated = 64 });
	sink_watermark(sink, START + SECOND);
	state.sampling_time = _i ? SECOND : 0;
	state.never_samples = _i ? NULL : "cannot open /home/" SECRET;

	for (const struct http_page *page = watch_pages; page->path; page++) {
		g_autofree char *text = get(page->path);

		assert_lacks(text, SECRET);
		assert_lacks(text, "ffff8");
		assert_lacks(text, "ffffffff");
		if (page != watch_pages)
			continue;
		assert_has(text, "shop/cart/api");
		assert_has(text, "90% negative");
		assert_has(text, "the scan stopped at [the rest");
		assert_has(text, "cannot read [the rest");
	}
	/* The captures of --dir are cut from the same catalog, and keep all. */
	ck_assert_str_eq(((const struct note *)catalog->oom_kills->pdata[0])->oom_kill.comm,
			 SECRET);
}
END_TEST

static const struct {
	const char *path, *labels;
} owners[] = {
	{ API, "namespace=\"shop\",pod=\"cart\",container=\"api\",image=\"api:1\"" },
	{ POD, "namespace=\"shop\",pod=\"cart\",container=\"\",image=\"\"" },
	{ API "/docker/" ID("b2b2b2b2"), "namespace=\"shop\",pod=\"cart\",container=\"api\"," },
	{ POD "/" ID("b2b2b2b2"), "namespace=\"shop\",pod=\"cart\",container=\"b2b2b2b2b2b2\"," },
	{ SERVICE, "namespace=\"\",pod=\"\",container=\"web.service\"," },
	/* This one's tenant copies the path of another's container. */
	{ "/lxc.payload.mimic" API,
	  "namespace=\"\",pod=\"mimic/shop/cart\",container=\"mimic/shop/cart/api\"," },
};

START_TEST(labels_are_spelled_as_in_kubernetes)
{
	g_autofree char *wanted = g_strdup_printf("\nkmem_held_bytes{cgroup=\"%s\",%s",
						  owners[_i].path, owners[_i].labels);
	g_autofree char *text = NULL;

	add_cgroup(CGROUP_OTHER, owners[_i].path);
	hold(CGROUP_OTHER, MIB, 0);
	text = get("/metrics");
	assert_has(text, wanted);
}
END_TEST

/* The value of the one series of @name whose labels have @part, or -1 if there is none. */
static int64_t value_of(const char *name, const char *part)
{
	g_autofree char *text = get("/metrics");
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	int64_t value = -1;

	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(*line, name) || !strstr(*line, part))
			continue;
		ck_assert_int_eq(value, -1);
		value = g_ascii_strtoll(strrchr(*line, ' '), NULL, 10);
	}
	return value;
}

#define LIVING "container=\"web.service\",image=\"\",exited=\"\""
#define DEAD "container=\"web.service\",image=\"\",exited=\"true\""

START_TEST(what_a_predecessor_left_is_apart_from_the_living_and_its_limit)
{
	add_cgroup(CGROUP_OTHER, SERVICE);
	sink_note(sink, NOTE(NOTE_CGROUP_GONE, cgroup_gone, CGROUP_OTHER, START, SERVICE));
	add_cgroup(CGROUP_ANOTHER, SERVICE);
	hold(CGROUP_OTHER, 30 * MIB, 0);
	hold(CGROUP_ANOTHER, 2 * MIB, 0);
	set_limit(CGROUP_ANOTHER, 16 * MIB);
	ck_assert_int_eq(value_of("kmem_held_bytes", LIVING), 2 * MIB);
	ck_assert_int_eq(value_of("kmem_held_bytes", DEAD), 30 * MIB);
	ck_assert_int_eq(value_of("kmem_cache_held_bytes", DEAD), 30 * MIB);
	ck_assert_int_eq(value_of("kmem_memory_limit_bytes", LIVING), 16 * MIB);
	ck_assert_int_eq(value_of("kmem_memory_limit_bytes", DEAD), -1);
}
END_TEST

START_TEST(a_container_is_under_the_limits_above_it)
{
	hold(CGROUP_API, MIB, 0);
	set_limit(CGROUP_PODS, 900 * MIB);
	ck_assert_int_eq(value_of("kmem_memory_limit_bytes", API), 900 * MIB);
	set_limit(CGROUP_POD, 100 * MIB);
	set_limit(CGROUP_API, 200 * MIB);
	ck_assert_int_eq(value_of("kmem_memory_limit_bytes", API), 100 * MIB);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("pages");
	TCase *cases = tcase_create("all");

	tcase_add_checked_fixture(cases, start_node, stop_node);
	tcase_add_loop_test(cases, no_page_has_a_directory_a_task_or_an_address, 0, 2);
	tcase_add_loop_test(cases, labels_are_spelled_as_in_kubernetes, 0, G_N_ELEMENTS(owners));
	tcase_add_test(cases, what_a_predecessor_left_is_apart_from_the_living_and_its_limit);
	tcase_add_test(cases, a_container_is_under_the_limits_above_it);
	suite_add_tcase(suite, cases);
	return suite;
}
