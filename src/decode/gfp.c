/* SPDX-License-Identifier: MIT */
#include "decode/gfp.h"

#define MAX_NESTING 64

/* Evaluates the constant expressions of a print format: casts, ~, <<, & and |. */
struct expression {
	const char *at;
	unsigned int nesting;
	bool failed;
};

static uint64_t parse_or(struct expression *expression);

static bool accept(struct expression *expression, const char *token)
{
	expression->at += strspn(expression->at, " ");
	if (expression->failed || strncmp(expression->at, token, strlen(token)) != 0)
		return false;
	expression->at += strlen(token);
	return true;
}

static bool accept_cast(struct expression *expression)
{
	struct expression ahead = *expression;

	if (!accept(&ahead, "(") || !(accept(&ahead, "gfp_t") || accept(&ahead, "unsigned long")) ||
	    !accept(&ahead, ")"))
		return false;
	*expression = ahead;
	return true;
}

static uint64_t parse_operand(struct expression *expression)
{
	uint64_t value = 0;
	char *end;

	if (++expression->nesting > MAX_NESTING) {
		expression->failed = true;
	} else if (accept_cast(expression)) {
		value = parse_operand(expression);
	} else if (accept(expression, "~")) {
		value = ~parse_operand(expression);
	} else if (accept(expression, "(")) {
		value = parse_or(expression);
		expression->failed = !accept(expression, ")");
	} else {
		expression->failed |= !g_ascii_isdigit(*expression->at);
		value = g_ascii_strtoull(expression->at, &end, 0);
		expression->at = end + strspn(end, "uUlL");
	}
	expression->nesting--;
	return value;
}

static uint64_t parse_shift(struct expression *expression)
{
	uint64_t value = parse_operand(expression);

	while (accept(expression, "<<"))
		value <<= parse_operand(expression) % 64;
	return value;
}

static uint64_t parse_and(struct expression *expression)
{
	uint64_t value = parse_shift(expression);

	while (accept(expression, "&"))
		value &= parse_shift(expression);
	return value;
}

static uint64_t parse_or(struct expression *expression)
{
	uint64_t value = parse_and(expression);

	while (accept(expression, "|"))
		value |= parse_and(expression);
	return value;
}

GPtrArray *gfp_parse_names(const char *format)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	const char *at = strstr(format, "__print_flags(REC->gfp_flags");

	/* Each flag is {expression, "NAME"}. */
	while (at && (at = strchr(at, '{'))) {
		struct expression expression = { .at = ++at };
		uint64_t mask = parse_or(&expression);
		g_autofree char *name = NULL;

		if (!mask || !accept(&expression, ",") || !accept(&expression, "\""))
			continue;
		name = g_strndup(expression.at, strcspn(expression.at, "\"{"));
		if (strstr(name, "GFP_"))
			g_ptr_array_add(notes,
					note_copy(NOTE(NOTE_GFP_FLAG, gfp_flag, mask, name)));
	}
	return notes;
}
