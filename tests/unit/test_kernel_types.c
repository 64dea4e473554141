/* SPDX-License-Identifier: MIT */
/* Made-up BTF, for kernels that no guest runs. */
#include "expect.h"
#include "source/bpf/kernel_probe.h"
#include "source/kernel/kernel_layout.h"
#include "source/kernel/kernel_types.h"

#define PAGE_TYPE_OFFSET 48

/* Linux 6.11's page types. A negative value among them makes the enum take 8 bytes. */
static KernelTypes *types_of_6_11(void)
{
	KernelTypes *btf = btf__new_empty();
	int word = btf__add_int(btf, "unsigned int", 4, 0);

	btf__add_struct(btf, "page", 64);
	btf__add_field(btf, "page_type", word, PAGE_TYPE_OFFSET * 8, 0);
	btf__add_field(btf, "memcg_data", word, 56 * 8, 0);
	btf__add_enum64(btf, "pagetype", 8, true);
	btf__add_enum64_value(btf, "PG_buddy", 0x40000000);
	btf__add_enum64_value(btf, "PG_table", 0x10000000);
	btf__add_enum64_value(btf, "PG_slab", 0x02000000);
	btf__add_enum64_value(btf, "PAGE_TYPE_BASE", 0x80000000);
	btf__add_enum64_value(btf, "PAGE_MAPCOUNT_RESERVE", (__u64)-65536);
	return btf;
}

START_TEST(page_types_are_read_from_an_enum_of_8_bytes)
{
	g_autoptr(KernelTypes) btf = types_of_6_11();
	uint32_t words[16] = { [PAGE_TYPE_OFFSET / 4] = ~0x02000000U };
	const uint8_t *page = (const uint8_t *)words;
	struct layout layout;

	/* It lacks the other structures. */
	ck_assert(!kernel_layout_read(btf, &layout, NULL));
	ck_assert(page_has(page, layout.page.slab));
	ck_assert(!page_has(page, layout.page.buddy));
	words[PAGE_TYPE_OFFSET / 4] = ~0x40000000U;
	ck_assert(page_has(page, layout.page.buddy));
	ck_assert(!page_has(page, layout.page.slab) && !page_has(page, layout.page.table));
}
END_TEST

/* @parameters are C types, with commas between them. */
static void add_tracepoint(KernelTypes *btf, const char *name, const char *parameters)
{
	g_autofree char *type_name = g_strconcat("btf_trace_", name, NULL);
	g_auto(GStrv) types = g_strsplit(parameters, ",", 0);
	int number = btf__add_typedef(btf, "size_t", btf__add_int(btf, "unsigned long", 8, 0));
	int pointer = btf__add_ptr(btf, btf__add_const(btf, 0));
	int cache = btf__add_ptr(btf, btf__add_const(btf, btf__add_struct(btf, "kmem_cache", 8)));
	int prototype = btf__add_func_proto(btf, 0);

	btf__add_func_param(btf, NULL, pointer);
	for (char **type = types; *type; type++) {
		int id = strchr(*type, '*') ? pointer : number;

		btf__add_func_param(btf, NULL, strstr(*type, "kmem_cache") ? cache : id);
	}
	btf__add_typedef(btf, type_name, btf__add_ptr(btf, prototype));
}

static const struct {
	const char *name, *parameters;
	bool has_twin, usable;
} tracepoints[] = {
	{ "kmalloc", "long, void *, size_t, size_t, gfp_t, int", .usable = true },
	{ "kmalloc", "long, void *, size_t, size_t, gfp_t, int", .has_twin = true },
	{ "kmalloc", "long, void *, kmem_cache *, size_t, size_t, gfp_t" },
	{ "kmem_cache_alloc", "long, void *, kmem_cache *, gfp_t, int", .usable = true },
	{ "kmem_cache_alloc", "long, void *, size_t, size_t, gfp_t" },
	{ "kmem_cache_alloc", "long, void *, kmem_cache *, size_t, size_t, gfp_t" },
	{ "kmem_cache_free", "long, void *, kmem_cache *", .usable = true },
	{ "kmem_cache_free", "long, void *, char *" },
	{ "percpu_alloc_percpu", "bool, bool, size_t, size_t, void *, int, void *" },
};

START_TEST(a_tracepoint_is_used_only_with_the_arguments_that_the_programs_read)
{
	g_autofree char *twin = g_strconcat(tracepoints[_i].name, "_node", NULL);
	g_autoptr(KernelTypes) btf = btf__new_empty();
	g_autoptr(GError) error = NULL;

	add_tracepoint(btf, tracepoints[_i].name, tracepoints[_i].parameters);
	if (tracepoints[_i].has_twin)
		add_tracepoint(btf, twin, tracepoints[_i].parameters);
	ck_assert_int_eq(kernel_probe_tracepoint(btf, tracepoints[_i].name, &error),
			 tracepoints[_i].usable);
	if (!tracepoints[_i].usable)
		assert_contains(error->message, tracepoints[_i].name);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("kernel types");
	TCase *cases = tcase_create("made up");

	tcase_add_test(cases, page_types_are_read_from_an_enum_of_8_bytes);
	tcase_add_loop_test(cases,
			    a_tracepoint_is_used_only_with_the_arguments_that_the_programs_read, 0,
			    G_N_ELEMENTS(tracepoints));
	suite_add_tcase(suite, cases);
	return suite;
}
