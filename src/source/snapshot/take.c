/* SPDX-License-Identifier: MIT */
#include "source/snapshot/take.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "config.h"
#include "host/details.h"
#include "host/files.h"
#include "host/memory_stats.h"
#include "host/mounts.h"
#include "host/names.h"
#include "model/container.h"
#include "source/snapshot/accounts.h"

#define SEE_THE_HOST \
	"Run kmem on the host, or in a container with --cgroupns=host and the host's /sys/fs/cgroup."

/* All that is read of the machine, before any of it is interpreted. */
typedef struct readings {
	struct hierarchies hierarchies;
	struct meminfo meminfo;
	Charges *earlier; /* from before the scan */
	Charges *charges;
	struct name_search *names;
	Scan *scan;
	GError *no_scan; /* why there is none */
} Readings;

static void readings_clear(Readings *readings)
{
	hierarchies_clear(&readings->hierarchies);
	charges_free(readings->earlier);
	charges_free(readings->charges);
	g_clear_pointer(&readings->names, name_search_free);
	scan_free(readings->scan);
	g_clear_error(&readings->no_scan);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Readings, readings_clear)

/* The engines' files are read by other threads, while the scan runs. */
static struct name_search *search_for_names(const Charges *charges)
{
	struct name_search *search = name_search_new("/");

	for (unsigned int i = 0; i < charges->all->len; i++) {
		struct container_path container;

		container_path_parse(((const struct charge *)charges->all->pdata[i])->path,
				     &container);
		for (const struct container_path *level = &container; level; level = level->outer)
			if (level->id)
				name_search_add(search, level->id);
		container_path_clear(&container);
	}
	name_search_start(search);
	return search;
}

static Scan *scan_machine(const struct snapshot_request *request, Readings *readings,
			  GError **error)
{
	const struct meminfo before = readings->meminfo;
	g_autoptr(Scan) scan = NULL;
	struct scan_target target;

	if (!readings->charges->complete) {
		fail(error, "it needs the host's cgroup tree");
		return NULL;
	}
	if (scan_target_open(&target, error))
		scan = scan_run(&target, SCAN_LIMITS, request->progress, request->data, error);
	if (scan && !(meminfo_read(&readings->meminfo, error) &&
		      accounts_check_scan(scan, &before, &readings->meminfo, error)))
		g_clear_pointer(&scan, scan_free);
	scan_target_clear(&target);
	if (scan) {
		readings->earlier = readings->charges;
		readings->charges = charges_read(&readings->hierarchies);
	}
	return g_steal_pointer(&scan);
}

static bool read_machine(const struct snapshot_request *request, Readings *readings, GError **error)
{
	hierarchies_read(&readings->hierarchies);
	readings->charges = charges_read(&readings->hierarchies);
	readings->names = search_for_names(readings->charges);
	if (!meminfo_read(&readings->meminfo, error))
		return false;
	readings->scan = scan_machine(request, readings, &readings->no_scan);
	return true;
}

G_GNUC_PRINTF(2, 3)
static void warn(const struct accounts *accounts, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	sink_note(accounts->sink,
		  NOTE(NOTE_SNAPSHOT_WARNING, snapshot_warning, accounts->snapshot, text));
}

static void warn_of_gaps(const struct accounts *accounts, const Readings *readings)
{
	const Charges *charges = readings->charges;

	if (!charges->complete)
		warn(accounts, "the host's cgroups are out of sight, so their memory is " UNKNOWN
			       "\n" SEE_THE_HOST);
	else if (!hierarchies_charge_kernel_memory(&readings->hierarchies))
		warn(accounts,
		     "no cgroup pays for kernel memory here\n"
		     "Enable the memory controller, or see who allocates with kmem record.");
	else if (charges->legacy)
		warn(accounts, "cgroup v1 gives each container one sum, without its sockets%s",
		     readings->scan ? "; the scan finds its slab and page tables" : "");
	else if (!charges_tell(charges, KIND_PAGES))
		warn(accounts,
		     "this kernel's memory.stat lacks some kinds, so their sum has the kind unknown");
	if (!readings->scan)
		warn(accounts,
		     "caches by container, dentries, exited containers and drivers are "
		     "missing, as the scan failed: %s",
		     readings->no_scan->message);
	else if (!readings->scan->dentries)
		warn(accounts,
		     "no directories, because the scan did not find the kernel's direct map");
	if (g_hash_table_size(accounts->doubted))
		warn(accounts,
		     "the scan and the kernel's files disagree about %u of %u cgroups, "
		     "whose slab is " UNKNOWN "\nIf they are changing fast, try again.",
		     g_hash_table_size(accounts->doubted), charges->all->len);
}

static void note_name(void *id, void *value, void *sink)
{
	const struct container_names *names = value;

	sink_note(sink, NOTE(NOTE_CONTAINER, container, id, names->name, names->pod, names->image));
}

/* Only the outermost container counts, as its tenant chooses the paths below it. */
static void note_pod(const char *path, GHashTable *all_names, struct sink *sink)
{
	const struct container_names *names = NULL;
	struct container_path container;

	container_path_parse(path, &container);
	if (container.id && container.pod_uid && !container.outer)
		names = g_hash_table_lookup(all_names, container.id);
	if (names && names->pod)
		sink_note(sink,
			  NOTE(NOTE_CONTAINER, container, container.pod_uid, .pod = names->pod));
	container_path_clear(&container);
}

static void note_cgroups(const struct accounts *accounts, const Readings *readings)
{
	g_autoptr(GHashTable) names =
		name_search_collect(readings->names, NAME_SEARCH_LONGEST_WAIT);
	g_autoptr(GError) error = NULL;

	for (unsigned int i = 0; i < readings->charges->all->len; i++) {
		const struct charge *charge = readings->charges->all->pdata[i];

		sink_note(accounts->sink, NOTE(NOTE_CGROUP, cgroup, charge->key, 0, charge->path));
		note_pod(charge->path, names, accounts->sink);
	}
	g_hash_table_foreach(names, note_name, accounts->sink);
	if (!name_search_check(readings->names, &error))
		warn(accounts, "containers may show by their ids: %s", error->message);
}

/* From the kernel's id of each cgroup whose scan holds good, to its key. */
static GHashTable *trusted_keys(const struct accounts *accounts)
{
	GHashTable *keys = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < accounts->charges->all->len; i++) {
		uint64_t key = ((const struct charge *)accounts->charges->all->pdata[i])->key;

		if (!g_hash_table_contains(accounts->doubted, GSIZE_TO_POINTER(CGROUP_KEY_ID(key))))
			g_hash_table_insert(keys, GSIZE_TO_POINTER(CGROUP_KEY_ID(key)),
					    GSIZE_TO_POINTER(key));
	}
	return keys;
}

static void note_dentries(const struct accounts *accounts, GHashTable *keys)
{
	g_auto(GStrv) lines = host_read_lines("/proc/self/mountinfo");
	const GPtrArray *groups = accounts->scan->dentries;
	struct mounts *mounts = mounts_new(lines);

	for (unsigned int i = 0; groups && i < groups->len; i++) {
		const struct dentry_group *group = groups->pdata[i];
		const struct owner *owner = group->owner;
		uint64_t key = GPOINTER_TO_SIZE(
			g_hash_table_lookup(keys, GSIZE_TO_POINTER(owner->cgroup)));
		enum payer payer = owner->exited ? PAYER_EXITED : PAYER_CGROUP;
		g_autofree char *directory =
			group->device ? mounts_full_path(mounts, group->device, group->directory) :
					g_strdup(group->directory);

		if (key || !owner->cgroup)
			sink_note(accounts->sink,
				  NOTE(NOTE_DENTRIES, dentries, accounts->snapshot, key,
				       key ? payer : PAYER_NOBODY, group->bytes, group->count,
				       group->negative, group->filesystem, directory));
	}
	mounts_free(mounts);
}

static void note_pins(const struct accounts *accounts, GHashTable *keys)
{
	const struct pin *pin;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, accounts->scan->pins);
	while (g_hash_table_iter_next(&iter, (void **)&pin, NULL)) {
		uint64_t key =
			GPOINTER_TO_SIZE(g_hash_table_lookup(keys, GSIZE_TO_POINTER(pin->parent)));

		if (key)
			sink_note(accounts->sink,
				  NOTE(NOTE_PIN, pin, accounts->snapshot, key, PAYER_EXITED,
				       pin->bytes, g_hash_table_size(pin->cgroups),
				       pin->filesystem));
	}
}

static void note_machine(const Readings *readings, uint64_t start, struct sink *sink)
{
	struct utsname names;

	uname(&names);
	sink_note(sink, NOTE(NOTE_RECORDING, recording, start, time(NULL), getpagesize(),
			     sysconf(_SC_NPROCESSORS_ONLN), 0, names.nodename, names.release,
			     readings->scan ? "scan" : "files"));
	sink_fact(sink, "recorder", "kmem " KMEM_VERSION);
	sink_fact(sink, "architecture", "%s", names.machine);
	sink_fact(sink, "cgroup layout", "%s", hierarchies_layout(&readings->hierarchies));
	memory_stats_note_host(PHASE_END, sink);
}

bool snapshot_take(const struct snapshot_request *request, struct sink *sink, GError **error)
{
	g_autoptr(GHashTable) doubted = g_hash_table_new(NULL, NULL);
	g_auto(Readings) readings = { 0 };
	uint64_t start = host_now();
	struct accounts accounts;

	/* First, or the scan's own BPF map would be among them. */
	details_note(request->number, sink);
	if (!read_machine(request, &readings, error))
		return false;
	accounts = (struct accounts){
		.snapshot = request->number,
		.sink = sink,
		.meminfo = &readings.meminfo,
		.charges = readings.charges,
		.earlier = readings.earlier,
		.scan = readings.scan,
		.page_size = getpagesize(),
		.n_cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.doubted = doubted,
	};
	note_machine(&readings, start, sink);
	accounts_note_cgroups(&accounts);
	accounts_note_host(&accounts);
	sink_note(sink, NOTE(NOTE_SNAPSHOT, snapshot, request->number, start,
			     (readings.scan ? SNAPSHOT_SCANNED : 0) |
				     (readings.charges->complete ? 0 : SNAPSHOT_SOME_CGROUPS),
			     accounts.reclaimable));
	if (readings.scan) {
		g_autoptr(GHashTable) keys = trusted_keys(&accounts);

		note_dentries(&accounts, keys);
		note_pins(&accounts, keys);
	}
	warn_of_gaps(&accounts, &readings);
	note_cgroups(&accounts, &readings);
	sink_watermark(sink, host_now());
	return true;
}

bool snapshot_check_scan(GError **error)
{
	g_auto(Readings) readings = { 0 };

	if (!read_machine(&(struct snapshot_request){ 0 }, &readings, error))
		return false;
	if (!readings.scan)
		g_propagate_error(error, g_steal_pointer(&readings.no_scan));
	return readings.scan;
}
