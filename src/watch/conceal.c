/* SPDX-License-Identifier: MIT */
#include "watch/conceal.h"

struct hidden_text {
	const char **field;
	const char *original;
	char *cut_message; /* that stands in its place, or NULL */
};

char *conceal_in_message(const char *message)
{
	/* A path may have spaces, so nothing after its first word is safe. */
	g_autoptr(GRegex) private_part =
		g_regex_new("\\S*(/|0x[0-9a-f]|\\bff[0-9a-f]{14}\\b).*",
			    G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_CASELESS, 0, NULL);

	return g_regex_replace_literal(private_part, message, -1, 0,
				       "[the rest is in kmem's log only]", 0, NULL);
}

/* kmem writes these, but they may quote a path or an address. */
static bool is_message(const struct note *note, const char *const *field)
{
	return (note->type == NOTE_WARNING && field == &note->warning.text) ||
	       (note->type == NOTE_SNAPSHOT_WARNING && field == &note->snapshot_warning.text) ||
	       (note->type == NOTE_FACT && field == &note->fact.value);
}

static void conceal_text(GArray *hidden, const struct note *note, const char **field)
{
	const struct hidden_text text = { field, *field,
					  is_message(note, field) ? conceal_in_message(*field) :
								    NULL };

	g_array_append_val(hidden, text);
	*field = text.cut_message ? text.cut_message : "";
}

static void reveal_text(void *data)
{
	const struct hidden_text *text = data;

	*text->field = text->original;
	g_free(text->cut_message);
}

/* The kernel or kmem chooses these, or they are the paths of cgroups. */
static bool is_public(const struct note *note, size_t index)
{
	const char *const *field = &note->fields[index].text;
	enum part_id part = part_of_note(note->type);

	if (part)
		return !snapshot_parts[part].fields[index - 1].is_private;
	if (note->type == NOTE_OOM_KILL)
		return field == &note->oom_kill.path || field == &note->oom_kill.limited;
	return note->type == NOTE_FACT && field == &note->fact.name;
}

static void conceal_note(void *data, void *hidden)
{
	struct note *note = data;
	const char *schema = note ? note_schema(note->type) : "";

	for (size_t i = 0; schema[i]; i++)
		if (schema[i] == 's' && !is_public(note, i))
			conceal_text(hidden, note, &note->fields[i].text);
}

static void conceal_track(void *track, void *same, void *hidden)
{
	conceal_note(((struct history_track *)track)->peak_holder, hidden);
}

/* The rest of a catalog defines cgroups, containers, caches, symbols and events, which are all
 * public. */
GArray *conceal_catalog(struct catalog *catalog)
{
	GArray *hidden = g_array_new(FALSE, FALSE, sizeof(struct hidden_text));

	g_array_set_clear_func(hidden, reveal_text);
	g_ptr_array_foreach(catalog->facts, conceal_note, hidden);
	g_ptr_array_foreach(catalog->warnings, conceal_note, hidden);
	g_ptr_array_foreach(catalog->oom_kills, conceal_note, hidden);
	g_hash_table_foreach(catalog->history->tracks, conceal_track, hidden);
	if (catalog->snapshot)
		g_ptr_array_foreach(catalog->snapshot->notes, conceal_note, hidden);
	if (catalog->first_snapshot)
		g_ptr_array_foreach(catalog->first_snapshot->notes, conceal_note, hidden);
	return hidden;
}
