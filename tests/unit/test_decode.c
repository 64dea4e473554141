/* SPDX-License-Identifier: MIT */
#include "decode/binding.h"
#include "decode/gfp.h"
#include "expect.h"
#include "files.h"
#include "perf_data.h"
#include "slab.h"

/* The exit status by which Meson knows that a test was skipped. */
#define EXIT_SKIPPED 77
#define N_OWN_KERNELS 2

/*
 * From each kernel's include/trace/events/kmem.h and include/linux/gfp.h. The first two are in
 * tests/data/perf/formats. The others are reference files, which are not part of this project.
 */
static const struct kernel {
	const char *directory;
	unsigned int common_size;
	unsigned int word_size;
	uint64_t gfp_kernel, gfp_atomic, gfp_account;
} kernels[] = {
	{ "32-bit", 12, 4, 0xd0, 0x20, 0 },
	{ "linux-5.10", 8, 8, 0xcc0, 0xa20, 0x400000 },
	{ "linux-3.4.0", 12, 4, 0xd0, 0x20, 0 },
	{ "linux-4.4.88", 8, 8, 0x24000c0, 0x2080020, 0 },
	{ "linux-5.10.43", 8, 8, 0xcc0, 0xa20, 0x400000 },
};

static Decoders *decoders;

static void load_decoders(void)
{
	decoders = decoders_load(&(struct decoder_choice){ 0 }, false, NULL);
}

static void free_decoders(void)
{
	decoders_free(decoders);
}

/* If this is set, the reference files there are tested, and nothing else. */
static const char *reference_formats(void)
{
	return g_getenv("KMEM_REFERENCE_FORMATS");
}

static char *read_format_file(const char *tracepoint, void *directory)
{
	const char *formats = reference_formats() ?: g_getenv("KMEM_FORMATS");
	g_autofree char *path =
		g_strdup_printf("%s/%s/%s.format", formats ?: "tests/data/perf/formats",
				(char *)directory, tracepoint + strlen("kmem:"));
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

/* @edit is NULL, or some text and its replacement. */
static char *read_own_format(const char *tracepoint, void *edit)
{
	g_autofree char *format = perf_data_format(tracepoint + strlen("kmem:"));
	GString *text = format ? g_string_new(format) : NULL;

	if (text && edit)
		g_string_replace(text, ((char **)edit)[0], ((char **)edit)[1], 0);
	return text ? g_string_free(text, FALSE) : NULL;
}

static Bindings *bind_to(format_reader read_format, const void *data, GError **error)
{
	return bindings_new(decoders, &(struct binding_target){ read_format, (void *)data, 4096 },
			    error);
}

static enum kmem_kind decode(const Bindings *bindings, const char *name, const void *record,
			     size_t size, struct kmem_event *event)
{
	struct cursor cursor = cursor_over(record, size);

	for (unsigned int i = 0; i < bindings->all->len; i++) {
		const struct binding *binding = &g_array_index(bindings->all, struct binding, i);

		if (g_str_equal(binding->tracepoint->name + strlen("kmem:"), name))
			return binding_decode(binding, 4096, &cursor, event);
	}
	ck_abort_msg("%s is not bound", name);
	return KMEM_IGNORE;
}

START_TEST(the_slab_decoder_reads_the_records_of_older_kernels)
{
	static const char *const names[] = { "kmalloc",	     "kmem_cache_alloc",
					     "kmalloc_node", "kmem_cache_alloc_node",
					     "kfree",	     "kmem_cache_free" };
	const struct kernel *kernel = &kernels[_i];
	const uint64_t site = kernel->word_size == 4 ? 0xc0123456 : 0xffffffff81123456;
	const uint64_t words[] = { site, site + 0x1000000, 48, 64 };
	g_autoptr(Bindings) bindings = bind_to(read_format_file, kernel->directory, NULL);
	g_autoptr(GByteArray) record = g_byte_array_new();

	ck_assert_ptr_nonnull(bindings);
	while (record->len < kernel->common_size)
		put_integer(record, 0xee, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		put_integer(record, words[i], kernel->word_size);
	put_integer(record, kernel->gfp_kernel, 4);
	put_integer(record, 3, 4);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		enum kmem_kind kind = strstr(names[i], "free") ? KMEM_FREE : KMEM_ALLOC;
		struct kmem_event event = { 0 };

		ck_assert_int_eq(decode(bindings, names[i], record->data, record->len, &event),
				 kind);
		ck_assert_uint_eq(event.call_site, site);
		ck_assert_uint_eq(event.address, site + 0x1000000);
		if (kind == KMEM_FREE)
			continue;
		ck_assert_uint_eq(event.bytes_requested, 48);
		ck_assert_uint_eq(event.bytes_allocated, 64);
		ck_assert_uint_eq(event.gfp_flags, kernel->gfp_kernel);
		ck_assert_int_eq(event.node, strstr(names[i], "node") ? 3 : -1);
		ck_assert_pstr_eq(event.label, strstr(names[i], "kmalloc") ? "kmalloc-64" : NULL);
		ck_assert_int_eq(event.charge,
				 event.label ? KMEM_CHARGE_BY_GFP : KMEM_CHARGE_UNKNOWN);
	}
}
END_TEST

START_TEST(the_largest_size_class_is_two_pages)
{
	ck_assert_str_eq(slab_size_class(8 << 10, 4 << 10), "kmalloc-8k");
	ck_assert_str_eq(slab_size_class(16 << 10, 4 << 10), "kmalloc-large");
	ck_assert_str_eq(slab_size_class(16 << 10, 16 << 10), "kmalloc-16k");
	ck_assert_str_eq(slab_size_class(32 << 10, 16 << 10), "kmalloc-32k");
	ck_assert_str_eq(slab_size_class(64 << 10, 16 << 10), "kmalloc-large");
	ck_assert_str_eq(slab_size_class(128 << 10, 64 << 10), "kmalloc-128k");
	ck_assert_str_eq(slab_size_class(256 << 10, 64 << 10), "kmalloc-large");
	ck_assert_str_eq(slab_size_class(256 << 10, 1 << 20), "kmalloc-large");
}
END_TEST

START_TEST(gfp_flags_have_each_kernels_own_values)
{
	const struct kernel *kernel = &kernels[_i];
	g_autoptr(Bindings) bindings = bind_to(read_format_file, kernel->directory, NULL);

	ck_assert_uint_eq(bindings_gfp_flag(bindings, "GFP_KERNEL"), kernel->gfp_kernel);
	ck_assert_uint_eq(bindings_gfp_flag(bindings, "GFP_ATOMIC"), kernel->gfp_atomic);
	ck_assert_uint_eq(bindings_gfp_flag(bindings, "__GFP_ACCOUNT"), kernel->gfp_account);
}
END_TEST

START_TEST(a_flag_with_an_unresolved_enum_gets_no_name)
{
	g_autoptr(GPtrArray) notes = gfp_parse_names(
		"__print_flags(REC->gfp_flags, \"|\", "
		"{(( gfp_t)(((1UL))) << (___GFP_IO_BIT)), \"__GFP_IO\"}, "
		"{0x40 | ___GFP_FS, \"GFP_NOIO\"}, {(( gfp_t)(((1UL))) << (8)), \"__GFP_ZERO\"})");
	const struct note *note;

	ck_assert_uint_eq(notes->len, 1);
	note = notes->pdata[0];
	ck_assert_str_eq(note->gfp_flag.name, "__GFP_ZERO");
	ck_assert_uint_eq(note->gfp_flag.mask, 0x100);
}
END_TEST

/* As perf_data_format() describes it. */
struct raw {
	uint64_t common, site, pointer, requested, allocated, gfp;
	int32_t node;
	uint16_t name_offset, name_size;
	uint32_t accounted;
	char name[12];
};

static const struct raw dentry = { 0, 1, 4096, 192, 192, 0, -1, 60, 7, 1, "dentry" };

START_TEST(null_and_the_zero_size_pointer_are_no_objects)
{
	g_autoptr(Bindings) bindings = bind_to(read_own_format, NULL, NULL);
	struct raw null = { .pointer = 0 }, empty = { .pointer = 16 };
	struct kmem_event event;

	ck_assert_int_eq(decode(bindings, "kmalloc", &null, sizeof(null), &event), KMEM_FAILURE);
	ck_assert_int_eq(decode(bindings, "kmalloc", &empty, sizeof(empty), &event), KMEM_IGNORE);
	ck_assert_int_eq(decode(bindings, "kfree", &null, sizeof(null), &event), KMEM_IGNORE);
	ck_assert_int_eq(decode(bindings, "kfree", &empty, sizeof(empty), &event), KMEM_IGNORE);
}
END_TEST

START_TEST(a_record_is_decoded_whole_or_not_at_all)
{
	g_autoptr(Bindings) bindings = bind_to(read_own_format, NULL, NULL);
	const size_t whole = offsetof(struct raw, name) + dentry.name_size;
	struct kmem_event event = { 0 };

	for (size_t size = 0; size < whole; size++)
		ck_assert_int_eq(decode(bindings, "kmem_cache_alloc", &dentry, size, &event),
				 KMEM_IGNORE);
	ck_assert_int_eq(decode(bindings, "kmem_cache_alloc", &dentry, whole, &event), KMEM_ALLOC);
	ck_assert_pstr_eq(event.label, "dentry");
	ck_assert_int_eq(event.charge, KMEM_CHARGE_YES);
	ck_assert_int_eq(event.node, -1);
}
END_TEST

START_TEST(a_number_is_read_at_any_size_place_and_sign)
{
	for (unsigned int size = 1; size <= 8; size *= 2) {
		for (unsigned int offset = 0; offset + size <= 16; offset++) {
			g_autofree char *format = g_strdup_printf(
				"name: a\nID: 1\nformat:\n"
				"\tfield:int number;\toffset:%u;\tsize:%u;\tsigned:%d;\n\n"
				"\tfield:int other;\toffset:0;\tsize:4;\tsigned:0;\n\nprint fmt: \"\"\n",
				offset, size, _i);
			g_autoptr(FieldList) fields = field_list_parse("s:a", format, NULL);
			struct field field = field_list_find(fields, "number");
			uint8_t record[16];
			struct cursor cursor = cursor_over(record, MAX(8, offset + size));

			/* Minus two, between bytes that must not leak into it. */
			memset(record, 0x55, sizeof(record));
			memset(record + offset, 0xff, size);
			record[offset] = 0xfe;
			ck_assert_uint_eq(field_number(&field, &cursor),
					  (UINT64_MAX >> (_i ? 0 : 64 - 8 * size)) - 1);
			ck_assert(!cursor.failed);
			cursor = cursor_over(record, offset + size - 1);
			ck_assert_uint_eq(field_number(&field, &cursor), 0);
			ck_assert(cursor.failed);
		}
	}
}
END_TEST

START_TEST(a_format_that_will_not_do_is_refused_with_the_cause)
{
	static const char *const edits[][3] = {
		{ "bytes_req", "wanted", "'bytes_req'" },
		{ "offset:16", "offset:-1", "cannot parse" },
		{ "print fmt", "", "cannot parse" },
	};
	g_autoptr(GError) error = NULL;

	ck_assert_ptr_null(bind_to(read_own_format, edits[_i], &error));
	assert_contains(error->message, edits[_i][2]);
	assert_contains(error->message, "kmem:kmalloc");
}
END_TEST

static void add_kernels(TCase *cases, int first, int end)
{
	tcase_add_loop_test(cases, the_slab_decoder_reads_the_records_of_older_kernels, first, end);
	tcase_add_loop_test(cases, gfp_flags_have_each_kernels_own_values, first, end);
}

Suite *test_suite(void)
{
	const char *reference = reference_formats();
	Suite *suite;
	TCase *cases;

	if (reference && !g_file_test(reference, G_FILE_TEST_IS_DIR)) {
		g_printerr("SKIP: the reference formats, because %s is absent\n", reference);
		exit(EXIT_SKIPPED);
	}
	suite = suite_create("decode");
	cases = tcase_create("slab");
	suite_add_tcase(suite, cases);
	tcase_add_checked_fixture(cases, load_decoders, free_decoders);
	if (reference) {
		add_kernels(cases, N_OWN_KERNELS, G_N_ELEMENTS(kernels));
		return suite;
	}
	add_kernels(cases, 0, N_OWN_KERNELS);
	tcase_add_test(cases, the_largest_size_class_is_two_pages);
	tcase_add_test(cases, a_flag_with_an_unresolved_enum_gets_no_name);
	tcase_add_test(cases, null_and_the_zero_size_pointer_are_no_objects);
	tcase_add_test(cases, a_record_is_decoded_whole_or_not_at_all);
	tcase_add_loop_test(cases, a_number_is_read_at_any_size_place_and_sign, 0, 2);
	tcase_add_loop_test(cases, a_format_that_will_not_do_is_refused_with_the_cause, 0, 3);
	return suite;
}
