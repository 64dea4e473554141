/* SPDX-License-Identifier: MIT */
#include "base/error.h"
#include "base/units.h"
#include "cli/options.h"
#include "expect.h"

struct spelling {
	const char *text;
	uint64_t value;
};

static const struct spelling sizes[] = {
	{ "64M", 64 << 20 },	{ "64m", 64 << 20 },
	{ "64MiB", 64 << 20 },	{ " 64 mb ", 64 << 20 },
	{ "4096", 4096 },	{ "010k", 10240 },
	{ "1.5K", 1536 },	{ "8G", UINT64_C(8) << 30 },
	{ "512Mi", 512 << 20 }, { "1Gi", 1 << 30 },
};
static const struct spelling times[] = {
	{ "10", 10 * SECOND },
	{ "10s", 10 * SECOND },
	{ "2m", 120 * SECOND },
	{ "1H", 3600 * SECOND },
	{ "250ms", 250 * MILLISECOND },
	{ ".1", 100 * MILLISECOND },
	{ "1.001 s", 1001 * MILLISECOND },
	{ "1d", 86400 * SECOND },
	{ "1h30m", 5400 * SECOND },
	{ "1m 30s", 90 * SECOND },
};
static const char *const nonsense[] = {
	"",    " ",	"0",   "-1",   "m",
	".",   "1.2.3", "1,5", "0x10", "1e3",
	"inf", "nan",	"5x",  "1m30", "99999999999999999999",
};

/* Takes @error. */
static void assert_usage_error(GError *error, const char *part)
{
	ck_assert(g_error_matches(error, KMEM_ERROR, KMEM_ERROR_USAGE));
	assert_contains(error->message, part);
	g_error_free(error);
}

START_TEST(a_size_may_be_spelled_in_many_ways)
{
	uint64_t bytes = 0;

	ck_assert(parse_size("-m", sizes[_i].text, &bytes, NULL));
	ck_assert_uint_eq(bytes, sizes[_i].value);
}
END_TEST

START_TEST(a_few_milliseconds_need_their_unit)
{
	GError *error = NULL;
	uint64_t time = 0;

	ck_assert(!parse_period("-I", "2", MILLISECOND, &time, &error));
	assert_usage_error(error, "Write 2s for seconds, or 2ms");
	ck_assert(parse_period("-I", "2ms", MILLISECOND, &time, NULL));
	ck_assert_uint_eq(time, 2 * MILLISECOND);
	ck_assert(parse_period("-I", "500", MILLISECOND, &time, NULL));
	ck_assert_uint_eq(time, 500 * MILLISECOND);
}
END_TEST

START_TEST(a_time_may_be_spelled_in_many_ways)
{
	uint64_t time = 0;

	ck_assert(parse_period("-d", times[_i].text, SECOND, &time, NULL));
	ck_assert_uint_eq(time, times[_i].value);
}
END_TEST

START_TEST(only_a_bare_number_counts_in_the_options_unit)
{
	uint64_t bare = 0, seconds = 0;

	ck_assert(parse_time("-I", "2", MILLISECOND, &bare, NULL));
	ck_assert(parse_time("-I", "2s", MILLISECOND, &seconds, NULL));
	ck_assert_uint_eq(bare, 2 * MILLISECOND);
	ck_assert_uint_eq(seconds, 2 * SECOND);
}
END_TEST

START_TEST(nonsense_is_wrong_usage_that_names_the_option)
{
	GError *size = NULL, *period = NULL, *count = NULL;

	ck_assert(!parse_size("--max-size", nonsense[_i], &(uint64_t){ 0 }, &size));
	assert_usage_error(size, "--max-size");
	ck_assert(!parse_period("-d", nonsense[_i], SECOND, &(uint64_t){ 0 }, &period));
	assert_usage_error(period, "-d");
	ck_assert(!parse_count("-n", nonsense[_i], 1, &(unsigned int){ 0 }, &count));
	assert_usage_error(count, "-n");
}
END_TEST

START_TEST(an_absent_option_keeps_its_default)
{
	unsigned int count = 7;
	uint64_t value = 7;

	ck_assert(parse_size("-m", NULL, &value, NULL) &&
		  parse_period("-d", NULL, 1, &value, NULL));
	ck_assert(parse_count("-n", NULL, 1, &count, NULL) &&
		  parse_choice("-c", NULL, "a|b", &count, NULL));
	ck_assert_uint_eq(value, 7);
	ck_assert_uint_eq(count, 7);
}
END_TEST

START_TEST(a_choice_ignores_case_and_suggests_the_nearest)
{
	GError *error = NULL;
	unsigned int index = 0;

	ck_assert(parse_choice("--format", " JSON ", "table|json|csv", &index, NULL));
	ck_assert_uint_eq(index, 1);
	ck_assert(!parse_choice("--format", "tabel", "table|json|csv", &index, &error));
	assert_usage_error(error, "Did you mean 'table'");
}
END_TEST

START_TEST(a_sort_list_ignores_case_and_spaces_and_takes_perfs_names)
{
	g_autoptr(Query) query = query_new();
	GError *error = NULL;

	ck_assert(query_parse_sort(query, "CGroup, hit ,CallSite", NULL));
	ck_assert_uint_eq(query->keys->len, 2);
	ck_assert_str_eq(((const struct key *)query->keys->pdata[0])->name, "cgroup");
	ck_assert_str_eq(((const struct key *)query->keys->pdata[1])->name, "callsite");
	ck_assert_str_eq(((const struct metric *)query->ranking->pdata[0])->name, "allocs");
	ck_assert(!query_parse_sort(query, "live_byte", &error));
	assert_usage_error(error, "Did you mean 'live_bytes'");
}
END_TEST

/* Parses @line, and returns the options and operands in one spelling, or the error's message. */
static char *parse_line(const char *line, unsigned int max_operands)
{
	gboolean stacks = FALSE;
	char *size = NULL, **events = NULL;
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	g_autoptr(Options) options = options_new();
	g_autoptr(GError) error = NULL;
	GString *parsed;

	options_add(options,
		    (struct option_entry[]){ OPTION_FLAG("stacks", 'g', &stacks, ""),
					     OPTION_TEXT("size", 'm', &size, "SIZE", ""),
					     OPTION_LIST("event", 'e', &events, "NAME", ""),
					     OPTION_REFUSED("input", 'i', "Use report."),
					     { NULL } });
	if (!options_parse(options, &(struct usage){ "", "", 0, max_operands }, words, &error)) {
		ck_assert(g_error_matches(error, KMEM_ERROR, KMEM_ERROR_USAGE));
		return g_strdup(error->message);
	}
	parsed = g_string_new(stacks ? "g" : "");
	if (size)
		g_string_append_printf(parsed, "m(%s)", size);
	for (char **event = events; event && *event; event++)
		g_string_append_printf(parsed, "e(%s)", *event);
	for (char **operand = options->operands; *operand; operand++)
		g_string_append_printf(parsed, " %s", *operand);
	return g_string_free(parsed, FALSE);
}

struct line {
	const char *typed;
	const char *meaning;
};

static const struct line lines[] = {
	{ "x", "" },
	{ "x -gm64M", "gm(64M)" },
	{ "x -gm 64M", "gm(64M)" },
	{ "x -gm=64M", "gm(64M)" },
	{ "x -m==a", "m(=a)" },
	{ "x -ma=b", "m(a=b)" },
	{ "x -m =a", "m(=a)" },
	{ "x -m=", "m()" },
	{ "x --size 64M", "m(64M)" },
	{ "x --size==a", "m(=a)" },
	{ "x --size= a", "m() a" },
	{ "x --stacks=yes", "g" },
	{ "x --stacks yes", "g yes" },
	{ "x -m -g", "m(-g)" },
	{ "x -m -- -g", "gm(--)" },
	{ "x -g -m1 -ea -g --size=2 --event b", "gm(2)e(a)e(b)" },
	{ "x a -g - -m1", "gm(1) a -" },
	{ "x -- -g --", " -g --" },
};
static const struct line commands[] = {
	{ "x -g -m 64M ls -g -m", "gm(64M) ls -g -m" },
	{ "x -gm64M -- ls -i", "gm(64M) ls -i" },
	{ "x ls -- --help", " ls -- --help" },
};
static const struct line mistakes[] = {
	{ "x -gz", "unknown option -z\n`kmem x --help`" },
	{ "x --stack", "unknown option --stack\nDid you mean '--stacks'" },
	{ "x --siz=1", "unknown option --siz\n" },
	{ "x --siz", "unknown option --siz\n" },
	{ "x --s", "unknown option --s\n" },
	{ "x -g-", "unknown option --\n" },
	{ "x -gm", "-m needs a value\n" },
	{ "x --size", "--size needs a value\n" },
	{ "x -gifile", "kmem x has no -i\nUse report." },
	{ "x --input=file", "kmem x has no --input\nUse report." },
	{ "x a b c", "unexpected argument 'c'\n" },
};

START_TEST(options_may_be_spelled_in_many_ways)
{
	g_autofree char *parsed = parse_line(lines[_i].typed, 2);

	ck_assert_str_eq(parsed, lines[_i].meaning);
}
END_TEST

START_TEST(a_command_keeps_its_own_options)
{
	g_autofree char *parsed = parse_line(commands[_i].typed, G_MAXUINT);

	ck_assert_str_eq(parsed, commands[_i].meaning);
}
END_TEST

START_TEST(a_wrong_option_is_named_as_it_was_typed)
{
	g_autofree char *message = parse_line(mistakes[_i].typed, 2);

	assert_contains(message, mistakes[_i].meaning);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("options");
	TCase *cases = tcase_create("values");

	tcase_add_loop_test(cases, a_size_may_be_spelled_in_many_ways, 0, G_N_ELEMENTS(sizes));
	tcase_add_loop_test(cases, a_time_may_be_spelled_in_many_ways, 0, G_N_ELEMENTS(times));
	tcase_add_test(cases, only_a_bare_number_counts_in_the_options_unit);
	tcase_add_loop_test(cases, nonsense_is_wrong_usage_that_names_the_option, 0,
			    G_N_ELEMENTS(nonsense));
	tcase_add_test(cases, an_absent_option_keeps_its_default);
	tcase_add_test(cases, a_choice_ignores_case_and_suggests_the_nearest);
	tcase_add_test(cases, a_sort_list_ignores_case_and_spaces_and_takes_perfs_names);
	tcase_add_loop_test(cases, options_may_be_spelled_in_many_ways, 0, G_N_ELEMENTS(lines));
	tcase_add_loop_test(cases, a_command_keeps_its_own_options, 0, G_N_ELEMENTS(commands));
	tcase_add_loop_test(cases, a_wrong_option_is_named_as_it_was_typed, 0,
			    G_N_ELEMENTS(mistakes));
	tcase_add_test(cases, a_few_milliseconds_need_their_unit);
	suite_add_tcase(suite, cases);
	return suite;
}
