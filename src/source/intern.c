/* SPDX-License-Identifier: MIT */
#include "source/intern.h"

#include "host/files.h"
#include "model/limits.h"

#define CACHE_ENTRIES 4096
#define STACKS_PER_GENERATION 4096
#define HINT_BITS 10

struct entry {
	uint32_t hash;
	uint32_t id;
	enum note_type type;
	unsigned int users; /* tables and caches; under the lock */
	size_t size;
	const void *data;
	struct sink *sink;
};

struct interner {
	GMutex lock;
	GHashTable *labels;
	/*
	 * A stack that is looked up moves to the young table. When that is full, the old one goes.
	 */
	GHashTable *young_stacks, *old_stacks;
	uint32_t last_id;
	struct sink *sink;
};

struct intern_cache {
	struct interner *interner;
	struct entry *entries[CACHE_ENTRIES];
	const struct entry *labels[1U << HINT_BITS]; /* labels are never given up */
};

static guint entry_hash(const void *entry)
{
	return ((const struct entry *)entry)->hash;
}

static gboolean entry_equal(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return a->hash == b->hash && a->type == b->type && a->size == b->size &&
	       memcmp(a->data, b->data, a->size) == 0;
}

static void entry_release(void *data)
{
	struct entry *entry = data;

	if (!entry || --entry->users)
		return;
	if (entry->type == NOTE_STACK)
		sink_note(entry->sink,
			  NOTE(NOTE_STACK_UNUSED, stack_unused, entry->id, host_now()));
	g_free(entry);
}

static GHashTable *table_new(void)
{
	return g_hash_table_new_full(entry_hash, entry_equal, entry_release, NULL);
}

struct interner *interner_new(struct sink *sink)
{
	struct interner *interner = g_new0(struct interner, 1);

	g_mutex_init(&interner->lock);
	interner->labels = table_new();
	interner->young_stacks = table_new();
	interner->old_stacks = table_new();
	interner->sink = sink;
	return interner;
}

void interner_free(struct interner *interner)
{
	if (!interner)
		return;
	g_hash_table_unref(interner->labels);
	g_hash_table_unref(interner->young_stacks);
	g_hash_table_unref(interner->old_stacks);
	g_mutex_clear(&interner->lock);
	g_free(interner);
}

uint32_t interner_count(struct interner *interner)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&interner->lock);

	return interner->last_id;
}

struct intern_cache *intern_cache_new(struct interner *interner)
{
	struct intern_cache *cache = g_new0(struct intern_cache, 1);

	cache->interner = interner;
	return cache;
}

void intern_cache_free(struct intern_cache *cache)
{
	g_mutex_lock(&cache->interner->lock);
	for (size_t i = 0; i < CACHE_ENTRIES; i++)
		entry_release(cache->entries[i]);
	g_mutex_unlock(&cache->interner->lock);
	g_free(cache);
}

static struct entry *define(struct interner *interner, const struct entry *wanted)
{
	struct entry *entry = g_malloc0(sizeof(*entry) + wanted->size + 1);

	*entry = *wanted;
	entry->id = ++interner->last_id;
	entry->data = memcpy(entry + 1, wanted->data, wanted->size);
	entry->sink = interner->sink;
	if (entry->type == NOTE_LABEL)
		sink_note(interner->sink, NOTE(NOTE_LABEL, label, entry->id, entry->data));
	else
		sink_note(interner->sink, NOTE(NOTE_STACK, stack, entry->id,
					       entry->size / sizeof(uint64_t), entry->data));
	return entry;
}

/* Puts the entry for @wanted into a cache's @place, in place of what is there. */
static void fetch(struct interner *interner, const struct entry *wanted, struct entry **place)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&interner->lock);
	GHashTable *table = wanted->type == NOTE_LABEL ? interner->labels : interner->young_stacks;
	struct entry *entry = g_hash_table_lookup(table, wanted);

	if (!entry) {
		entry = g_hash_table_lookup(interner->old_stacks, wanted);
		entry = entry ? entry : define(interner, wanted);
		entry->users++;
		g_hash_table_add(table, entry);
	}
	entry->users++;
	entry_release(*place);
	*place = entry;
	if (g_hash_table_size(interner->young_stacks) == STACKS_PER_GENERATION) {
		g_hash_table_unref(interner->old_stacks);
		interner->old_stacks = interner->young_stacks;
		interner->young_stacks = table_new();
	}
}

static uint32_t hash_bytes(const uint8_t *bytes, size_t size)
{
	uint64_t hash = size;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return (uint32_t)((hash ^ word) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static const struct entry *intern(struct intern_cache *cache, enum note_type type, const void *data,
				  size_t size)
{
	struct entry wanted = { hash_bytes(data, size), .type = type, .size = size, .data = data };
	struct entry **place = &cache->entries[wanted.hash % CACHE_ENTRIES];

	if (G_UNLIKELY(!*place || !entry_equal(*place, &wanted)))
		fetch(cache->interner, &wanted, place);
	return *place;
}

uint32_t intern_label(struct intern_cache *cache, const char *text, uint64_t hint)
{
	const struct entry **place =
		&cache->labels[hint * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];

	if (!text || !*text)
		return 0;
	if (G_UNLIKELY(!*place || strcmp((*place)->data, text) != 0))
		*place = intern(cache, NOTE_LABEL, text, strnlen(text, LIMIT_STRING));
	return (*place)->id;
}

uint32_t intern_stack(struct intern_cache *cache, const void *frames, size_t depth)
{
	size_t size = MIN(depth, LIMIT_STACK_DEPTH) * sizeof(uint64_t);

	return depth ? intern(cache, NOTE_STACK, frames, size)->id : 0;
}
