/* SPDX-License-Identifier: MIT */
/* kmem-generate: writes a made-up capture of any size, and prints what a report on it must say. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/writer.h"
#include "cmd/cmd.h"
#include "model/limits.h"
#include "simulation.h"

#define TOTAL(member)                                    \
	{                                                \
#member, offsetof(struct totals, member) \
	}

static void print_sums(const struct totals *totals, unsigned int count)
{
	static const struct {
		const char *name;
		size_t offset;
	} members[] = { TOTAL(allocs), TOTAL(bytes_req), TOTAL(bytes_alloc), TOTAL(failed),
			TOTAL(frees),  TOTAL(live),	 TOTAL(live_bytes),  TOTAL(pingpong) };

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		uint64_t sum = 0;

		for (unsigned int j = 0; j < count; j++)
			sum += G_STRUCT_MEMBER(uint64_t, &totals[j], members[i].offset);
		printf(", \"%s\": %" PRIu64, members[i].name, sum);
	}
	printf(", \"unseen_frees\": 0}");
}

/*
 * A part of what `kmem report --sort=cgroup --format=json` prints, with the rows in another order.
 */
static void print_expected(const struct plan *plan, const struct totals *totals)
{
	const char *separator = "";

	printf("{\"summary\": {\"records\": %u, \"late\": 0, \"complete\": true", plan->events);
	print_sums(totals, plan->cgroups);
	printf(",\n \"rows\": [");
	for (unsigned int i = 0; i < plan->cgroups; i++) {
		g_autofree char *path = simulation_cgroup_path(i);

		if (!totals[i].allocs && !totals[i].failed)
			continue;
		printf("%s\n  {\"cgroup\": \"%s\"", separator, path);
		print_sums(&totals[i], 1);
		separator = ",";
	}
	printf("]}\n");
}

static bool generate(const struct plan *plan, const char *path, GError **error)
{
	g_autofree struct totals *totals = g_new0(struct totals, plan->cgroups);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	g_autoptr(CaptureWriter) writer = NULL;
	bool written;

	if (fd < 0)
		return fail_errno(error, NULL, "cannot create %s", path);
	writer = capture_writer_new(fd, path, CAPTURE_TO_KEEP);
	simulation_run(plan, capture_writer_sink(writer), totals);
	written = capture_writer_finish(writer, error);
	close(fd);
	if (written)
		print_expected(plan, totals);
	return written;
}

#define OPTION_COUNT(name, place, help)                        \
	{                                                      \
		name, 0, 0, G_OPTION_ARG_INT, place, help, "N" \
	}

static bool parse(char ***words, struct plan *plan, char **path, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	const GOptionEntry entries[] = {
		OPTION_COUNT("cpus", &plan->cpus, "CPUs (4)"),
		OPTION_COUNT("events", &plan->events, "allocations and frees together (1000000)"),
		OPTION_COUNT("live", &plan->live, "objects that are left at the end (0)"),
		OPTION_COUNT("cgroups", &plan->cgroups, "cgroups (16)"),
		OPTION_COUNT("seed", &plan->seed, "the same seed gives the same capture (1)"),
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, path, "the capture to write", "FILE" },
		{ NULL },
	};

	g_option_context_set_summary(context,
				     "Writes a made-up capture, and prints its totals as JSON.");
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &(int){ g_strv_length(*words) }, words, error))
		return false;
	if (!*path || (*words)[1])
		return fail_usage(error, "name the capture with -o, and give no other argument");
	if (!plan->cpus || plan->cpus > LIMIT_CPUS || !plan->cgroups || plan->cgroups > 1U << 20)
		return fail_usage(error, "give 1 to %d CPUs, and 1 to %u cgroups", LIMIT_CPUS,
				  1U << 20);
	return (plan->live <= plan->events && plan->events <= G_MAXINT) ||
	       fail_usage(error, "--live must lie between 0 and --events");
}

int main(int argc, char **argv)
{
	struct plan plan = { .cpus = 4, .events = 1000000, .cgroups = 16, .seed = 1 };
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;
	bool understood = parse(&argv, &plan, &path, &error);

	if (understood && generate(&plan, path, &error))
		return EXIT_DONE;
	fprintf(stderr, "kmem-generate: %s\n", error->message);
	return understood ? EXIT_FAILED : EXIT_USAGE;
}
