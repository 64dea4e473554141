/* SPDX-License-Identifier: MIT */
#include "cmd/options.h"

#include <stdio.h>

#include "model/error.h"
#include "model/nearest.h"
#include "model/units.h"

#define HELP_COLUMN 32

Options *options_new(void)
{
	Options *options = g_new0(Options, 1);

	options->entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
	return options;
}

static const GOptionEntry *entries_of(const Options *options)
{
	return &g_array_index(options->entries, GOptionEntry, 0);
}

void options_free(Options *options)
{
	if (!options)
		return;
	for (const GOptionEntry *entry = entries_of(options); entry->long_name; entry++) {
		if (entry->arg == G_OPTION_ARG_FILENAME)
			g_free(*(char **)entry->arg_data);
		else if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
			g_strfreev(*(char ***)entry->arg_data);
	}
	g_array_unref(options->entries);
	g_strfreev(options->operands);
	g_free(options);
}

void options_add(Options *options, const GOptionEntry *entries)
{
	for (; entries->long_name; entries++)
		g_array_append_vals(options->entries, entries, 1);
}

static void print_help(const Options *options, const struct usage *usage, const char *name)
{
	printf("Usage: kmem %s [OPTION]...%s%s\n%s\n\n", name, *usage->operands ? " " : "",
	       usage->operands, usage->summary);
	for (const GOptionEntry *entry = entries_of(options); entry->long_name; entry++) {
		int width;

		if (!entry->description)
			continue;
		width = entry->short_name ? printf("  -%c, ", entry->short_name) : printf("      ");
		width += printf("--%s%s%s", entry->long_name, entry->arg_description ? "=" : "",
				entry->arg_description ? entry->arg_description : "");
		printf("%*s%s\n", MAX(2, HELP_COLUMN - width), "", entry->description);
	}
}

/* @word is "-x" or "--name". */
static bool takes_value(const Options *options, const char *word)
{
	for (const GOptionEntry *entry = entries_of(options); entry->long_name; entry++)
		if (word[1] == '-' ? g_str_equal(word + 2, entry->long_name) :
				     word[1] == entry->short_name)
			return entry->arg != G_OPTION_ARG_NONE;
	return false;
}

/* Sorts the words into options and operands, and spells "-gm64M" out as "-g -m 64M" for GOption. */
static void split_words(const Options *options, const struct usage *usage, char **argv,
			GStrvBuilder *flags, GStrvBuilder *operands)
{
	for (; *argv && !g_str_equal(*argv, "--"); argv++) {
		const char *word = *argv;
		bool wants_value = false;

		if (word[0] != '-' || !word[1]) {
			if (usage->max_operands == G_MAXUINT)
				break;
			g_strv_builder_add(operands, word);
		} else if (word[1] == '-') {
			g_strv_builder_add(flags, word);
			wants_value = takes_value(options, word);
		} else {
			for (word++; *word && !wants_value; word++) {
				const char flag[] = { '-', *word, '\0' };

				g_strv_builder_add(flags, flag);
				wants_value = takes_value(options, flag);
			}
			if (*word)
				g_strv_builder_add(flags, word + (*word == '='));
			wants_value = wants_value && !*word;
		}
		if (wants_value && argv[1])
			g_strv_builder_add(flags, *++argv);
	}
	for (argv += *argv && g_str_equal(*argv, "--"); *argv; argv++)
		g_strv_builder_add(operands, *argv);
}

bool options_parse(Options *options, const struct usage *usage, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GStrvBuilder) flag_words = g_strv_builder_new();
	g_autoptr(GStrvBuilder) operand_words = g_strv_builder_new();
	g_autoptr(GError) refusal = NULL;
	g_auto(GStrv) flags = NULL;
	gboolean help = FALSE;
	unsigned int count;

	options_add(options, (GOptionEntry[]){ OPTION_FLAG("help", 'h', &help, "show this help"),
					       { NULL } });
	g_strv_builder_add(flag_words, argv[0]);
	split_words(options, usage, argv + 1, flag_words, operand_words);
	flags = g_strv_builder_end(flag_words);
	options->operands = g_strv_builder_end(operand_words);
	count = g_strv_length(options->operands);

	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_add_main_entries(context, entries_of(options), NULL);
	if (!g_option_context_parse_strv(context, &flags, &refusal))
		return fail_usage(error, "%s\n`kmem %s --help` lists the options.",
				  refusal->message, argv[0]);
	if (help) {
		print_help(options, usage, argv[0]);
		return false;
	}
	if (count < usage->min_operands)
		return fail_usage(error, "an argument is missing\nUsage: kmem %s [OPTION]... %s",
				  argv[0], usage->operands);
	if (count > usage->max_operands)
		return fail_usage(error,
				  "unexpected argument '%s'\n`kmem %s --help` shows the usage.",
				  options->operands[usage->max_operands], argv[0]);
	return true;
}

struct suffix {
	const char *spellings;
	uint64_t factor;
};

/* A plain decimal number, and then one of @suffixes, in any case. */
static bool parse_scaled(const char *text, const struct suffix *suffixes, uint64_t *result)
{
	g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
	size_t digits = strspn(lower, "0123456789.");
	g_autofree char *number = g_strndup(lower, digits);
	g_autofree char *suffix = g_strdup_printf("|%s|", g_strchug(lower + digits));
	char *end;
	double value = g_ascii_strtod(number, &end);

	for (; digits && !*end && suffixes->spellings; suffixes++) {
		if (strstr(suffixes->spellings, suffix) &&
		    value * (double)suffixes->factor < 0x1p63) {
			*result = (uint64_t)(value * (double)suffixes->factor + 0.5);
			return true;
		}
	}
	return false;
}

bool parse_size(const char *option, const char *text, uint64_t *bytes, GError **error)
{
	static const struct suffix suffixes[] = {
		{ "||b|", 1 },
		{ "|k|kb|kib|", 1U << 10 },
		{ "|m|mb|mib|", 1U << 20 },
		{ "|g|gb|gib|", 1U << 30 },
		{ "|t|tb|tib|", UINT64_C(1) << 40 },
		{ NULL },
	};

	return !text || (parse_scaled(text, suffixes, bytes) && *bytes) ||
	       fail_usage(error,
			  "%s: '%s' is no size\nWrite a size above zero, like 512K, 64M or 1GiB.",
			  option, text);
}

bool parse_time(const char *option, const char *text, uint64_t unit, uint64_t *time, GError **error)
{
	const struct suffix suffixes[] = {
		{ "||", unit },		  { "|ms|", MILLISECOND },
		{ "|s|sec|", SECOND },	  { "|m|min|", 60 * SECOND },
		{ "|h|", 3600 * SECOND }, { NULL },
	};

	return !text || parse_scaled(text, suffixes, time) ||
	       fail_usage(error, "%s: '%s' is no time\nWrite it like 10, 0.5s, 250ms or 2m.",
			  option, text);
}

bool parse_period(const char *option, const char *text, uint64_t unit, uint64_t *time,
		  GError **error)
{
	return parse_time(option, text, unit, time, error) &&
	       (!text || *time ||
		fail_usage(error, "%s: the time is zero\nGive a longer one, or leave %s out.",
			   option, option));
}

bool parse_count(const char *option, const char *text, unsigned int least, unsigned int *count,
		 GError **error)
{
	g_autofree char *trimmed = text ? g_strstrip(g_strdup(text)) : NULL;
	guint64 value = *count;

	if (text && !g_ascii_string_to_unsigned(trimmed, 10, least, G_MAXINT, &value, NULL))
		return fail_usage(error,
				  "%s: '%s' is out of place\nGive a whole number from %u to %d.",
				  option, text, least, G_MAXINT);
	*count = value;
	return true;
}

bool parse_choice(const char *option, const char *text, const char *choices, unsigned int *index,
		  GError **error)
{
	g_auto(GStrv) names = g_strsplit(choices, "|", -1);
	g_autofree char *trimmed = text ? g_strstrip(g_strdup(text)) : NULL;
	struct nearest nearest = { .word = trimmed };
	g_autofree char *guess = NULL;

	if (!text)
		return true;
	for (unsigned int i = 0; names[i]; i++) {
		if (g_ascii_strcasecmp(names[i], trimmed) == 0) {
			*index = i;
			return true;
		}
		nearest_consider(&nearest, names[i]);
	}
	guess = nearest_suggestion(&nearest);
	return fail_usage(error, "%s: unknown value '%s'\n%sThe choices are %s.", option, text,
			  guess, choices);
}
