/* SPDX-License-Identifier: MIT */
/* The table of keys: what rows can be grouped and filtered by. */
#pragma once

#include "document/cell.h"
#include "model/attribution.h"
#include "query/frames.h"

#define INTERRUPT "[interrupt]"

/* Which rows have a value for a key. */
enum key_scope {
	OF_EVENTS,
	OF_SNAPSHOTS_TOO,
	OF_HOLDERS,
};

struct key {
	const char *name;
	const char *alias; /* or NULL */
	const char *help;
	enum unit unit;
	enum key_scope scope;
	struct cell (*value)(const struct key *key, const struct key_formatter *formatter,
			     const struct attribution *attribution);
	/* The parts of an attribution that the value depends on. */
	struct {
		uint16_t offset;
		uint16_t size;
	} members[2];
};

enum key_id {
	BY_CONTAINER,
	BY_POD,
	BY_IMAGE,
	BY_CGROUP,
	BY_CGID,
	BY_CGROUP_ID,
	BY_PIDNS,
	BY_MNTNS,
	BY_NETNS,
	BY_UTSNS,
	BY_IPCNS,
	BY_USERNS,
	BY_CGROUPNS,
	BY_CALLSITE,
	BY_FUNCTION,
	BY_MODULE,
	BY_STACK,
	BY_CACHE,
	BY_SIZE,
	BY_GFP,
	BY_NODE,
	BY_PTR,
	BY_COMM,
	BY_PID,
	BY_TID,
	BY_CPU,
	BY_CONTEXT,
	BY_EVENT,
	BY_HOST,
	BY_KIND,
	BY_OWNER,
	BY_SYSCALL,
	BY_SRCLINE,
	BY_WORKLOAD,
	BY_HOLDER,
	BY_HOLDER_PID,
	BY_HOLDER_CONTAINER,
	BY_OBJECT,
	BY_USER_FUNCTION,
	N_KEYS,
};

/* A list of keys, such as KEYS(BY_CALLSITE, BY_CACHE). NULL stands for an empty one. */
#define KEYS(...) ((const enum key_id[]){ __VA_ARGS__, N_KEYS })

/* Ends with an empty entry. */
extern const struct key keys[N_KEYS + 1];

/* For views: the "file:line" of each frame of BY_STACK. */
extern const struct key key_lines;

/* Its text is valid until the next value. */
struct cell key_value(const struct key *key, const struct key_formatter *formatter,
		      const struct attribution *attribution);

/* Adds to @list those of @ids that are not in it yet. */
void keys_append(GPtrArray *list, const enum key_id *ids);

/* By name or alias, in any case. NULL if there is none. */
const struct key *key_find(const char *name);

/* A key for a decoder's attribute. It borrows @name, and the caller frees it with g_free(). */
struct key *key_for_attribute(const char *name);

/* The key for one of a part's own texts. */
struct key key_for_part(enum part_id part, const char *name);

/* Whether the cgroup, or the host, is all that @key depends on. */
bool key_is_about_cgroup(const struct key *key);
/* Whether it names the allocating code: its call site, its function or its stack. */
bool key_is_about_code(const struct key *key);

/* Sets the bytes of @mask that @key depends on. */
void key_mark(const struct key *key, struct attribution *mask);

/* Records that objects of @attribution's call site and size belong to the cache @label. */
void key_infer_label(GHashTable *inferred_labels, const struct attribution *attribution,
		     uint32_t label);
