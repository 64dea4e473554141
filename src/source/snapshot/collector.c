/* SPDX-License-Identifier: MIT */
#include "source/snapshot/collector.h"

const struct scan_visitor *const collector_visitors[] = {
#define PART(...)
#define COLLECTOR(id, name, ...) &collector_##name.visitor,
#include "model/part_table.h"
	NULL
};
