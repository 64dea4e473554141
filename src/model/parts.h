/* SPDX-License-Identifier: MIT */
/* The parts of a snapshot: how each is stored in notes, and what its rows hold. */
#pragma once

#include "model/note.h"

enum part_id {
	NO_PART, /* as in a row of events */
#define PART(id, ...) PART_##id,
#define COLLECTOR PART
#include "model/part_table.h"
#undef COLLECTOR
#undef PART
	N_PARTS,
};

#define CACHE_DENTRY "dentry"

/* The most that a part may have of each. */
#define PART_FIGURES 6
#define PART_IDS 2
#define PART_TEXTS 3

/* What a field of a note is in a row. */
enum field_role {
	FIELD_END,
	FIELD_UNUSED,
	FIELD_CGROUP, /* the key of the one that pays */
	FIELD_PAID_BY,
	FIELD_HOLDER_CGROUP,
	FIELD_HELD_BYTES,
	FIELD_HELD,
	FIELD_RECLAIMABLE,
	FIELD_KNOWN,  /* HOLDING_OBJECTS and its like */
	FIELD_FIGURE, /* a metric of this part alone */
	FIELD_ID,     /* a key of this part alone */
	/* From here on they are strings. */
	FIELD_TEXT, /* likewise a key */
	FIELD_KIND,
	FIELD_CACHE,
};

struct part_field {
	enum field_role role;
	const char *name;
	bool is_bytes;
	bool is_private; /* a tenant chooses it, so it is never served over HTTP */
};

/* What a row is about. A filter on anything finer than that leaves the row alone. */
enum part_extent {
	OF_HOSTS,
	OF_CACHES,
	OF_CGROUPS,
	OF_OBJECTS,
};

struct snapshot_part {
	enum note_type note;
	enum part_extent extent;
	const char *kind, *cache; /* where all of its rows have the same */
	struct part_field fields[NOTE_MAX_FIELDS];
};

extern const struct snapshot_part snapshot_parts[N_PARTS];

/* A note of a part, as in PART_NOTE(PART_DYING, { snapshot }, { cgroup }, { paid_by }, { 3 }). */
#define PART_NOTE(id, ...) \
	(&(struct note){ .type = snapshot_parts[id].note, .fields = { __VA_ARGS__ } })

/* NO_PART for a note that is not of a snapshot. */
enum part_id part_of_note(uint64_t type);

/* Whether its notes begin as note->paid says. The other parts are about the whole host. */
static inline bool part_has_payer(enum part_id id)
{
	return snapshot_parts[id].fields[0].role == FIELD_CGROUP;
}

/* The field that is called @name, which must exist. @index gets its place among its like. */
const struct part_field *part_find_field(enum part_id id, const char *name, unsigned int *index);

/* That place alone, in a row's figures, ids or texts. */
unsigned int part_index(enum part_id id, const char *name);
