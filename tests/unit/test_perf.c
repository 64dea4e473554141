/* SPDX-License-Identifier: MIT */
#include "expect.h"
#include "files.h"
#include "memory_sink.h"
#include "perf_data.h"
#include "source/perf/records.h"
#include "source/perfdata/cmdline.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define NOISE UINT64_C(0xeeeeeeeeeeeeeeee)

/* The parts of a sample, in the order of perf_event_open(2). */
static const struct part {
	uint64_t flag;
	unsigned int count;
	uint64_t words[6];
} parts[] = {
	{ PERF_SAMPLE_IDENTIFIER, 1, { NOISE } },
	{ PERF_SAMPLE_IP, 1, { NOISE } },
	{ PERF_SAMPLE_TID, 1, { PAIR(10, 11) } },
	{ PERF_SAMPLE_TIME, 1, { 12 } },
	{ PERF_SAMPLE_ADDR, 1, { NOISE } },
	{ PERF_SAMPLE_ID, 1, { NOISE } },
	{ PERF_SAMPLE_STREAM_ID, 1, { NOISE } },
	{ PERF_SAMPLE_CPU, 1, { PAIR(13, 0) } },
	{ PERF_SAMPLE_PERIOD, 1, { NOISE } },
	/* A group of two, with the time enabled and ids. */
	{ PERF_SAMPLE_READ, 6, { 2, NOISE, NOISE, NOISE, NOISE, NOISE } },
	{ PERF_SAMPLE_CALLCHAIN, 3, { 2, 14, 15 } },
	{ PERF_SAMPLE_RAW, 2, { PAIR(12, 16), NOISE } },
	{ PERF_SAMPLE_STACK_USER, 3, { 8, NOISE, 8 } },
	{ PERF_SAMPLE_WEIGHT, 1, { NOISE } },
	{ PERF_SAMPLE_PHYS_ADDR, 1, { NOISE } },
	{ PERF_SAMPLE_CGROUP, 1, { 17 } },
	{ PERF_SAMPLE_DATA_PAGE_SIZE, 1, { NOISE } },
	{ PERF_SAMPLE_CODE_PAGE_SIZE, 1, { NOISE } },
};

/* A sample with the parts whose bits are set in @chosen. Returns its size. */
static size_t build_sample(uint32_t chosen, struct record_format *format, uint64_t words[64])
{
	uint64_t type = 0;
	size_t count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (!(chosen & 1U << i))
			continue;
		type |= parts[i].flag;
		for (size_t j = 0; j < parts[i].count; j++)
			words[count++] = htole64(parts[i].words[j]);
	}
	*format = record_format_of(
		type, PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED, false);
	return count * sizeof(*words);
}

static bool parse_sample(const struct record_format *format, const void *bytes, size_t size,
			 struct sample *sample)
{
	const struct cursor body = cursor_over(bytes, size);

	return record_parse_sample(format, &body, sample);
}

START_TEST(a_sample_is_parsed_with_any_choice_of_parts)
{
	for (uint32_t chosen = 0; chosen < 1U << G_N_ELEMENTS(parts); chosen++) {
		struct record_format format;
		struct sample sample;
		uint64_t words[64];
		size_t size = build_sample(chosen, &format, words);

#define IF_HAS(part, value) (format.sample_type & PERF_SAMPLE_##part ? (value) : 0)
		if (!parse_sample(&format, words, size, &sample) || sample.pid != IF_HAS(TID, 10) ||
		    sample.tid != IF_HAS(TID, 11) || sample.time != IF_HAS(TIME, 12) ||
		    sample.cpu != IF_HAS(CPU, 13) ||
		    cursor_left(&sample.callchain) != IF_HAS(CALLCHAIN, 16) ||
		    cursor_u64(&sample.callchain) != IF_HAS(CALLCHAIN, 14) ||
		    cursor_left(&sample.raw) != IF_HAS(RAW, 12) ||
		    cursor_u32(&sample.raw) != IF_HAS(RAW, 16) ||
		    sample.cgroup != IF_HAS(CGROUP, 17))
			ck_abort_msg("the sample type %#lx is parsed wrongly", format.sample_type);
	}
}
END_TEST

START_TEST(a_sample_that_is_too_short_is_malformed)
{
	struct record_format format;
	struct sample sample;
	uint64_t words[64];
	size_t whole = build_sample(0xfff, &format, words);

	for (size_t size = 0; size < whole; size++)
		ck_assert(!parse_sample(&format, words, size, &sample));
	/* Eight times this many frames is 0 in 64 bits. */
	format = record_format_of(PERF_SAMPLE_CALLCHAIN, 0, false);
	words[0] = htole64(UINT64_C(1) << 61);
	ck_assert(!parse_sample(&format, words, whole, &sample));
}
END_TEST

START_TEST(a_record_must_hold_its_header_and_fit_its_stream)
{
	for (uint16_t size = 0; size < 24; size++) {
		struct perf_event_header headers[2] = { { PERF_RECORD_SAMPLE, 0, size } };
		struct cursor stream = cursor_over(headers, sizeof(headers));
		bool fits = size >= 8 && size <= 16;
		struct record record;

		ck_assert_int_eq(record_next(&stream, &record), fits);
		ck_assert_uint_eq(cursor_left(&stream), fits ? 16 - size : 16);
	}
}
END_TEST

START_TEST(a_fork_names_the_thread_that_forked_and_its_time)
{
	const struct record_format format =
		record_format_of(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_CPU | PERF_SAMPLE_RAW | PERF_SAMPLE_IDENTIFIER,
				 0, true);
	const uint64_t words[] = { PAIR(20, 10), PAIR(21, 11), 500, PAIR(10, 11), 500, 3, NOISE };
	const struct record record = { PERF_RECORD_FORK, 0, cursor_over(words, sizeof(words)) };
	g_autoptr(MemorySink) got = memory_sink_new();
	const struct note *note;

	ck_assert(record_to_note(&format, &record, &got->sink));
	ck_assert_uint_eq(got->notes->len, 1);
	note = got->notes->pdata[0];
	ck_assert_int_eq(note->type, NOTE_FORK);
	ck_assert_uint_eq(note->task.time, 500);
	ck_assert_uint_eq(note->task.pid, 20);
	ck_assert_uint_eq(note->task.tid, 21);
	ck_assert_uint_eq(note->task.parent_tid, 11);
}
END_TEST

START_TEST(files_pipes_and_compressed_files_give_the_same_report)
{
	static const char names[] =
		"cgroup,comm,utsns,cache,gfp,stack,allocs,bytes_req,live_bytes,pingpong";
	g_autoptr(GByteArray) file = perf_data_sample(_i);
	g_autoptr(Report) report = report_new(file->data, file->len, names, NULL);

	ck_assert_ptr_nonnull(report);
	assert_summary(report, "kernel,records,lost,complete,charged_bytes",
		       "6.18.0-test 6 5 0 144");
	assert_rows(
		report, names,
		"/web worker 12 kmalloc-64 GFP_KERNEL|__GFP_ACCOUNT 0xffffffff81000110;0xffffffff81000010 3 144 128 1\n"
		"/web worker 12 dentry GFP_KERNEL|__GFP_ACCOUNT 0xffffffff81000110;0xffffffff81000010 1 192 0 0\n");
}
END_TEST

/* These cuts all fall inside a record, because records are whole words. */
START_TEST(a_cut_perf_data_is_refused_or_says_so)
{
	g_autoptr(GByteArray) file = perf_data_sample(_i);

	for (unsigned int size = 1; size < file->len; size += 6) {
		g_autoptr(GError) error = NULL;
		g_autoptr(Report) report = report_new(file->data, size, "cgroup", &error);

		ck_assert_msg(report ? warns_of(report, "cut short") : error != NULL, "a cut at %u",
			      size);
	}
}
END_TEST

START_TEST(a_big_endian_or_sampled_file_is_refused_with_the_cause)
{
	/* In a pipe: the header, the first attribute's record header, its type and its config. */
	const size_t period = 16 + 8 + 8 + 8;
	g_autoptr(GByteArray) file = perf_data_sample(PERF_MODE_PIPE);
	g_autoptr(GError) error = NULL;

	if (_i)
		file->data[period] = 100;
	else
		*(uint64_t *)file->data = GUINT64_SWAP_LE_BE(*(uint64_t *)file->data);
	ck_assert_ptr_null(report_new(file->data, file->len, "cgroup", &error));
	assert_contains(error->message, _i ? "sampled" : "big-endian");
}
END_TEST

static const struct {
	const char *words;
	const char *warning; /* NULL if the options leave nothing out */
	bool has_command;
} cmdlines[] = {
	{ "perf kmem --slab record -g", NULL, false },
	{ "perf record -a -o - --", NULL, false },
	{ "perf record -a --all-cgroups --switch-events --max-size 1G -D 10 sleep 1", NULL, true },
	{ "perf record -a grep -G --filter", NULL, true },
	{ "perf record -a -- --filter", NULL, true },
	{ "perf record -o -G -oGnu -z -Iax --off-cpu du -u", NULL, true },
	{ "perf record -m 8 --call-graph fp --event=a:b -aG web", "-G", false },
	{ "perf kmem record --cgroup=web true", "-G", true },
	{ "perf record -e a:b --filt size>8", "--filter", false },
	{ "perf record -e a:b --exclude-perf true", "--exclude-perf", true },
	{ "perf record -uroot", "-u", false },
	{ "perf record -D 10-20,30-40", "-D", false },
	{ "perf record -D -1 --control fifo:a", "--control", false },
	{ "perf record --switch-output true", "--switch-output", true },
	{ "perf record --switch-output-event a:b", "--switch-output", false },
};

START_TEST(options_are_told_from_their_values_and_from_the_command)
{
	g_auto(GStrv) words = g_strsplit(cmdlines[_i].words, " ", 0);
	g_autoptr(GByteArray) section = g_byte_array_new();
	g_autoptr(MemorySink) got = memory_sink_new();
	struct perf_cmdline cmdline = { 0 };

	put_integer(section, g_strv_length(words), 4);
	for (char **word = words; *word; word++) {
		put_integer(section, strlen(*word) + 1, 4);
		g_byte_array_append(section, (const uint8_t *)*word, strlen(*word) + 1);
	}
	ck_assert(cmdline_parse(cursor_over(section->data, section->len), &cmdline));
	ck_assert_int_eq(cmdline.has_command, cmdlines[_i].has_command);
	cmdline_warn(&cmdline, &got->sink);
	ck_assert_uint_eq(got->notes->len, cmdlines[_i].warning != NULL);
	if (cmdlines[_i].warning)
		assert_contains(((struct note *)got->notes->pdata[0])->warning.text,
				cmdlines[_i].warning);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("perf");
	TCase *cases = tcase_create("records");

	tcase_add_test(cases, a_sample_is_parsed_with_any_choice_of_parts);
	tcase_add_test(cases, a_sample_that_is_too_short_is_malformed);
	tcase_add_test(cases, a_record_must_hold_its_header_and_fit_its_stream);
	tcase_add_test(cases, a_fork_names_the_thread_that_forked_and_its_time);
	tcase_add_loop_test(cases, files_pipes_and_compressed_files_give_the_same_report, 0,
			    N_PERF_MODES);
	tcase_add_loop_test(cases, a_cut_perf_data_is_refused_or_says_so, 0, N_PERF_MODES);
	tcase_add_loop_test(cases, a_big_endian_or_sampled_file_is_refused_with_the_cause, 0, 2);
	tcase_add_loop_test(cases, options_are_told_from_their_values_and_from_the_command, 0,
			    G_N_ELEMENTS(cmdlines));
	suite_add_tcase(suite, cases);
	return suite;
}
