/* SPDX-License-Identifier: MIT */
/* A collector makes one part of a snapshot. model/part_table.h lists them all. */
#pragma once

#include "source/snapshot/accounts.h"

struct collector {
	struct scan_visitor visitor;
	/* Gives the accounts' sink the part's notes, if the visitor took part in the scan. */
	void (*note)(void *state, struct accounts *accounts);
};

#define PART(...)
#define COLLECTOR(id, name, ...) extern const struct collector collector_##name;
#include "model/part_table.h"
#undef COLLECTOR
#undef PART

/* The visitors of them all, up to a NULL. */
extern const struct scan_visitor *const collector_visitors[];

/* Notes the holders that /proc has given, where there is no scan. */
void holders_note_listed(const GArray *holdings, struct accounts *accounts);
