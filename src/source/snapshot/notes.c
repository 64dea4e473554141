/* SPDX-License-Identifier: MIT */
#include "source/snapshot/notes.h"

#include <unistd.h>

#include "host/confinement.h"
#include "host/files.h"
#include "host/mounts.h"
#include "source/snapshot/accounts.h"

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

static void warn_of_gaps(const struct accounts *accounts, const Readings *readings,
			 const char *rootfs)
{
	const Charges *charges = readings->charges;
	g_autofree char *remedy = readings->scan ? NULL : confinement_remedy(rootfs);
	bool has_remedy = remedy && *remedy;

	if (!charges->complete)
		warn(accounts,
		     "the host's cgroups are out of sight, so their memory is " UNKNOWN "%s",
		     has_remedy ? "" : "\nMount the host's /sys/fs/cgroup.");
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
	if (has_remedy)
		warn(accounts, "this container hides a part of the host\n%s", remedy);
	if (g_hash_table_size(accounts->doubted))
		warn(accounts,
		     "the scan and the kernel's files disagree about %u of %u cgroups, "
		     "whose slab is " UNKNOWN "\nIf they are changing fast, try again.",
		     g_hash_table_size(accounts->doubted), charges->all->len);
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
	/* Process 1 has the host's own paths, where a container would have them under /host. */
	g_auto(GStrv) lines = host_read_lines("/proc/1/mountinfo");
	const GPtrArray *groups = accounts->scan->dentries;
	struct mounts *mounts = mounts_new(lines);

	for (unsigned int i = 0; groups && i < groups->len; i++) {
		const struct dentry_group *group = groups->pdata[i];
		const struct payer *payer = group->payer;
		uint64_t key = GPOINTER_TO_SIZE(g_hash_table_lookup(
			keys,
			GSIZE_TO_POINTER(payer->charged_to ? payer->charged_to : payer->cgroup)));
		enum payer_type paid_by = payer->exited ? PAYER_EXITED : PAYER_CGROUP;
		g_autofree char *directory =
			group->device ? mounts_full_path(mounts, group->device, group->directory) :
					g_strdup(group->directory);

		if (key || !payer->cgroup)
			sink_note(accounts->sink,
				  NOTE(NOTE_DENTRIES, dentries, accounts->snapshot,
				       CGROUP_KEY(CGROUP_KEY_HIERARCHY(key), payer->cgroup),
				       key ? paid_by : PAYER_NOBODY, group->bytes, group->count,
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

void snapshot_note(const Readings *readings, struct snapshot_setting setting, struct sink *sink)
{
	g_autoptr(GHashTable) doubted = g_hash_table_new(NULL, NULL);
	struct accounts accounts = {
		.snapshot = setting.number,
		.sink = sink,
		.meminfo = &readings->meminfo,
		.charges = readings->charges,
		.earlier = readings->earlier,
		.scan = readings->scan,
		.scan_is_early = setting.scan_is_early,
		.own_cgroup = charges_own(readings->charges, &readings->hierarchies),
		.own = setting.own,
		.page_size = getpagesize(),
		.n_cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.n_possible_cpus = sysconf(_SC_NPROCESSORS_CONF),
		.doubted = doubted,
	};

	accounts_note_cgroups(&accounts);
	accounts_note_host(&accounts);
	if (readings->scan) {
		g_autoptr(GHashTable) keys = trusted_keys(&accounts);

		note_dentries(&accounts, keys);
		note_pins(&accounts, keys);
	}
	warn_of_gaps(&accounts, readings, setting.rootfs);
	sink_note(sink, NOTE(NOTE_SNAPSHOT, snapshot, setting.number, readings->time,
			     (readings->scan ? SNAPSHOT_SCANNED : 0) |
				     (readings->charges->complete ? 0 : SNAPSHOT_SOME_CGROUPS),
			     accounts.reclaimable));
}
