/* SPDX-License-Identifier: MIT */
#include "watch/conceal.h"

#define TEXT_OF(type, member)                       \
	{                                           \
		type, offsetof(struct note, member) \
	}

struct text {
	enum note_type type;
	size_t offset;
};

/* The kernel or kmem chooses these, or they are the paths of cgroups. */
static const struct text public_texts[] = {

	TEXT_OF(NOTE_OOM_KILL, oom_kill.path),
	TEXT_OF(NOTE_OOM_KILL, oom_kill.limited),
	TEXT_OF(NOTE_FACT, fact.name),
	{ 0 },
};

/* kmem writes these, but they may quote a path or an address. */
static const struct text messages[] = {
	TEXT_OF(NOTE_WARNING, warning.text),
	TEXT_OF(NOTE_SNAPSHOT_WARNING, snapshot_warning.text),
	TEXT_OF(NOTE_FACT, fact.value),
	{ 0 },
};

struct original {
	const char **field;
	const char *text;
};

struct concealment {
	GArray *originals;
	GPtrArray *cut_messages;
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

static bool is_among(const struct text *texts, const struct note *note, const char *const *field)
{
	for (; texts->type; texts++)
		if (texts->type == note->type && G_STRUCT_MEMBER_P(note, texts->offset) == field)
			return true;
	return false;
}

static void conceal_text(Concealment *concealment, const struct note *note, const char **field)
{
	const struct original original = { field, *field };

	g_array_append_val(concealment->originals, original);
	*field = "";
	if (is_among(messages, note, field)) {
		*field = conceal_in_message(original.text);
		g_ptr_array_add(concealment->cut_messages, (void *)*field);
	}
}

static bool is_public(const struct note *note, size_t index)
{
	enum part_id part = part_of_note(note->type);

	return part ? !snapshot_parts[part].fields[index - 1].is_private :
		      is_among(public_texts, note, &note->fields[index].text);
}

static void conceal_note(void *data, void *concealment)
{
	struct note *note = data;
	const char *schema = note ? note_schema(note->type) : "";

	for (size_t i = 0; schema[i]; i++)
		if (schema[i] == 's' && !is_public(note, i))
			conceal_text(concealment, note, &note->fields[i].text);
}

static void conceal_notes(Concealment *concealment, GPtrArray *notes)
{
	g_ptr_array_foreach(notes, conceal_note, concealment);
}

static void conceal_track(void *track, void *same, void *concealment)
{
	conceal_note(((struct history_track *)track)->peak_holder, concealment);
}

/* The rest of a catalog defines cgroups, containers, caches, symbols and events, which are all
 * public. */
Concealment *conceal_catalog(struct catalog *catalog)
{
	Concealment *concealment = g_new(Concealment, 1);

	concealment->originals = g_array_new(FALSE, FALSE, sizeof(struct original));
	concealment->cut_messages = g_ptr_array_new_with_free_func(g_free);
	conceal_notes(concealment, catalog->facts);
	conceal_notes(concealment, catalog->warnings);

	conceal_notes(concealment, catalog->oom_kills);
	g_hash_table_foreach(catalog->history->tracks, conceal_track, concealment);
	if (catalog->snapshot)
		conceal_notes(concealment, catalog->snapshot->notes);
	if (catalog->first_snapshot)
		conceal_notes(concealment, catalog->first_snapshot->notes);
	return concealment;
}

void concealment_free(Concealment *concealment)
{
	for (unsigned int i = 0; i < concealment->originals->len; i++) {
		const struct original *original =
			&g_array_index(concealment->originals, struct original, i);

		*original->field = original->text;
	}
	g_array_unref(concealment->originals);
	g_ptr_array_unref(concealment->cut_messages);
	g_free(concealment);
}
