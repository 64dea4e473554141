/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/options.h"
#include "host/access.h"
#include "host/descriptors.h"
#include "host/kallsyms.h"
#include "host/tracing.h"
#include "source/live.h"
#include "source/perf/rings.h"

/* @problem is a cause and a remedy, or NULL. Returns whether there is none. */
static bool show(const char *what, bool essential, const char *problem)
{
	g_auto(GStrv) lines = g_strsplit(problem ? problem : "", "\n", -1);

	printf("%-8s%s\n", problem ? (essential ? "MISSING" : "limited") : "ok", what);
	for (char **line = lines; *line; line++)
		printf("          %s\n", *line);
	return !problem;
}

static bool show_error(const char *what, bool essential, GError **error)
{
	bool fine = show(what, essential, *error ? (*error)->message : NULL);

	g_clear_error(error);
	return fine;
}

static bool check_essentials(void)
{
	GError *error = NULL;
	bool fine = true;

	access_check_namespaces(&error);
	fine &= show_error("the host's namespaces", true, &error);
	tracing_open(&error);
	fine &= show_error("tracefs", true, &error);
	if (!rings_probe(0))
		fail_errno(&error, access_perf_remedy(), "cannot open a host-wide perf event");
	fine &= show_error("perf events", true, &error);
	return fine;
}

static bool check_sources(void)
{
	g_autoptr(Decoders) decoders = decoders_load(&(struct decoder_choice){ 0 }, false, NULL);
	const struct live_options options = { decoders, .ring_bytes = getpagesize() };
	GError *error = NULL;
	g_autoptr(Live) live = live_open(&options, &error);
	g_autofree char *no_bpf = NULL;
	g_autofree char *no_hooks = NULL;

	if (!show_error("the slab tracepoints", true, &error))
		return false;
	if (live_fallback_reason(live))
		no_bpf = g_strconcat(live_fallback_reason(live),
				     "\nkmem uses perf, which costs the host more.", NULL);
	if (live_hidden_frees_reason(live))
		no_hooks = g_strconcat(
			live_hidden_frees_reason(live),
			"\nlive is an upper bound. It takes BPF, and a kernel that allows fentry.",
			NULL);
	show("the BPF source", false, no_bpf);
	show("bulk and RCU frees", false, no_hooks);
	return true;
}

static void check_comforts(void)
{
	GError *error = NULL;
	struct hierarchies hierarchies;
	g_autofree char *layout = NULL;
	const char *problem = NULL;

	symbols_free(kallsyms_load(KALLSYMS_PATH, &error));
	show_error("symbols", false, &error);
	show("large perf rings", false,
	     access_lockable_bytes_per_cpu() == SIZE_MAX ?
		     NULL :
		     "rings are kept to what this user may lock\nGrant CAP_IPC_LOCK.");
	show("the namespaces of running tasks", false,
	     access_has_capability(CAP_SYS_PTRACE) ?
		     NULL :
		     "other users' tasks are closed to this one\nGrant CAP_SYS_PTRACE.");
	show("slabinfo", false,
	     access("/proc/slabinfo", R_OK) == 0 ?
		     NULL :
		     "/proc/slabinfo is unreadable, and --view=frag will lack the caches\nRun as root.");
	hierarchies_read(&hierarchies);
	layout = g_strdup_printf("cgroups (%s)", hierarchies_layout(&hierarchies));
	if (!hierarchies.slots[hierarchies.memory_slot].mount)
		problem =
			"the host's cgroup tree is not mounted here\nMount the host's /sys/fs/cgroup.";
	else if (hierarchies_perf_is_blind(&hierarchies))
		problem =
			"the root's cgroup.subtree_control is empty, so perf may tag every task with the root\nUse the BPF source, or enable a controller.";
	show(layout, false, problem);
	hierarchies_clear(&hierarchies);
}

int cmd_check(char **argv, GError **error)
{
	static const struct usage usage = {
		"", "Says what this host allows, and the remedy for what it does not."
	};
	g_autoptr(Options) options = options_new();
	bool can_record;

	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	descriptors_raise_limit();
	can_record = check_essentials() && check_sources();
	check_comforts();
	puts(can_record ? "\nkmem can record here." :
			  "\nkmem cannot record here. Reports need none of this.");
	return can_record ? EXIT_DONE : EXIT_FAILED;
}
