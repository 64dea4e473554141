/* SPDX-License-Identifier: MIT */
#include "source/snapshot/readings.h"

#include "base/error.h"
#include "host/files.h"
#include "source/snapshot/collector.h"

void scanner_clear(Scanner *scanner)
{
	scan_target_clear(&scanner->target);
	g_clear_pointer(&scanner->request.lineage, lineage_free);
	g_clear_error(&scanner->refusal);
}

static bool scanner_open(Scanner *scanner, GError **error)
{
	if (!scanner->target.memory && !scanner->refusal &&
	    !scan_target_open(&scanner->target, &scanner->refusal))
		scan_target_clear(&scanner->target);
	return !scanner->refusal || fail(error, "%s", scanner->refusal->message);
}

void readings_clear(Readings *readings)
{
	charges_free(readings->earlier);
	charges_free(readings->charges);
	scan_free(readings->scan);
	g_clear_pointer(&readings->processes, g_array_unref);
	g_clear_error(&readings->no_scan);
	*readings = (Readings){ 0 };
}

bool readings_read_files(Readings *readings, GError **error)
{
	if (!readings->charges)
		hierarchies_read(&readings->hierarchies);
	readings->time = host_now();
	charges_free(readings->earlier);
	readings->earlier = readings->charges;
	if (!meminfo_read(&readings->meminfo, error)) {
		readings->charges = NULL;
		return false;
	}
	readings->charges = charges_read(&readings->hierarchies);
	return true;
}

void readings_scan(Readings *readings, Scanner *scanner)
{
	struct scan_request request = scanner->request;
	GError **error = &readings->no_scan;
	g_autoptr(Scan) scan = NULL;
	struct meminfo after;

	request.limits = SCAN_LIMITS;
	request.visitors = collector_visitors;
	if (!readings->charges->complete)
		fail(error, "it needs the host's cgroup tree");
	else if (scanner_open(scanner, error))
		scan = scan_run(&scanner->target, request, error);
	if (scan && meminfo_read(&after, error) &&
	    accounts_check_scan(scan, &readings->meminfo, &after, error))
		readings->scan = g_steal_pointer(&scan);
	/* Repeated snapshots would pay too much for so little. */
	else if (!request.is_brief && !request.is_repeated)
		readings->processes =
			process_list_read(&readings->hierarchies, request.progress, request.data);
}
