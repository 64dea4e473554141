/* SPDX-License-Identifier: MIT */
#include "source/snapshot/take.h"

#include "host/files.h"
#include "host/identity.h"
#include "host/memory/details.h"
#include "host/memory/memory_stats.h"
#include "host/names/names.h"
#include "source/snapshot/notes.h"

static void note_cgroups(const Charges *charges, struct name_search *search, struct sink *sink)
{

	g_autofree char *warning = NULL;
	g_autoptr(GError) error = NULL;

	for (unsigned int i = 0; i < charges->all->len; i++) {
		const struct charge *charge = charges->all->pdata[i];

		sink_note(sink, NOTE(NOTE_CGROUP, cgroup, charge->key, 0, charge->path));
	}
	name_search_collect(search, NAME_SEARCH_LONGEST_WAIT, sink);
	if (name_search_check(search, &error))
		return;
	warning = g_strconcat("containers may show by their ids: ", error->message, NULL);
	sink_note(sink, NOTE(NOTE_SNAPSHOT_WARNING, snapshot_warning, 0, warning));
}

static void note_all(const char *rootfs, const Readings *readings, uint64_t start,
		     struct name_search *search, struct sink *sink)
{
	identity_note(start, 0, readings->scan ? "scan" : "files", sink);
	sink_fact(sink, "cgroup layout", "%s", hierarchies_layout(&readings->hierarchies));
	memory_stats_note_host(PHASE_END, sink);
	snapshot_note(readings, (struct snapshot_setting){ .rootfs = rootfs }, sink);
	note_cgroups(readings->charges, search, sink);
	sink_watermark(sink, host_now());
}

bool snapshot_take(const char *rootfs, struct scan_request request, struct sink *sink,
		   GError **error)
{
	g_auto(Readings) readings = { 0 };
	g_auto(Scanner) scanner = { .request = request };
	uint64_t start = host_now();
	struct name_search *search;
	bool read;

	/* First, or the scan's own BPF map would be among them. */
	details_note(0, sink);
	if (!readings_read_files(&readings, error))
		return false;
	/* The engines' files are read by other threads, while the scan runs. */
	search = name_search_new(rootfs);
	for (unsigned int i = 0; i < readings.charges->all->len; i++)
		name_search_add_path(search,
				     ((struct charge *)readings.charges->all->pdata[i])->path);
	name_search_start(search);
	readings_scan(&readings, &scanner);
	read = !readings.scan || readings_read_files(&readings, error);
	if (read)
		note_all(rootfs, &readings, start, search, sink);
	name_search_free(search);
	return read;
}

bool snapshot_check_scan(GPtrArray *lacking, GError **error)
{
	g_auto(Readings) readings = { 0 };
	g_auto(Scanner) scanner = { .request.is_brief = true };

	if (!readings_read_files(&readings, error))
		return false;
	readings_scan(&readings, &scanner);
	for (enum object_class class = 0; readings.scan && class < N_CLASSES; class ++) {
		const struct member_name *member =
			members_lacking(scanner.target.layout.members, class);

		if (member)
			g_ptr_array_add(lacking, g_strdup_printf("%s, as this kernel has no %s.%s",
								 class_words[class], member->type,
								 member->name));
	}
	if (!readings.scan)
		g_propagate_error(error, g_steal_pointer(&readings.no_scan));
	return readings.scan;
}
