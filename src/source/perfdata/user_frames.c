/* SPDX-License-Identifier: MIT */
#include "source/perfdata/user_frames.h"

#include "model/catalog.h"
#include "model/user_frame.h"

struct held_stack {
	struct note *note; /* as samples.h describes it */
	uint64_t time;	   /* of an event that has it, or 0 */
};

struct user_frames {
	struct sink sink;
	Mappings *mappings;
	GHashTable *held;    /* by id */
	GHashTable *defined; /* a set of frames */
};

static void held_free(void *held)
{
	g_free(((struct held_stack *)held)->note);
	g_free(held);
}

static size_t kernel_depth(const struct note *stack)
{
	size_t depth = 0;

	while (depth < stack->stack.depth &&
	       stack->stack.frames[depth] != (uint64_t)PERF_CONTEXT_USER)
		depth++;
	return depth;
}

static void take_note(struct sink *sink, const struct note *note)
{
	const struct user_frames *frames = (struct user_frames *)sink;
	struct held_stack *held;

	if (note->type != NOTE_STACK || kernel_depth(note) == note->stack.depth) {
		sink_note(sink->next, note);
		return;
	}
	held = g_new0(struct held_stack, 1);
	held->note = note_copy(note);
	g_hash_table_insert(frames->held, KEY(note->stack.id), held);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	const struct user_frames *frames = (struct user_frames *)sink;
	g_autofree struct held_stack **new_stacks = NULL; /* by shape */

	for (uint32_t i = 0; g_hash_table_size(frames->held) && i < batch->n_shapes; i++) {
		struct held_stack *held =
			g_hash_table_lookup(frames->held, KEY(batch->shapes[i].stack));

		if (!held || held->time)
			continue;
		if (!new_stacks)
			new_stacks = g_new0(struct held_stack *, batch->n_shapes);
		new_stacks[i] = held;
	}
	for (uint32_t i = 0; new_stacks && i < batch->n_events; i++)
		if (new_stacks[batch->events[i].shape])
			new_stacks[batch->events[i].shape]->time = batch->events[i].time;
	sink_batch(sink->next, batch);
}

static void free_stage(struct sink *sink)
{
	struct user_frames *frames = (struct user_frames *)sink;

	g_hash_table_unref(frames->held);
	g_hash_table_unref(frames->defined);
	g_free(frames);
}

struct sink *user_frames_new(Mappings *mappings, struct sink *next)
{
	struct user_frames *frames = g_new(struct user_frames, 1);

	*frames = (struct user_frames){ { take_note, take_batch, .next = next, .free = free_stage },
					mappings,
					g_hash_table_new_full(NULL, NULL, NULL, held_free),
					g_hash_table_new(NULL, NULL) };
	return &frames->sink;
}

static uint64_t define_frame(const struct user_frames *frames, GHashTable *build_ids,
			     const struct mapping *mapping, uint64_t address)
{
	const char *listed = g_hash_table_lookup(build_ids, mapping->path);
	g_autofree struct note *symbol = user_frame_define(&(struct user_place){
		mapping->path, listed && !*mapping->build_id ? listed : mapping->build_id,
		address - mapping->start + mapping->offset, "", "" });

	if (g_hash_table_add(frames->defined, KEY(symbol->symbol.address)))
		sink_note(frames->sink.next, symbol);
	return symbol->symbol.address;
}

/* perf follows frame pointers even where there are none, so the stack ends where there is no code.
 */
static void define_stack(const struct user_frames *frames, GHashTable *build_ids,
			 const struct held_stack *held)
{
	const uint64_t *words = held->note->stack.frames;
	size_t last = held->note->stack.depth - 1;
	size_t marker = kernel_depth(held->note);
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct moment moment = { words[last], held->time }, unknown;

	g_array_append_vals(all, words, marker);
	for (size_t i = marker + 1; i < last; i++) {
		/* All but the first are return addresses, which come after their calls. */
		uint64_t address = words[i] - (i > marker + 1);
		const struct mapping *mapping =
			mappings_find(frames->mappings, moment, address, &unknown);
		uint64_t frame;

		if (!mapping)
			break;
		frame = define_frame(frames, build_ids, mapping, address);
		g_array_append_val(all, frame);
	}
	sink_note(frames->sink.next,
		  NOTE(NOTE_STACK, stack, held->note->stack.id, all->len, (uint64_t *)all->data));
}

bool user_frames_finish(struct sink *stage, GHashTable *build_ids)
{
	const struct user_frames *frames = (struct user_frames *)stage;
	const struct held_stack *held;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, frames->held);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&held))
		define_stack(frames, build_ids, held);
	return g_hash_table_size(frames->defined);
}
