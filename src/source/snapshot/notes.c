/* SPDX-License-Identifier: MIT */
#include "source/snapshot/notes.h"

#include <unistd.h>

#include "host/boot.h"
#include "host/confinement.h"
#include "source/snapshot/collector.h"
#include "source/snapshot/places.h"

static void warn_of_gaps(const struct accounts *accounts, const Readings *readings,
			 const char *rootfs)
{
	const Charges *charges = readings->charges;
	g_autofree char *remedy = readings->scan ? NULL : confinement_remedy(rootfs);
	unsigned int doubted = charges->all->len - g_hash_table_size(accounts->trusted);
	bool has_remedy = remedy && *remedy;

	if (!charges->complete)
		accounts_warn(accounts,
			      "the host's cgroups are out of sight, so their memory is " UNKNOWN
			      "%s",
			      has_remedy ? "" : "\nMount the host's /sys/fs/cgroup.");
	else if (boot_turns_off_kernel_charges())
		accounts_warn(
			accounts,
			"no cgroup pays for kernel memory, as the host was booted with cgroup.memory=nokmem\n"
			"Boot without that, or see who allocates with kmem record.");
	else if (!hierarchies_charge_kernel_memory(&readings->hierarchies))
		accounts_warn(
			accounts,
			"no cgroup pays for kernel memory here\n"
			"Enable the memory controller, or see who allocates with kmem record.");
	else if (charges->legacy)
		accounts_warn(accounts,
			      "cgroup v1 gives each container one sum, without its sockets%s",
			      readings->scan ? "; the scan finds its slab and page tables" : "");
	else if (!charges_tell(charges, KIND_PAGES))
		accounts_warn(
			accounts,
			"this kernel's memory.stat lacks some kinds, so their sum has the kind unknown");
	if (!readings->scan)
		accounts_warn(accounts,
			      "caches by container, dentries, exited containers and drivers are "
			      "missing, as the scan failed: %s",
			      readings->no_scan->message);
	else if (!readings->scan->has_objects)
		accounts_warn(
			accounts,
			"no directories, because the scan did not find the kernel's direct map");
	if (has_remedy)
		accounts_warn(accounts, "this container hides a part of the host\n%s", remedy);
	if (charges->too_deep)
		accounts_warn(
			accounts,
			"the paths of %u cgroups are too long to be opened, so their memory counts "
			"for the cgroups above them, as " UNKNOWN
			"\nUse shorter names, or fewer levels.",
			charges->too_deep);
	else if (readings->scan && doubted)
		accounts_warn(accounts,
			      "the scan and the kernel's files disagree about %u of %u cgroups, "
			      "whose slab is " UNKNOWN "\nIf they are changing fast, try again.",
			      doubted, charges->all->len);
}

void snapshot_note(const Readings *readings, struct snapshot_setting setting, struct sink *sink)
{
	g_autoptr(GHashTable) trusted = g_hash_table_new(NULL, NULL);
	struct accounts accounts = {
		.snapshot = setting.number,
		.sink = sink,
		.meminfo = &readings->meminfo,
		.charges = readings->charges,
		.earlier = readings->earlier,
		.scan = readings->scan,
		.few_holders = setting.few_holders,
		.scan_is_early = setting.scan_is_early,
		.own_cgroup = charges_own(readings->charges, &readings->hierarchies),
		.own = setting.own,
		.page_size = getpagesize(),
		.n_cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.n_possible_cpus = sysconf(_SC_NPROCESSORS_CONF),
		.trusted = trusted,
	};

	accounts_note_cgroups(&accounts);
	accounts_note_host(&accounts);
	for (const struct scan_visit *visit = readings->scan ? readings->scan->visits : NULL;
	     visit && visit->visitor; visit++)
		((const struct collector *)visit->visitor)->note(visit->state, &accounts);
	if (readings->processes)
		holders_note_listed(readings->processes, &accounts);
	places_free(accounts.places);
	warn_of_gaps(&accounts, readings, setting.rootfs);
	sink_note(sink, NOTE(NOTE_SNAPSHOT, snapshot, setting.number, readings->time,
			     accounts.flags | (readings->scan ? SNAPSHOT_SCANNED : 0) |
				     (readings->charges->complete ? 0 : SNAPSHOT_SOME_CGROUPS),
			     accounts.reclaimable));
}
