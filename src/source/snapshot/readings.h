/* SPDX-License-Identifier: MIT */
/* All that a snapshot reads of the machine, before any of it is interpreted. */
#pragma once

#include "host/memory/charges.h"
#include "host/memory/meminfo.h"
#include "host/memory/process_list.h"
#include "source/scan/page_walk.h"

/* The way into the kernel's memory. The first scan opens it, and later ones use it again. */
typedef struct scanner {
	struct scan_target target;
	struct scan_request request; /* for the next scan, less its limits and its visitors */
	GError *refusal;	     /* why it cannot be opened */
} Scanner;

void scanner_clear(Scanner *scanner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scanner, scanner_clear)

typedef struct readings {
	uint64_t time;
	struct hierarchies hierarchies;
	struct meminfo meminfo;
	Charges *earlier; /* from the reading before the last */
	Charges *charges;
	Scan *scan;
	GArray *processes; /* of struct process_holding, where the scan cannot run */
	GError *no_scan;   /* why there is none */
} Readings;

void readings_clear(Readings *readings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Readings, readings_clear)

/* Comes before the scan, and after it once more, so that churn can be told from disagreement. */
bool readings_read_files(Readings *readings, GError **error);

/* Sets either the scan or the reason. */
void readings_scan(Readings *readings, Scanner *scanner);
