/* SPDX-License-Identifier: MIT */
/*
 * A store is a directory in which a container engine keeps its state. This reads the containers'
 * names from one. It blocks for as long as the file system does, so call it through
 * host/names/names.h.
 */
#pragma once

#include "host/names/engine_directories.h"
#include "model/note.h"

struct store_visitor {
	/* Says whether the container's file is worth reading. */
	bool (*wants)(const char *id, void *data);
	/* Is lent a NOTE_CONTAINER. */
	void (*found)(const struct note *names, void *data);
	void *data;
};

struct store_scan;

struct store {
	const char *directory;
	void (*read_entries)(struct store_scan *scan, const char *directory, GDir *entries);
	size_t max_file_bytes;
	/* If this is set, @directory is under each one that it finds. */
	bool (*find_bases)(const struct engine_search *search, GError **error);
};

/*
 * The system's stores, those of a user, and those of the engines that run inside containers. Each
 * list has the better source of names first, and ends with an empty entry.
 */
extern const struct store system_stores[], home_stores[], nested_stores[];

/*
 * The paths within @root at which @store may be, for the caller to unref. @home is "/" for those
 * that are no user's. It also sets @error if the engine's settings cannot be read.
 */
GPtrArray *store_locate(const struct store *store, const char *root, const char *home,
			GError **error);

/*
 * Makes one pass over @store, whose directory is at @path within @root if it exists. Returns false
 * if permission to read any of it was denied.
 */
bool store_read(const struct store *store, const char *root, const char *path,
		const struct store_visitor *visitor);
