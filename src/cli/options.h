/* SPDX-License-Identifier: MIT */
/* Parses a subcommand's options, and values as people type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum option_kind {
	OPTION_IS_FLAG,	   /* sets a gboolean */
	OPTION_IS_TEXT,	   /* sets a char *, and the last one given wins */
	OPTION_IS_LIST,	   /* appends to a char ** */
	OPTION_IS_REFUSED, /* is wrong usage, with advice of its own */
};

/* One table of these feeds both the parser and the help. */
struct option_entry {
	const char *name;
	char letter; /* or 0 */
	enum option_kind kind;
	void *place;
	const char *help; /* NULL hides it. For a refused option, this is the advice. */
	const char *value_name;
};

#define OPTION_FLAG(name, letter, place, help)                  \
	{                                                       \
		name, letter, OPTION_IS_FLAG, place, help, NULL \
	}
#define OPTION_TEXT(name, letter, place, what, help)            \
	{                                                       \
		name, letter, OPTION_IS_TEXT, place, help, what \
	}
#define OPTION_LIST(name, letter, place, what, help)            \
	{                                                       \
		name, letter, OPTION_IS_LIST, place, help, what \
	}
/* For an option that people expect, from perf for example. The help does not list it. */
#define OPTION_REFUSED(name, letter, advice)                        \
	{                                                           \
		name, letter, OPTION_IS_REFUSED, NULL, advice, NULL \
	}

#define OPTION_FILTER(place) \
	OPTION_LIST("filter", 0, place, "KEY=GLOB", "only what matches, or with != what does not")

struct usage {
	const char *operands; /* as the help shows them */
	const char *summary;
	unsigned int min_operands;
	unsigned int max_operands; /* G_MAXUINT is a command, whose options are its own */
};

typedef struct options {
	GArray *entries; /* of struct option_entry */
	char **operands;
} Options;

Options *options_new(void);
/* Also frees the values that parsing stored, so those must outlive it. */
void options_free(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_free)

/* @entries ends with an empty one. */
void options_add(Options *options, const struct option_entry *entries);

/* False without an error if the help was asked for, and has been printed. */
bool options_parse(Options *options, const struct usage *usage, char **argv, GError **error);

/* Adds a copy of @word to the value of an OPTION_LIST, which may still be NULL. */
void options_append(char ***list, const char *word);

/* Each leaves its result alone if @text is NULL. @option is for messages. */
bool parse_size(const char *option, const char *text, uint64_t *bytes, GError **error);
/* A bare number counts in @unit nanoseconds. */
bool parse_time(const char *option, const char *text, uint64_t unit, uint64_t *time,
		GError **error);
/* The same, for a time that cannot be 0, or a bare number under 100 milliseconds. */
bool parse_period(const char *option, const char *text, uint64_t unit, uint64_t *time,
		  GError **error);
bool parse_count(const char *option, const char *text, unsigned int least, unsigned int *count,
		 GError **error);
/* @choices has '|' between them. */
bool parse_choice(const char *option, const char *text, const char *choices, unsigned int *index,
		  GError **error);

/* Every subcommand that reads this machine takes this. */
#define OPTION_ROOTFS(place)                   \
	OPTION_TEXT("rootfs", 0, place, "DIR", \
		    "where the host's / is mounted (default: /host or /)")
