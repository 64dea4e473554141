/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/options.h"
#include "cmd/cmd.h"
#include "host/access.h"
#include "host/confinement.h"
#include "host/descriptors.h"
#include "host/files.h"
#include "host/names/names.h"
#include "host/symbols/kallsyms.h"
#include "host/tracing.h"
#include "model/container.h"
#include "source/live/tracer.h"
#include "source/perf/rings.h"
#include "source/snapshot/take.h"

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

static bool check_essentials(const char *rootfs)
{
	GError *error = NULL;
	bool fine = true;

	confinement_check(rootfs, &error);
	fine &= show_error("the host's namespaces", true, &error);
	tracing_open(&error);
	fine &= show_error("tracefs", true, &error);
	if (!rings_probe(0))
		fail_errno(&error, access_perf_remedy(), "cannot open a host-wide perf event");
	fine &= show_error("perf events", true, &error);
	return fine;
}

static bool check_sources(const char *rootfs)
{
	g_autoptr(Decoders) decoders = decoders_load(&(struct decoder_choice){ 0 }, false, NULL);
	const struct tracer_options options = { decoders, rootfs, .bpf = &bpf_events,
						.ring_bytes = getpagesize() };
	GError *error = NULL;
	g_autoptr(Tracer) tracer = tracer_open(&options, &error);
	g_autofree char *no_bpf = NULL;
	g_autofree char *no_hooks = NULL;

	if (!show_error("the slab tracepoints", true, &error))
		return false;
	if (tracer_fallback_reason(tracer))
		no_bpf = g_strconcat(tracer_fallback_reason(tracer),
				     "\nkmem uses perf, which costs the host more.", NULL);
	if (tracer_no_hooks_reason(tracer))
		no_hooks = g_strconcat(tracer_no_hooks_reason(tracer), "\nlive is an upper bound.",
				       NULL);
	show("the BPF source", false, no_bpf);
	show("bulk and RCU frees", false, no_hooks);
	return true;
}

struct running_containers {
	struct sink sink;
	const char *mount;
	struct name_search *search;
	GHashTable *unnamed; /* their ids */
};

/* A stopped container may leave its cgroup behind, and has no name to find. */
static void add_if_running(uint64_t key, const char *path, void *data)
{
	struct running_containers *running = data;
	g_autofree char *processes = NULL;
	struct container_path container;

	container_path_parse(path, &container);
	if (container.id)
		processes = host_read("%s%s/cgroup.procs", running->mount, path);
	if (processes && *processes && g_hash_table_add(running->unnamed, g_strdup(container.id)))
		name_search_add(running->search, container.id);
	container_path_clear(&container);
}

static void take_name(struct sink *sink, const struct note *note)
{
	g_hash_table_remove(((struct running_containers *)sink)->unnamed, note->container.id);
}

static void check_names(const char *rootfs, const struct hierarchies *hierarchies)
{
	g_autoptr(GHashTable) unnamed =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct running_containers running = { { take_name },
					      hierarchies->all[hierarchies->memory_hierarchy].mount,
					      name_search_new(rootfs),
					      unnamed };
	g_autoptr(GList) ids = NULL;
	GError *error = NULL;
	unsigned int count;

	hierarchies_walk(hierarchies, hierarchies->memory_hierarchy, add_if_running, &running);
	count = g_hash_table_size(unnamed);
	name_search_start(running.search);
	name_search_collect(running.search, NAME_SEARCH_LONGEST_WAIT, &running.sink);
	ids = g_hash_table_get_keys(unnamed);
	if (name_search_check(running.search, &error) && ids)
		fail(&error, "no name is found for %u of %u running containers, such as %.12s\n%s",
		     g_hash_table_size(unnamed), count, (char *)ids->data,
		     geteuid() ?
			     "Run as root." :
			     "Their engine keeps its files where kmem does not look. If kmem runs in a container, mount those under --rootfs.");
	show_error("container names", false, &error);
	name_search_free(running.search);
}

static void check_scan(void)
{
	g_autoptr(GPtrArray) lacking = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) problem = g_string_new("--view=holders leaves these unexplained:");
	GError *error = NULL;

	snapshot_check_scan(lacking, &error);
	if (!show_error("the snapshot's scan", false, &error))
		return;
	for (unsigned int i = 0; i < lacking->len; i++)
		g_string_append_printf(problem, "\n%s", (char *)lacking->pdata[i]);
	show("every kind of holder", false, lacking->len ? problem->str : NULL);
}

static void check_comforts(const char *rootfs)
{
	GError *error = NULL;
	struct hierarchies hierarchies;
	g_autofree char *layout = NULL;
	const char *problem = NULL;

	check_scan();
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
	if (access("/proc/slabinfo", R_OK) < 0)
		fail_errno(&error,
			   errno == ENOENT ? "It takes a kernel with CONFIG_SLUB_DEBUG." :
					     access_remedy("CAP_DAC_READ_SEARCH"),
			   "--view=frag will lack the caches, as /proc/slabinfo is unreadable");
	show_error("slabinfo", false, &error);
	hierarchies_read(&hierarchies);
	layout = g_strdup_printf("cgroups (%s)", hierarchies_layout(&hierarchies));
	if (!hierarchies.all[hierarchies.memory_hierarchy].mount)
		problem =
			"the host's cgroup tree is not mounted here\nMount the host's /sys/fs/cgroup.";
	else if (hierarchies_perf_is_blind(&hierarchies))
		problem =
			"the root's cgroup.subtree_control is empty, so perf may tag every task with the root\nUse the BPF source, or enable a controller.";
	show(layout, false, problem);
	check_names(rootfs, &hierarchies);
}

int cmd_check(char **argv, GError **error)
{
	static const struct usage usage = {
		"", "Says what this host allows, and the remedy for what it does not."
	};
	char *given_rootfs = NULL;
	g_autoptr(Options) options = options_new();
	const char *rootfs;
	bool can_record;

	options_add(options, (struct option_entry[]){ OPTION_ROOTFS(&given_rootfs), { NULL } });
	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	rootfs = confinement_leave(given_rootfs, error);
	if (!rootfs)
		return EXIT_FAILED;
	descriptors_raise_limit();
	can_record = check_essentials(rootfs) && check_sources(rootfs);
	check_comforts(rootfs);
	puts(can_record ?
		     "\nkmem can record here." :
		     "\nkmem cannot record here. Reports need none of this, and a snapshot gives what it can.");
	return can_record ? EXIT_DONE : EXIT_FAILED;
}
