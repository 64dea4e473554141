/* SPDX-License-Identifier: MIT */
#include "source/snapshot/collector.h"

const struct scan_visitor *const collector_visitors[] = {
#define PART(...)
#define COLLECTOR(id, name, ...) &collector_##name.visitor,
#include "model/part_table.h"
	NULL
};

void collectors_note(struct accounts *accounts)
{
	for (const struct scan_visitor *const *each = collector_visitors; *each; each++) {
		const struct collector *collector = (const struct collector *)*each;

		collector->note(accounts->scan ? scan_state(accounts->scan, *each) : NULL,
				accounts);
	}
}
