/* SPDX-License-Identifier: MIT */
#include "source/perfdata/cmdline.h"

#define PIECE                                                                             \
	"this is one piece from perf's --switch-output, so objects that were freed in a " \
	"later piece count as live\nRecord into one file, with perf -z or with kmem record."

enum value {
	VALUE_NONE,
	VALUE_ATTACHED, /* optional, and never a word of its own */
	VALUE_REQUIRED,
};

/*
 * The options of `perf record` that leave events out, and those that take a value, which must not
 * be mistaken for the start of the command. A name comes before the longer ones that begin with it.
 */
static const struct option {
	const char *name;
	char letter;
	enum value value;
	const char *warning;
	const char *only_with; /* The warning applies only if the value contains this. */
} options[] = {
	{ "filter", 0, VALUE_REQUIRED,
	  "perf's --filter left events out, so allocations or their frees are missing\n"
	  "Record without it, and use kmem report --filter." },
	{ "exclude-perf", 0, VALUE_NONE,
	  "perf's --exclude-perf left out every event while perf ran, frees by RCU among them\n"
	  "Record without it, and use kmem report --filter." },
	{ "cgroup", 'G', VALUE_REQUIRED,
	  "perf's -G followed some cgroups only, so frees by others and by RCU are missing\n"
	  "Record with --all-cgroups in its place, and use kmem report --filter." },
	{ "uid", 'u', VALUE_REQUIRED,
	  "perf's -u followed one user only, so frees by others and by RCU are missing\n"
	  "Record with -a in its place." },
	{ "delay", 'D', VALUE_REQUIRED,
	  "perf paused between the ranges of -D, so the frees in the pauses are missing\n"
	  "Record one range, and use kmem report --time.",
	  "," },
	{ "control", 0, VALUE_REQUIRED,
	  "perf's --control may have paused it, and the frees in a pause are missing\n"
	  "Record without it, and use kmem report --time." },
	{ "switch-output", 0, VALUE_ATTACHED, PIECE },
	{ "switch-output-event", 0, VALUE_REQUIRED, PIECE },
	{ "compression-level", 'z', VALUE_ATTACHED },
	{ "intr-regs", 'I', VALUE_ATTACHED },
	{ "snapshot", 'S', VALUE_ATTACHED },
	{ "off-cpu", 0, VALUE_NONE },
	{ "off-cpu-thresh", 0, VALUE_REQUIRED },
	{ "affinity", 0, VALUE_REQUIRED },
	{ "branch-filter", 'j', VALUE_REQUIRED },
	{ "call-graph", 0, VALUE_REQUIRED },
	{ "clang-opt", 0, VALUE_REQUIRED },
	{ "clang-path", 0, VALUE_REQUIRED },
	{ "clockid", 'k', VALUE_REQUIRED },
	{ "count", 'c', VALUE_REQUIRED },
	{ "cpu", 'C', VALUE_REQUIRED },
	{ "event", 'e', VALUE_REQUIRED },
	{ "freq", 'F', VALUE_REQUIRED },
	{ "max-size", 0, VALUE_REQUIRED },
	{ "mmap-flush", 0, VALUE_REQUIRED },
	{ "mmap-pages", 'm', VALUE_REQUIRED },
	{ "num-thread-synthesize", 0, VALUE_REQUIRED },
	{ "output", 'o', VALUE_REQUIRED },
	{ "pid", 'p', VALUE_REQUIRED },
	{ "proc-map-timeout", 0, VALUE_REQUIRED },
	{ "realtime", 'r', VALUE_REQUIRED },
	{ "setup-filter", 0, VALUE_REQUIRED },
	{ "switch-max-files", 0, VALUE_REQUIRED },
	{ "synth", 0, VALUE_REQUIRED },
	{ "tid", 't', VALUE_REQUIRED },
	{ "vmlinux", 0, VALUE_REQUIRED },
};

G_STATIC_ASSERT(G_N_ELEMENTS(options) <= 64);

/* "NAME" or "NAME=VALUE". perf accepts any unambiguous start of a name. */
static const struct option *find_long(const char *word, const char **value)
{
	size_t length = strcspn(word, "=");

	*value = word[length] ? word + length + 1 : NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
		if (strncmp(options[i].name, word, length) == 0)
			return &options[i];
	return NULL;
}

/* In a group of letters, the first one that takes a value has the rest of the word for it. */
static const struct option *find_short(const char *letters, const char **value)
{
	for (; *letters; letters++) {
		*value = letters[1] ? letters + 1 : NULL;
		for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
			if (options[i].letter == *letters)
				return &options[i];
	}
	return NULL;
}

/* NULL after the last word. */
static const char *next_word(struct cursor *data)
{
	struct cursor word;
	const char *text;

	if (!cursor_left(data))
		return NULL;
	word = cursor_slice(data, cursor_u32(data));
	text = cursor_string(&word);
	return word.failed ? NULL : text;
}

bool cmdline_parse(struct cursor data, struct perf_cmdline *cmdline)
{
	const char *word;

	cursor_u32(&data); /* the number of words */
	do
		word = next_word(&data);
	while (word && !g_str_equal(word, "record"));
	while ((word = next_word(&data)) && *word == '-' && !g_str_equal(word, "--")) {
		const char *value = NULL;
		const struct option *option =
			word[1] == '-' ? find_long(word + 2, &value) : find_short(word + 1, &value);

		if (!option)
			continue;
		if (!value && option->value == VALUE_REQUIRED)
			value = next_word(&data);
		if (!option->only_with || (value && strstr(value, option->only_with)))
			cmdline->options |= UINT64_C(1) << (option - options);
	}
	cmdline->has_command = word && (*word != '-' || next_word(&data));
	return !data.failed;
}

void cmdline_warn(const struct perf_cmdline *cmdline, struct sink *sink)
{
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
		if (options[i].warning && (cmdline->options & UINT64_C(1) << i))
			sink_warn(sink, true, "%s", options[i].warning);
}
