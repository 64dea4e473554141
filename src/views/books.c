/* SPDX-License-Identifier: MIT */
#include "views/books.h"

struct book {
	const struct note *figures[N_PHASES];
	const struct cgroup *cgroup;
	uint64_t change; /* of the whole subtree, which is what the kernel reports */
	uint64_t below;	 /* the children's part of it */
	bool known;
};

static GHashTable *read_books(const struct catalog *catalog)
{
	GHashTable *books = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	struct cgroup *cgroup;
	struct book *book;
	GHashTableIter iter;

	for (unsigned int i = 0; i < catalog->snapshots->len; i++) {
		const struct note *note = catalog->snapshots->pdata[i];

		if (note->type != NOTE_MEMORY)
			continue;
		book = g_hash_table_lookup(books, note->memory.path);
		if (!book)
			g_hash_table_insert(books, (char *)note->memory.path,
					    book = g_new0(struct book, 1));
		book->figures[note->memory.phase] = note;
	}
	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup)) {
		book = cgroup->path && !cgroup->gone ? g_hash_table_lookup(books, cgroup->path) :
						       NULL;
		if (!book || !book->figures[PHASE_END] ||
		    (!cgroup->born && !book->figures[PHASE_START]))
			continue;
		book->known = true;
		book->cgroup = cgroup;
		book->change = book->figures[PHASE_END]->memory.bytes;
		if (cgroup->born < catalog->recording->recording.start &&
		    book->figures[PHASE_START])
			book->change -= book->figures[PHASE_START]->memory.bytes;
	}
	return books;
}

static void add_books(const struct analysis *analysis, const Grouping *grouping,
		      struct book_entry *entries)
{
	g_autoptr(GHashTable) books = read_books(analysis->catalog);
	g_autoptr(GList) all = g_hash_table_get_values(books);

	for (const GList *item = all; item; item = item->next) {
		const struct book *book = item->data;
		g_autofree char *above =
			book->known ? g_path_get_dirname(book->cgroup->path) : NULL;
		struct book *parent = above ? g_hash_table_lookup(books, above) : NULL;

		if (parent)
			parent->below += book->change;
	}
	for (const GList *item = all; item; item = item->next) {
		const struct book *book = item->data;
		const struct origin origin = { .cgroup = book->cgroup };
		const struct group *group =
			book->known ? grouping_find_origin(grouping, analysis, &origin) : NULL;
		struct book_entry *entry = group ? &entries[group->rank] : NULL;

		if (entry)
			*entry = (struct book_entry){
				(int64_t)(entry->change + book->change - book->below), true,
				book->figures[PHASE_END]->memory.legacy
			};
	}
}

/* The books are of all that a cgroup did, between the two ends of the recording. */
static bool covers_whole_cgroups(const struct analysis *analysis)
{
	const Query *query = analysis->query;

	for (unsigned int i = 0; i < query->filters->len; i++)
		if (!key_is_about_cgroup(g_array_index(query->filters, struct filter, i).key))
			return false;
	return !query->from && query->to == UINT64_MAX &&
	       !(analysis->catalog->recording->recording.flags & RECORDING_SOME_CPUS);
}

struct book_entry *books_by_group(const GPtrArray *analyses, const Grouping *grouping)
{
	struct book_entry *entries = g_new0(struct book_entry, grouping->groups->len);

	for (unsigned int i = 0; i < grouping->keys->len; i++)
		if (!key_is_about_cgroup(grouping->keys->pdata[i]))
			return entries;
	for (unsigned int i = 0; i < analyses->len; i++) {
		const struct analysis *analysis = analyses->pdata[i];

		if (covers_whole_cgroups(analysis))
			add_books(analysis, grouping, entries);
	}
	return entries;
}
