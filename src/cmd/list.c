/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <unistd.h>

#include "cli/options.h"
#include "cmd/cmd.h"
#include "decode/binding.h"
#include "host/rootfs.h"
#include "host/tracing.h"
#include "query/keys.h"
#include "query/metrics.h"

#define SECTIONS "keys|metrics|decoders"
#define ALL_SECTIONS G_MAXUINT

/* The name comes first, because completion scripts cut it out. */
static void print_entry(const char *name, const char *help, const char *alias)
{
	printf("%-14s %s", name, help);
	if (alias)
		printf(" (also: %s)", alias);
	putchar('\n');
}

/* Whether the section at @index is wanted. If all are, it prints the @title. */
static bool begins(unsigned int chosen, unsigned int index, const char *title)
{
	if (chosen == ALL_SECTIONS)
		puts(title);
	return chosen == ALL_SECTIONS || chosen == index;
}

static void print_decoder(const struct decoder *decoder, bool can_tell)
{
	const struct binding_target kernel = { tracing_read_format, .page_size = getpagesize() };
	const struct kmem_plugin *plugin = &decoder->plugin;
	g_autoptr(GString) line = g_string_new(plugin->description);
	g_autoptr(GError) lack = NULL;
	g_autofree char *cause = NULL;

	if (!g_str_equal(plugin->domain, plugin->name))
		g_string_append_printf(line, "; domain %s", plugin->domain);
	for (const char *const *name = plugin->attributes; name && *name; name++)
		g_string_append_printf(line, "%s%s", name == plugin->attributes ? "; keys " : ", ",
				       *name);
	if (!can_tell)
		g_string_append(line, " [unknown: tracefs is unreadable]");
	else if (binding_probe(decoder, &kernel, &lack))
		g_string_append(line, " [available]");
	else
		g_string_append_printf(line, " [unavailable: %s]", cause = error_cause(lack));
	print_entry(plugin->name, line->str, NULL);
}

static bool list_decoders(const struct decoder_choice *choice, GError **error)
{
	g_autoptr(Decoders) decoders = decoders_load(choice, true, error);
	bool can_tell = decoders && tracing_open(NULL);

	for (unsigned int i = 0; decoders && i < decoders->all->len; i++)
		print_decoder(decoders->all->pdata[i], can_tell);
	for (unsigned int i = 0; decoders && i < decoders->problems->len; i++)
		say("warning: %s", (char *)decoders->problems->pdata[i]);
	return decoders;
}

int cmd_list(char **argv, GError **error)
{
	static const struct usage usage = { "[" SECTIONS "]",
					    "Lists what --sort, --filter and -e can take.", 0, 1 };
	struct decoder_choice choice = { 0 };
	char *rootfs = NULL;
	g_autoptr(Options) options = options_new();
	unsigned int chosen = ALL_SECTIONS;

	options_add(options, (struct option_entry[]){
				     OPTION_LIST("plugin", 0, &choice.files, "FILE",
						 "list this plugin's decoder too"),
				     OPTION_ROOTFS(&rootfs),
				     { NULL },
			     });
	if (!options_parse(options, &usage, argv, error) ||
	    !parse_choice("list", options->operands[0], SECTIONS, &chosen, error) ||
	    !rootfs_find(rootfs, error))
		return EXIT_DONE;
	if (begins(chosen, 0, "Keys group the rows:"))
		for (const struct key *key = keys; key->name; key++)
			print_entry(key->name, key->help, key->alias);
	if (begins(chosen, 1, "\nMetrics order them:"))
		for (const struct metric *metric = metrics; metric->name; metric++)
			print_entry(metric->name, metric->help, metric->alias);
	if (begins(chosen, 2, "\nDecoders, for -e:") && !list_decoders(&choice, error))
		return EXIT_FAILED;
	return EXIT_DONE;
}
