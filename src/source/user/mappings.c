/* SPDX-License-Identifier: MIT */
#include "source/user/mappings.h"

#include "base/text.h"
#include "model/user_frame.h"

/* A process with more starts a new history. */
#define MOST_CHANGES 4096
#define MOST_ANCESTORS 64
#define MISC_MMAP_BUILD_ID (1U << 14)
#define DELETED " (deleted)"

enum change_kind {
	CHANGE_MAP,
	CHANGE_EXEC, /* nothing from before it is left */
	CHANGE_FORK, /* what was before it is the parent's */
};

struct change {
	uint64_t time;
	enum change_kind kind;
	uint32_t parent;
	struct mapping *mapping;
};

struct process {
	GArray *changes; /* in order of time */
	uint64_t last_heard;
	uint64_t ended;
};

struct mappings {
	GHashTable *processes; /* by pid */
};

static void change_clear(void *change)
{
	g_free(((struct change *)change)->mapping);
}

static void process_free(void *process)
{
	g_array_unref(((struct process *)process)->changes);
	g_free(process);
}

Mappings *mappings_new(void)
{
	Mappings *mappings = g_new(Mappings, 1);

	mappings->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	return mappings;
}

void mappings_free(Mappings *mappings)
{
	if (!mappings)
		return;
	g_hash_table_unref(mappings->processes);
	g_free(mappings);
}

static struct process *process_at(const Mappings *mappings, struct moment moment)
{
	void *key = GUINT_TO_POINTER(moment.pid);
	struct process *process = g_hash_table_lookup(mappings->processes, key);

	if (!process) {
		process = g_new0(struct process, 1);
		process->changes = g_array_new(FALSE, FALSE, sizeof(struct change));
		g_array_set_clear_func(process->changes, change_clear);
		g_hash_table_insert(mappings->processes, key, process);
	}
	process->last_heard = MAX(process->last_heard, moment.time);
	return process;
}

static const struct change *change_at(const struct process *process, unsigned int index)
{
	return &g_array_index(process->changes, struct change, index);
}

static unsigned int changes_until(const struct process *process, uint64_t time)
{
	unsigned int count = process->changes->len;

	while (count && change_at(process, count - 1)->time > time)
		count--;
	return count;
}

static void add_change(const Mappings *mappings, uint32_t pid, struct change change)
{
	struct process *process = process_at(mappings, (struct moment){ pid, change.time });

	if (change.kind == CHANGE_FORK && change.time > process->ended)
		process->ended = 0; /* its pid is in use again */
	if (process->changes->len == MOST_CHANGES)
		g_array_set_size(process->changes, 0);
	g_array_insert_val(process->changes, changes_until(process, change.time), change);
}

static struct mapping *mapping_new(const struct mapping *numbers, const char *path)
{
	bool has_file = (*path == '/' && path[1] != '/') || g_str_equal(path, "[vdso]");
	const char *name = has_file ? path : GENERATED_CODE;
	size_t length = strlen(name) - (g_str_has_suffix(name, DELETED) ? strlen(DELETED) : 0);
	struct mapping *mapping = g_malloc0(sizeof(*mapping) + length + 1);

	*mapping = *numbers;
	memcpy(mapping->path, name, length);
	mapping->path[length] = '\0';
	return mapping;
}

static void parse_identity(struct cursor *body, uint16_t misc, struct mapping *mapping)
{
	g_autofree char *hex = NULL;
	const void *id;
	uint8_t size;

	if (!(misc & MISC_MMAP_BUILD_ID)) {
		mapping->device = cursor_u64(body);
		mapping->inode = cursor_u64(body);
		mapping->generation = cursor_u64(body);
		return;
	}
	size = (uint8_t)cursor_u32(body);
	id = cursor_bytes(body, MAPPED_ID_BYTES);
	hex = text_hex(id, id ? MIN(size, MAPPED_ID_BYTES) : 0);
	g_strlcpy(mapping->build_id, hex, sizeof(mapping->build_id));
}

/* NULL unless it is of an application's code. @body is past the pid. */
static struct mapping *parse_mapping(const struct record *record, struct cursor body)
{
	struct mapping numbers = { 0 };
	const char *path;

	cursor_u32(&body);
	numbers.start = cursor_u64(&body);
	numbers.end = numbers.start + cursor_u64(&body);
	numbers.offset = cursor_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		parse_identity(&body, record->misc, &numbers);
		cursor_u64(&body);
	}
	path = cursor_string(&body);
	if (body.failed || (record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return NULL;
	return mapping_new(&numbers, path);
}

const struct mapping *mappings_add_record(Mappings *mappings, const struct record_format *format,
					  const struct record *record, uint32_t *pid)
{
	struct cursor body = record->body;
	struct change change = { 0 };
	struct sample trailer;

	record_parse_trailer(format, body, &trailer);
	change.time = trailer.time;
	*pid = cursor_u32(&body);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		change.mapping = parse_mapping(record, body);
		if (!change.mapping)
			return NULL;
		break;
	case PERF_RECORD_COMM:
		change.kind = CHANGE_EXEC;
		if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
			return NULL;
		break;
	case PERF_RECORD_FORK:
		change.kind = CHANGE_FORK;
		change.parent = cursor_u32(&body);
		/* That is a new thread, or a fork that perf made up for a task that it found. */
		if (change.parent == *pid || !change.time)
			return NULL;
		break;
	case PERF_RECORD_EXIT:
		cursor_u32(&body);
		if (cursor_u32(&body) == *pid)
			process_at(mappings, (struct moment){ *pid, change.time })->ended =
				change.time;
		return NULL;
	default:
		return NULL;
	}
	add_change(mappings, *pid, change);
	return change.mapping;
}

/* "start-end r-xp offset major:minor inode   path" */
static struct mapping *parse_line(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 6);
	struct mapping numbers = { 0 };
	char *rest;

	if (g_strv_length(words) < 6 || !strchr(words[1], 'x') || !strchr(words[0], '-') ||
	    !strchr(words[3], ':'))
		return NULL;
	numbers.start = g_ascii_strtoull(words[0], &rest, 16);
	numbers.end = g_ascii_strtoull(rest + 1, NULL, 16);
	numbers.offset = g_ascii_strtoull(words[2], NULL, 16);
	numbers.device = g_ascii_strtoull(words[3], &rest, 16);
	numbers.device |= g_ascii_strtoull(rest + 1, NULL, 16) << 32;
	numbers.inode = g_ascii_strtoull(words[4], NULL, 10);
	return mapping_new(&numbers, g_strchug(words[5]));
}

bool mappings_add_listing(Mappings *mappings, struct moment moment, char **lines)
{
	const struct process *process = process_at(mappings, moment);

	for (unsigned int i = changes_until(process, moment.time); i < process->changes->len; i++)
		if (change_at(process, i)->kind != CHANGE_MAP)
			return false;
	if (!*lines || !**lines)
		return false;
	add_change(mappings, moment.pid, (struct change){ moment.time, CHANGE_EXEC });
	for (; *lines && process->changes->len < MOST_CHANGES; lines++) {
		struct mapping *mapping = parse_line(*lines);

		if (mapping)
			add_change(mappings, moment.pid,
				   (struct change){ moment.time, .mapping = mapping });
	}
	return true;
}

/* The last change that maps @address, or that began the process's memory. Else NULL. */
static const struct change *find_change(const struct process *process, uint64_t time,
					uint64_t address)
{
	for (unsigned int i = changes_until(process, time); i--;) {
		const struct mapping *mapping = change_at(process, i)->mapping;

		if (!mapping || (address >= mapping->start && address < mapping->end))
			return change_at(process, i);
	}
	return NULL;
}

const struct mapping *mappings_find(Mappings *mappings, struct moment moment, uint64_t address,
				    struct moment *unknown)
{
	*unknown = (struct moment){ 0 };
	for (int generation = 0; generation < MOST_ANCESTORS; generation++) {
		const struct change *change =
			find_change(process_at(mappings, moment), moment.time, address);

		if (!change)
			*unknown = moment;
		if (!change || change->kind != CHANGE_FORK)
			return change ? change->mapping : NULL;
		moment = (struct moment){ change->parent, change->time };
	}
	return NULL;
}

void mappings_forget(Mappings *mappings, uint64_t ended, uint64_t idle)
{
	struct process *process;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, mappings->processes);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&process))
		if (process->last_heard < idle || (process->ended && process->ended < ended))
			g_hash_table_iter_remove(&iter);
}
