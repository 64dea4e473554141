/* SPDX-License-Identifier: MIT */
/* The parts of --user-stacks that need no kernel. */
#include <sys/mman.h>
#include <unistd.h>

#include "expect.h"
#include "go_program.h"
#include "model/user_frame.h"
#include "parser/go_table.h"
#include "parser/perf_map.h"
#include "query/user_function.h"
#include "recording.h"
#include "source/user/mappings.h"
#include "source/user/rule_book.h"
#include "source/user/tickets.h"

#define TICKET ((uint64_t)TICKET_TAG << 56 | 7)

START_TEST(go_has_its_inlined_functions_and_its_frame_size)
{
	g_autoptr(GByteArray) program = go_program_new();
	const struct segment segment = { GO_PROGRAM_ADDRESS,
					 cursor_over(program->data, program->len), true };
	g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(segment));
	g_autoptr(GoTable) table = go_table_open(g_array_append_val(segments, segment),
						 GO_PROGRAM_ADDRESS, program->len);
	struct unwind_rule rule;
	g_autoptr(GArray) lines = go_table_find(table, GO_PROGRAM_ADDRESS + 20, &rule);
	const struct source_line *places = (const struct source_line *)lines->data;

	ck_assert_uint_eq(lines->len, 2);
	ck_assert_str_eq(places[0].function, "main.inner");
	ck_assert_str_eq(places[0].file, "inner.go");
	ck_assert_uint_eq(places[0].line, 7);
	ck_assert_str_eq(places[1].function, "main.outer");
	ck_assert_uint_eq(places[1].line, 3);
	ck_assert_int_eq(rule.top, 40 + 8);
	ck_assert_ptr_null(go_table_find(table, GO_PROGRAM_ADDRESS + 32, &rule));
}
END_TEST

static void put_text(int fd, const char *text)
{
	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

START_TEST(a_perf_map_gives_its_latest_whole_line)
{
	int fd = memfd_create("map", 0);
	g_autoptr(PerfMap) map = perf_map_new(fd);

	put_text(fd, "1000 40 first\n1020 8 second one\r\n1030 8 unfini");
	ck_assert_str_eq(perf_map_find(map, 0x1020), "second one");
	ck_assert_str_eq(perf_map_find(map, 0x1030), "first");
	ck_assert_str_eq(perf_map_find(map, 0x1040), "");
	put_text(fd, "shed\n");
	ck_assert_str_eq(perf_map_find(map, 0x1030), "unfinished");
	lseek(fd, 0, SEEK_SET);
	put_text(fd, "0x0000000000001030 0x0000000000000008 void Shop.load(java.lang.String)\n");
	ck_assert_str_eq(perf_map_find(map, 0x1030), "void Shop.load(java.lang.String)");
	ck_assert_str_eq(perf_map_find(map, 0x1000), "");
	close(fd);
}
END_TEST

static uint64_t add_frame(struct catalog *catalog, const char *binary, const char *name,
			  const char *file)
{
	g_autofree char *lines = *file ? g_strdup_printf("%s\t%s\t1\n", name, file) : g_strdup("");
	g_autofree struct note *symbol =
		user_frame_define(&(struct user_place){ binary, "", 0, name, lines });

	catalog_apply(catalog, symbol);
	return symbol->symbol.address;
}

static const struct {
	const char *binary, *name, *file;
	bool is_own;
} functions[] = {
	{ "/lib/libc.so.6", "fopen", "", false },
	{ "/lib/ld-musl-x86_64.so.1", "fopen", "", false },
	{ "/lib/libcurl.so.4", "curl_easy_perform", "", true },
	{ "/app", "_IO_file_open", "", false },
	{ "/app", "open", "/usr/include/bits/fcntl2.h", false },
	{ "/app", "time.part.0", "time.c", true },
	{ "/app", "<std::fs::File as core::ops::drop::Drop>::drop", "", false },
	{ "/app", "net/http.(*Server).Serve", "/go/src/net/http/server.go", false },
	{ "/app", "os.Open", "os/file.go", false },
	{ "/app", "golang.org/x/sys/unix.Open", "syscall_linux.go", false },
	{ "/app", "go.uber.org/zap.Open", "writer.go", true },
	{ "/app", "shop/internal/os.Load", "load.go", true },
	{ GENERATED_CODE, "int sun.nio.fs.UnixNativeDispatcher.open0(long, int)", "", false },
	{ GENERATED_CODE, "void Shop.load(int, java.lang.String)", "", true },
	{ GENERATED_CODE, "JS:~openSync node:fs:570:18", "", false },
	{ GENERATED_CODE, "", "", false },
};

START_TEST(the_user_function_is_the_innermost_outside_the_runtime)
{
	struct catalog *catalog = catalog_new();
	const uint64_t frames[] = { TEXT,
				    add_frame(catalog, functions[_i].binary, functions[_i].name,
					      functions[_i].file),
				    add_frame(catalog, "/app", "main", "") };

	catalog_apply(catalog, NOTE(NOTE_STACK, stack, 1, G_N_ELEMENTS(frames), frames));
	ck_assert_str_eq(user_function_find(catalog, 1),
			 functions[_i].is_own ? functions[_i].name : "main");
	catalog_free(catalog);
}
END_TEST

START_TEST(a_stack_gets_its_copys_frames_whichever_comes_first)
{
	struct catalog *catalog = catalog_new();
	struct sink *tickets = tickets_new(&catalog->sink);
	const uint64_t stack[] = { TEXT, TICKET };
	const uint64_t rest = add_frame(catalog, "/app", "load", "");

	sink_note(tickets, NOTE(NOTE_STACK, stack, 1, 2, stack));
	ck_assert_uint_eq(catalog_stack(catalog, 1)->stack.depth, 1);
	sink_note(tickets, NOTE(NOTE_COPY_UNWOUND, stack, TICKET, 1, &rest));
	sink_note(tickets, NOTE(NOTE_STACK, stack, 2, 2, stack));
	ck_assert_str_eq(user_function_find(catalog, 1), "load");
	ck_assert_str_eq(user_function_find(catalog, 2), "load");
	tickets->free(tickets);
	catalog_free(catalog);
}
END_TEST

struct counted_rules {
	struct stack_copies copies;
	int count;
};

static void count_rule(struct stack_copies *copies, const struct rule_key *key,
		       const struct frame_rule *rule)
{
	((struct counted_rules *)copies)->count += rule ? 1 : -1;
}

START_TEST(nothing_is_left_of_binaries_that_have_come_and_gone)
{
	struct catalog *catalog = catalog_new();
	struct counted_rules rules = { { .set_rule = count_rule } };
	struct rule_book *book = rule_book_new(&rules.copies, &catalog->sink);
	g_autoptr(GHashTable) in_use = g_hash_table_new(NULL, NULL);

	for (uint32_t pid = 1; pid <= 100; pid++) {
		g_autofree struct note *symbol = user_frame_define(
			&(struct user_place){ "/app", "", pid, "", "f\tf.c\t1\n" });
		struct frame_rule rule = rule_book_define(book, &(struct code){ symbol });
		const uint64_t frame = rule.frame;

		rule_book_add(book, pid, (struct rule_key){ pid, 0x1000 }, rule);
		catalog_apply(catalog, NOTE(NOTE_STACK, stack, pid, 1, &frame));
		catalog_apply(catalog, NOTE(NOTE_STACK_UNUSED, stack_unused, pid, 0));
	}
	rule_book_withdraw(book, 1, 0x1000, 0x2000);
	rule_book_withdraw(book, 2, 0x2000, 0x3000);
	ck_assert_int_eq(rules.count, 99);
	rule_book_forget(book, UINT64_MAX);
	g_hash_table_add(in_use, KEY(5));
	catalog_forget_stacks(catalog, 1, in_use);
	ck_assert_int_eq(rules.count, 0);
	ck_assert_uint_eq(g_hash_table_size(catalog->symbols), 1);
	ck_assert_uint_eq(g_hash_table_size(catalog->source_lines), 1);
	ck_assert_str_eq(user_function_find(catalog, 5), "f");
	rule_book_free(book);
	catalog_free(catalog);
}
END_TEST

static void add_change(Mappings *mappings, uint32_t type, uint32_t pid, uint32_t parent,
		       uint64_t time)
{
	const struct record_format format = record_format_of(PERF_SAMPLE_TIME, 0, true);
	const uint64_t body[] = { (uint64_t)parent << 32 | pid, pid, time };

	mappings_add_record(mappings, &format,
			    &(struct record){ type, PERF_RECORD_MISC_COMM_EXEC,
					      cursor_over(body, sizeof(body)) },
			    &pid);
}

static const char *path_at(Mappings *mappings, uint32_t pid, uint64_t time)
{
	struct moment unknown;
	const struct mapping *mapping =
		mappings_find(mappings, (struct moment){ pid, time }, 0x1800, &unknown);

	if (mapping)
		return mapping->path;
	return unknown.pid ? "unknown" : "nothing";
}

START_TEST(a_child_has_its_parents_code_until_it_calls_exec)
{
	char *lines[] = { "1000-2000 r-xp 00003000 08:01 77      /bin/my shell (deleted)", NULL };
	g_autoptr(Mappings) mappings = mappings_new();

	add_change(mappings, PERF_RECORD_COMM, 2, 2, 30);
	add_change(mappings, PERF_RECORD_FORK, 2, 1, 20);
	ck_assert_str_eq(path_at(mappings, 2, 25), "unknown");
	ck_assert(!mappings_add_listing(mappings, (struct moment){ 2, 25 }, lines));
	ck_assert(mappings_add_listing(mappings, (struct moment){ 1, 20 }, lines));
	ck_assert_str_eq(path_at(mappings, 2, 25), "/bin/my shell");
	ck_assert_str_eq(path_at(mappings, 2, 35), "nothing");
	add_change(mappings, PERF_RECORD_EXIT, 2, 1, 40);
	mappings_forget(mappings, 50, 0);
	ck_assert_str_eq(path_at(mappings, 2, 25), "unknown");
	ck_assert_str_eq(path_at(mappings, 1, 25), "/bin/my shell");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("user_stacks");
	TCase *cases = tcase_create("all");

	tcase_add_test(cases, go_has_its_inlined_functions_and_its_frame_size);
	tcase_add_test(cases, a_perf_map_gives_its_latest_whole_line);
	tcase_add_loop_test(cases, the_user_function_is_the_innermost_outside_the_runtime, 0,
			    G_N_ELEMENTS(functions));
	tcase_add_test(cases, a_stack_gets_its_copys_frames_whichever_comes_first);
	tcase_add_test(cases, nothing_is_left_of_binaries_that_have_come_and_gone);
	tcase_add_test(cases, a_child_has_its_parents_code_until_it_calls_exec);
	suite_add_tcase(suite, cases);
	return suite;
}
