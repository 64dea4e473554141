/* SPDX-License-Identifier: MIT */
#include "expect.h"
#include "model/symbols.h"

/* Out of order, as modules are. */
static const char kallsyms[] = "ffffffffc0001000 t probe\t[veth]\n"
			       "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000100 T memcpy\n"
			       "ffffffff81000100 T __memcpy\n"
			       "ffffffff81000200 W weak\n"
			       "ffffffff81000300 T _etext\n"
			       "ffffffff81000400 D jiffies\n";

static const char *name_at(const Symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = symbols_find(symbols, address);

	return symbol ? symbol->name : NULL;
}

START_TEST(an_address_finds_its_function_however_the_file_is_spaced)
{
	static const char *const spellings[][3] = {
		{ "", "\n", "\n" },
		{ "", "\n", "\r\n" },
		{ "\n \n", "\n", " \n\n" },
		{ "\xef\xbb\xbf", "\n", "\r\n" },
		{ "$ cat /proc/kallsyms\n", " ", " \t " },
		{ "", "ffffffff", "FFFFFFFF" },
	};
	GString *text = g_string_new(kallsyms);
	g_autoptr(Symbols) symbols = NULL;

	g_string_replace(text, spellings[_i][1], spellings[_i][2], 0);
	symbols =
		symbols_parse(g_string_free(g_string_prepend(text, spellings[_i][0]), FALSE), NULL);
	ck_assert_pstr_eq(name_at(symbols, 0xffffffff810000ff), "_text");
	ck_assert_pstr_eq(name_at(symbols, 0xffffffff81000100), "memcpy");
	ck_assert_pstr_eq(name_at(symbols, 0xffffffff810002ff), "weak");
	ck_assert_pstr_eq(name_at(symbols, 0xffffffffc0001010), "probe");
	ck_assert_str_eq(symbols_find(symbols, 0xffffffffc0001010)->module, "veth");
	ck_assert_str_eq(symbols_find(symbols, 0xffffffff81000100)->module, "");
}
END_TEST

START_TEST(an_address_outside_every_function_has_no_name)
{
	static const uint64_t addresses[] = { 0,
					      0xffffffff80ffffff,
					      0xffffffff81000300,
					      0xffffffff81000408,
					      0xffffffffc8000000,
					      UINT64_MAX };
	g_autoptr(Symbols) symbols = symbols_parse(g_strdup(kallsyms), NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
		ck_assert_pstr_eq(name_at(symbols, addresses[i]), NULL);
}
END_TEST

START_TEST(relocation_moves_the_kernel_and_drops_the_modules)
{
	const uint64_t offset = _i ? 0x200000 : -0x200000;
	g_autoptr(Symbols) symbols = symbols_parse(g_strdup(kallsyms), NULL);

	symbols_relocate(symbols, offset);
	ck_assert_uint_eq(symbols_address_of(symbols, "_text"), 0xffffffff81000000 + offset);
	ck_assert_pstr_eq(name_at(symbols, 0xffffffff81000110 + offset), "memcpy");
	ck_assert_pstr_eq(name_at(symbols, 0xffffffffc0001010), NULL);
	ck_assert_pstr_eq(name_at(symbols, 0xffffffffc0001010 + offset), NULL);
}
END_TEST

START_TEST(a_file_without_addresses_is_refused_with_the_cause)
{
	static const char *const files[][2] = {
		{ "0000000000000000 T _text\n0000000000000000 t probe\t[veth]\n", "kptr_restrict" },
		{ "", "no functions" },
		{ "\177ELF\2\1\1", "no functions" },
		{ "ffffffff81000400 D jiffies\n", "no functions" },
	};
	g_autoptr(GError) error = NULL;

	ck_assert_ptr_null(symbols_parse(g_strdup(files[_i][0]), &error));
	assert_contains(error->message, files[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("symbols");
	TCase *cases = tcase_create("kallsyms");

	tcase_add_loop_test(cases, an_address_finds_its_function_however_the_file_is_spaced, 0, 6);
	tcase_add_test(cases, an_address_outside_every_function_has_no_name);
	tcase_add_loop_test(cases, relocation_moves_the_kernel_and_drops_the_modules, 0, 2);
	tcase_add_loop_test(cases, a_file_without_addresses_is_refused_with_the_cause, 0, 4);
	suite_add_tcase(suite, cases);
	return suite;
}
