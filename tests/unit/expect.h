/* SPDX-License-Identifier: MIT */
/* Assertions and random numbers that several suites use. */
#pragma once

#include "report.h"
#include "suite.h"

#define assert_contains(text, part) \
	ck_assert_msg(strstr(text, part), "'%s' is not in '%s'", part, text)

/* @expected has a line a row, with the columns that @names lists. */
#define assert_table(table, names, expected)                       \
	do {                                                       \
		g_autofree char *text_ = table_text(table, names); \
		ck_assert_str_eq(text_, expected);                 \
	} while (0)
#define assert_rows(report, names, expected) \
	assert_table(document_table((report)->document, "rows"), names, expected)
#define assert_summary(report, names, expected) \
	assert_table((report)->document->summary, names, expected "\n")

static inline bool is_complete(const Report *report)
{
	return document_figure(report->document, "complete").number;
}

static inline bool warns_of(const Report *report, const char *text)
{
	for (unsigned int i = 0; i < report->document->warnings->len; i++)
		if (strstr(report->document->warnings->pdata[i], text))
			return true;
	return false;
}

/* A looped test seeds its generator with the loop's index, which Check prints if it fails. */
static inline uint32_t below(GRand *random, uint32_t bound)
{
	return g_rand_int_range(random, 0, (gint32)bound);
}
