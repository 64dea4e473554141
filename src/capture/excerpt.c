/* SPDX-License-Identifier: MIT */
#include "capture/excerpt.h"

#include "base/tables.h"
#include "model/wall_clock.h"

/* Changes to tasks are only of use to events, so they end this long after the last one. */
#define TASKS_LINGER (10 * SECOND)
/* Past this many, it starts again, and so defines some stacks twice. */
#define MAX_STACKS 16384

struct excerpt {
	struct sink sink;
	struct excerpt_source source;
	GHashTable *stacks, *symbols; /* those that it has defined */
	GHashTable *lost_before;      /* by the catalog's keys */
	bool follows_tasks;
	uint64_t last_event;
};

bool excerpt_is_setup(const struct note *note)
{
	return note->type <= NOTE_LABEL || note->type == NOTE_SLAB_CACHE ||
	       note->type == NOTE_MEMORY_CONTROLLER;
}

static void define_symbol(const struct excerpt *excerpt, uint64_t address)
{
	const struct note *symbol = catalog_symbol(excerpt->source.catalog, address);

	if (symbol && g_hash_table_add(excerpt->symbols, KEY(address)))
		sink_note(excerpt->sink.next, symbol);
}

static void pass_stack(const struct excerpt *excerpt, const struct note *stack)
{
	for (size_t i = 0; i < stack->stack.depth; i++)
		define_symbol(excerpt, stack->stack.frames[i]);
	sink_note(excerpt->sink.next, stack);
}

static void define_stack(const struct excerpt *excerpt, uint32_t id)
{
	const struct note *stack = catalog_stack(excerpt->source.catalog, id);

	if (stack && g_hash_table_add(excerpt->stacks, KEY(id)))
		pass_stack(excerpt, stack);
}

static void pass_loss(const struct excerpt *excerpt, const struct note *note)
{
	struct note own = *note;

	own.loss.count -= MIN(own.loss.count, table_number(excerpt->lost_before, loss_key(note)));
	if (own.loss.count)
		sink_note(excerpt->sink.next, &own);
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct excerpt *excerpt = (struct excerpt *)sink;

	if (note->type == NOTE_LOSS)
		pass_loss(excerpt, note);
	else if (note->type == NOTE_STACK &&
		 g_hash_table_contains(excerpt->stacks, KEY(note->stack.id)))
		pass_stack(excerpt, note); /* again, with the application's frames */
	else if (note_changes_task(note) ? excerpt->follows_tasks :
					   note->type != NOTE_STACK && note->type != NOTE_SYMBOL &&
						   note_type_is_stored(note->type))
		sink_note(sink->next, note);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct excerpt *excerpt = (struct excerpt *)sink;

	if (!excerpt->follows_tasks)
		excerpt->source.describe_tasks(sink->next, excerpt->source.data);
	excerpt->follows_tasks = true;
	for (uint32_t i = 0; i < batch->n_shapes; i++) {
		define_symbol(excerpt, batch->shapes[i].site);
		define_stack(excerpt, batch->shapes[i].stack);
	}
	excerpt->last_event = MAX(excerpt->last_event, batch->events[batch->n_events - 1].time);
	sink_batch(sink->next, batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct excerpt *excerpt = (struct excerpt *)sink;

	if (g_hash_table_size(excerpt->stacks) > MAX_STACKS) {
		g_hash_table_remove_all(excerpt->stacks);
		g_hash_table_remove_all(excerpt->symbols);
	}
	excerpt->follows_tasks &= time < excerpt->last_event + TASKS_LINGER;
	sink_watermark(sink->next, time);
}

/* The excerpt starts by the clocks as they are set at @start, which may not be as at first. */
static void pass_recording(const struct excerpt *excerpt, struct note note, uint64_t start)
{
	const GPtrArray *settings = excerpt->source.catalog->clocks;
	const struct note *setting = wall_clock_setting(excerpt->source.catalog, start);
	struct note clock =
		setting ? clock_setting_advance(setting, start) : *NOTE(NOTE_CLOCK, clock);

	note.recording.start = start;
	note.recording.wall_seconds = clock.clock.wall / SECOND;
	note.recording.wall_nanoseconds = clock.clock.wall % SECOND;
	note.recording.utc_offset = clock.clock.utc_offset;
	sink_note(excerpt->sink.next, &note);
	sink_note(excerpt->sink.next, &clock);
	for (unsigned int i = 0; i < settings->len; i++)
		if (((const struct note *)settings->pdata[i])->clock.time > start)
			sink_note(excerpt->sink.next, settings->pdata[i]);
}

static void pass_setup(const struct excerpt *excerpt, uint64_t start)
{
	for (unsigned int i = 0; i < excerpt->source.setup->len; i++) {
		const struct note *note = excerpt->source.setup->pdata[i];

		if (note->type == NOTE_RECORDING)
			pass_recording(excerpt, *note, MAX(start, note->recording.start));
		else
			sink_note(excerpt->sink.next, note);
	}
}

static void pass_cgroup(void *key, void *value, void *next)
{
	const struct cgroup *cgroup = value;

	if (cgroup->path)
		sink_note(next, NOTE(NOTE_CGROUP, cgroup, cgroup->key, cgroup->born, cgroup->path));
	if (cgroup->gone)
		sink_note(next, NOTE(NOTE_CGROUP_GONE, cgroup, cgroup->key, cgroup->gone, ""));
}

static void pass_value(void *key, void *note, void *next)
{
	sink_note(next, note);
}

static void remember_loss(void *key, void *note, void *lost_before)
{
	g_hash_table_insert(lost_before, key, KEY(((const struct note *)note)->loss.count));
}

static void free_stage(struct sink *sink)
{
	struct excerpt *excerpt = (struct excerpt *)sink;

	g_hash_table_unref(excerpt->stacks);
	g_hash_table_unref(excerpt->symbols);
	g_hash_table_unref(excerpt->lost_before);
	g_free(excerpt);
}

struct sink *excerpt_new(const struct excerpt_source *source, uint64_t start, struct sink *next)
{
	struct excerpt *excerpt = g_new(struct excerpt, 1);
	const struct catalog *catalog = source->catalog;

	*excerpt = (struct excerpt){
		.sink = { take_note, take_batch, take_watermark, next, .free = free_stage },
		.source = *source,
		.stacks = g_hash_table_new(NULL, NULL),
		.symbols = g_hash_table_new(NULL, NULL),
		.lost_before = g_hash_table_new(NULL, NULL),
	};
	pass_setup(excerpt, start);
	g_hash_table_foreach(catalog->cgroups, pass_cgroup, next);
	g_hash_table_foreach(catalog->containers, pass_value, next);
	g_hash_table_foreach(catalog->binaries, pass_value, next);
	g_hash_table_foreach(catalog->losses, remember_loss, excerpt->lost_before);
	for (unsigned int i = 0; catalog->snapshot && i < catalog->snapshot->notes->len; i++)
		sink_note(next, catalog->snapshot->notes->pdata[i]);
	return &excerpt->sink;
}
