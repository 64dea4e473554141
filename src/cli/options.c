/* SPDX-License-Identifier: MIT */
#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/text.h"
#include "base/units.h"

#define HELP_COLUMN 32
/* getopt_long() returns this for an operand, when its letters begin with '-'. */
#define OPERAND 1

Options *options_new(void)
{
	Options *options = g_new0(Options, 1);

	options->entries = g_array_new(TRUE, TRUE, sizeof(struct option_entry));
	return options;
}

static const struct option_entry *entries_of(const Options *options)
{
	return &g_array_index(options->entries, struct option_entry, 0);
}

void options_free(Options *options)
{
	if (!options)
		return;
	for (const struct option_entry *entry = entries_of(options); entry->name; entry++) {
		if (entry->kind == OPTION_IS_TEXT)
			g_free(*(char **)entry->place);
		else if (entry->kind == OPTION_IS_LIST)
			g_strfreev(*(char ***)entry->place);
	}
	g_array_unref(options->entries);
	g_strfreev(options->operands);
	g_free(options);
}

void options_add(Options *options, const struct option_entry *entries)
{
	for (; entries->name; entries++)
		g_array_append_vals(options->entries, entries, 1);
}

static void print_help(const Options *options, const struct usage *usage, const char *name)
{
	printf("Usage: kmem %s [OPTION]...%s%s\n%s\n\n", name, *usage->operands ? " " : "",
	       usage->operands, usage->summary);
	for (const struct option_entry *entry = entries_of(options); entry->name; entry++) {
		int width;

		if (!entry->help || entry->kind == OPTION_IS_REFUSED)
			continue;
		width = entry->letter ? printf("  -%c, ", entry->letter) : printf("      ");
		width += printf("--%s%s%s", entry->name, entry->value_name ? "=" : "",
				entry->value_name ? entry->value_name : "");
		printf("%*s%s\n", MAX(2, HELP_COLUMN - width), "", entry->help);
	}
}

static bool takes_value(const struct option_entry *entry)
{
	return entry->kind == OPTION_IS_TEXT || entry->kind == OPTION_IS_LIST;
}

static char *getopt_letters(const Options *options)
{
	/* '-' keeps the operands in their places, and ':' silences getopt's own messages. */
	GString *letters = g_string_new("-:");

	for (const struct option_entry *entry = entries_of(options); entry->name; entry++)
		if (entry->letter)
			g_string_append_printf(letters, "%c%s", entry->letter,
					       takes_value(entry) ? ":" : "");
	return g_string_free(letters, FALSE);
}

/* A flag accepts "=VALUE", and ignores it. */
static struct option *getopt_names(const Options *options)
{
	struct option *names = g_new0(struct option, options->entries->len + 1);
	const struct option_entry *entries = entries_of(options);

	for (unsigned int i = 0; entries[i].name; i++)
		names[i] = (struct option){ entries[i].name, takes_value(&entries[i]) ?
								     required_argument :
								     optional_argument };
	return names;
}

/*
 * @spelling is "-x" or "--name". getopt_long() also accepts abbreviations, but this does not: a
 * script that used one would break when a later option begins in the same way.
 */
static const struct option_entry *find_entry(const Options *options, const char *spelling)
{
	for (const struct option_entry *entry = entries_of(options); entry->name; entry++)
		if (spelling[1] == '-' ? g_str_equal(spelling + 2, entry->name) :
					 spelling[1] == entry->letter)
			return entry;
	return NULL;
}

static bool fail_unknown(const Options *options, const char *subcommand, const char *spelling,
			 GError **error)
{
	struct nearest nearest = { .word = spelling };
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *guess = NULL;

	for (const struct option_entry *entry = entries_of(options); entry->name; entry++) {
		if (spelling[1] != '-' || entry->kind == OPTION_IS_REFUSED)
			continue;
		g_ptr_array_add(names, g_strconcat("--", entry->name, NULL));
		nearest_consider(&nearest, names->pdata[names->len - 1]);
	}
	guess = nearest_suggestion(&nearest);
	return fail_usage(error, "unknown option %s\n%s`kmem %s --help` lists the options.",
			  spelling, guess, subcommand);
}

void options_append(char ***list, const char *word)
{
	unsigned int length = *list ? g_strv_length(*list) : 0;

	*list = g_renew(char *, *list, length + 2);
	(*list)[length] = g_strdup(word);
	(*list)[length + 1] = NULL;
}

/* Stores the option that getopt_long() found in @word, and for which it returned @code. */
static bool take_option(const Options *options, const char *subcommand, const char *word, int code,
			GError **error)
{
	bool is_long = word[1] == '-';
	g_autofree char *spelling =
		is_long ? g_strndup(word, strcspn(word, "=")) :
			  g_strdup_printf("-%c", code == '?' || code == ':' ? optopt : code);
	const struct option_entry *entry = find_entry(options, spelling);
	const char *value = optarg;

	if (!entry)
		return fail_unknown(options, subcommand, spelling, error);
	if (entry->kind == OPTION_IS_REFUSED)
		return fail_usage(error, "kmem %s has no %s\n%s", subcommand, spelling,
				  entry->help);
	if (entry->kind == OPTION_IS_FLAG) {
		*(gboolean *)entry->place = TRUE;
		return true;
	}
	if (!value)
		return fail_usage(error, "%s needs a value\n`kmem %s --help` lists the options.",
				  spelling, subcommand);
	/* -m=64M means -m 64M. A value in a word of its own keeps its '='. */
	if (!is_long && *value == '=' && value == strchr(word, '='))
		value++;
	if (entry->kind == OPTION_IS_LIST) {
		options_append(entry->place, value);
	} else {
		g_free(*(char **)entry->place);
		*(char **)entry->place = g_strdup(value);
	}
	return true;
}

static bool take_words(Options *options, const struct usage *usage, char **argv, GError **error)
{
	g_autofree char *letters = getopt_letters(options);
	g_autofree struct option *names = getopt_names(options);
	int argc = (int)g_strv_length(argv);
	int code;

	options->operands = g_new0(char *, 1);
	/* This makes getopt_long() start afresh. */
	optind = 0;
	for (const char *word = argv[1];
	     (code = getopt_long(argc, argv, letters, names, NULL)) != -1; word = argv[optind]) {
		if (code != OPERAND) {
			if (!take_option(options, argv[0], word, code, error))
				return false;
			continue;
		}
		options_append(&options->operands, word);
		if (usage->max_operands == G_MAXUINT)
			break;
	}
	for (int i = optind; i < argc; i++)
		options_append(&options->operands, argv[i]);
	return true;
}

bool options_parse(Options *options, const struct usage *usage, char **argv, GError **error)
{
	gboolean help = FALSE;
	unsigned int count;

	options_add(options, (struct option_entry[]){
				     OPTION_FLAG("help", 'h', &help, "show this help"), { NULL } });
	if (!take_words(options, usage, argv, error))
		return false;
	count = g_strv_length(options->operands);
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

#define SHORTEST_BARE_PERIOD (100 * MILLISECOND)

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
		{ "|k|kb|ki|kib|", 1U << 10 },
		{ "|m|mb|mi|mib|", 1U << 20 },
		{ "|g|gb|gi|gib|", 1U << 30 },
		{ "|t|tb|ti|tib|", UINT64_C(1) << 40 },
		{ NULL },
	};

	return !text || (parse_scaled(text, suffixes, bytes) && *bytes) ||
	       fail_usage(error,
			  "%s: '%s' is no size\nWrite a size above zero, like 512K, 64M or 1GiB.",
			  option, text);
}

/* Several parts, as in 1h30m, add up. Each of them then needs its unit. */
static bool parse_parts(const char *text, uint64_t unit, uint64_t *time)
{
	const struct suffix suffixes[] = {
		{ "||", unit },
		{ "|ms|", MILLISECOND },
		{ "|s|sec|", SECOND },
		{ "|m|min|", 60 * SECOND },
		{ "|h|", 3600 * SECOND },
		{ "|d|day|days|", 86400 * SECOND },
		{ NULL },
	};
	g_autofree char *lines = text_replace(text, "(?<=[a-zA-Z]) *(?=\\d)", "\n");
	g_auto(GStrv) parts = g_strsplit(lines, "\n", -1);
	const struct suffix *allowed = g_strv_length(parts) > 1 ? suffixes + 1 : suffixes;
	uint64_t sum = 0, part;

	for (char **each = parts; *each; each++) {
		if (!parse_scaled(*each, allowed, &part) || (sum += part) > INT64_MAX)
			return false;
	}
	*time = sum;
	return *parts;
}

bool parse_time(const char *option, const char *text, uint64_t unit, uint64_t *time, GError **error)
{
	return !text || parse_parts(text, unit, time) ||
	       fail_usage(error,
			  "%s: '%s' is no time\nWrite it like 10, 0.5s, 250ms, 2m, 1h30m or 1d.",
			  option, text);
}

bool parse_period(const char *option, const char *text, uint64_t unit, uint64_t *time,
		  GError **error)
{
	uint64_t in_seconds;

	if (!text || !parse_time(option, text, unit, time, error))
		return !text;
	if (!*time)
		return fail_usage(error,
				  "%s: the time is zero\nGive a longer one, or leave %s out.",
				  option, option);
	/* Only a bare number depends on the unit. */
	if (*time < SHORTEST_BARE_PERIOD && parse_parts(text, SECOND, &in_seconds) &&
	    in_seconds != *time)
		return fail_usage(
			error,
			"%s: a bare number is milliseconds here, and so few are likely a mistake\n"
			"Write %gs for seconds, or %gms.",
			option, (double)in_seconds / SECOND, (double)in_seconds / SECOND);
	return true;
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
