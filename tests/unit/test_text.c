/* SPDX-License-Identifier: MIT */
/* Tenants choose names. None may steer a terminal, a spreadsheet, a browser or a shell. */
#include <jansson.h>

#include "base/text.h"
#include "expect.h"
#include "recording.h"

/* U+202E turns the direction of the text that follows. */
static const char override[] = { '\xe2', '\x80', '\xae', '\0' };

static const char *const escapes[][2] = {
	{ "plain caf\xc3\xa9 \xe6\x97\xa5", "plain caf\xc3\xa9 \xe6\x97\xa5" },
	{ "\033[2J\a\r\n\t\x7f", "\\x1b[2J\\x07\\x0d\\x0a\\x09\\x7f" },
	{ "\xc2\x9b", "\\xc2\\x9b" }, /* the one-character form of ESC [ */
	{ override, "\\xe2\\x80\\xae" },
	{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" }, /* line separator */
	{ "\xff\xc0\xaf", "\\xff\\xc0\\xaf" },
	{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
	{ "cut\xe6\x97", "cut\\xe6\\x97" },
};

START_TEST(what_is_not_printable_is_spelled_out)
{
	g_autofree char *text = text_printable(escapes[_i][0]);

	ck_assert_str_eq(text, escapes[_i][1]);
}
END_TEST

START_TEST(a_quoted_name_is_one_word_to_a_shell)
{
	static const char *const names[][2] = {
		{ "/web/a-1.scope", "/web/a-1.scope" },
		{ "a b", "'a b'" },
		{ "$(id)", "'$(id)'" },
		{ "it's", "'it'\\''s'" },
		{ "*", "'*'" },
		{ "", "''" },
	};
	g_autofree char *quoted = text_quote_for_shell(names[_i][0]);

	ck_assert_str_eq(quoted, names[_i][1]);
}
END_TEST

static char *print(const char *name, const struct view *view, const char *sort, const char *format,
		   bool utf8)
{
	g_autoptr(GByteArray) capture = recording_sample_capture(name);
	g_autoptr(Report) report = report_of(
		report_open(capture->data, capture->len, 1, NULL, NULL), view, sort, NULL);

	return g_string_free(report_print(report->job,
					  (struct view_options){ .command = "kmem report" }, format,
					  &(struct style){ .utf8 = utf8 }),
			     FALSE);
}

static const struct {
	const struct view *view;
	const char *format;
} outputs[] = {
	{ &view_rows, "table" }, { &view_overview, "table" }, { &view_leaks, "table" },
	{ &view_frag, "table" }, { &view_timeline, "table" }, { &view_rows, "json" },
	{ &view_rows, "csv" },	 { &view_profile, "folded" }, { &view_profile, "html" },
};

START_TEST(no_output_passes_on_control_characters)
{
	g_autofree char *name = g_strconcat("evil\nforged\033]0;\a\r\xc2\x9b\xff", override, NULL);
	g_autofree char *text = print(name, outputs[_i].view, "container,comm,function,cache",
				      outputs[_i].format, true);

	assert_contains(text, "evil");
	ck_assert(g_utf8_validate(text, -1, NULL));
	ck_assert(!strpbrk(text, "\033\a\r"));
	ck_assert(!strstr(text, "\nforged") && !strstr(text, "\xc2\x9b") &&
		  !strstr(text, override));
}
END_TEST

START_TEST(a_table_is_ascii_outside_a_utf8_locale)
{
	g_autofree char *text = print("caf\xc3\xa9", outputs[_i].view, "container", "table", false);

	assert_contains(text, "caf\\xc3\\xa9");
	ck_assert(g_str_is_ascii(text));
}
END_TEST

START_TEST(a_table_copes_with_characters_of_any_width)
{
	/* Wide, combining, private, and from Unicode 15, which GLib and libc may disagree on. */
	static const char *const names[] = { "odd\xe6\x97\xa5", "odd\xcc\x81", "odd\xee\x80\x80",
					     "odd\xf0\x9f\xab\xa8" };
	g_autofree char *text = print(names[_i], &view_rows, "comm,cache", "table", true);

	assert_contains(text, "odd");
}
END_TEST

START_TEST(json_gives_a_name_back_exactly)
{
	static const char name[] = "\"\\\n\033</script>\xc3\xa9\xf0\x9f\x98\x80";
	g_autofree char *text = print(name, &view_rows, "image", "json", true);
	json_auto_t *root = json_loads(text, 0, NULL);
	const json_t *rows = json_object_get(root, "rows");
	unsigned int found = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		found += !g_strcmp0(
			json_string_value(json_object_get(json_array_get(rows, i), "image")), name);
	ck_assert_uint_eq(found, 1);
}
END_TEST

START_TEST(a_name_cannot_end_the_pages_script)
{
	g_autofree char *text =
		print("</script><!--evil", &view_profile, "container", "html", true);

	assert_contains(text, "--evil");
	ck_assert(!strstr(text, "<!--evil") && !strstr(text, "</script><!--"));
}
END_TEST

START_TEST(a_name_is_one_csv_field_and_no_formula)
{
	g_autofree char *text = print("=A1,\"x\"", &view_rows, "comm", "csv", true);

	assert_contains(text, "\n\"'=A1,\"\"x\"\"\",");
}
END_TEST

START_TEST(a_name_is_one_folded_frame)
{
	g_autofree char *text = print("left;right", &view_profile, "comm", "folded", true);

	assert_contains(text, "left");
	ck_assert(!strstr(text, ";right"));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("text");
	TCase *cases = tcase_create("names");

	tcase_add_loop_test(cases, what_is_not_printable_is_spelled_out, 0, G_N_ELEMENTS(escapes));
	tcase_add_loop_test(cases, a_quoted_name_is_one_word_to_a_shell, 0, 6);
	tcase_add_loop_test(cases, no_output_passes_on_control_characters, 0,
			    G_N_ELEMENTS(outputs));
	tcase_add_loop_test(cases, a_table_is_ascii_outside_a_utf8_locale, 0, 5);
	tcase_add_loop_test(cases, a_table_copes_with_characters_of_any_width, 0, 4);
	tcase_add_test(cases, json_gives_a_name_back_exactly);
	tcase_add_test(cases, a_name_cannot_end_the_pages_script);
	tcase_add_test(cases, a_name_is_one_csv_field_and_no_formula);
	tcase_add_test(cases, a_name_is_one_folded_frame);
	suite_add_tcase(suite, cases);
	return suite;
}
