/* SPDX-License-Identifier: MIT */
/* Who keeps each container's memory alive: processes, namespaces and filesystems. */
#include "host/memory/process_list.h"
#include "source/holders/cached.h"
#include "source/holders/classes.h"
#include "source/scan/filesystems.h"
#include "source/snapshot/collector.h"
#include "source/snapshot/places.h"

/* Where only few holders are kept, a payer's smaller ones become one row. */
#define SMALLEST_OF_FEW (256 << 10)

struct holders {
	Scan *scan;
	struct cached cached;
	struct walk *walk;
	bool is_whole;
};

static void *begin(Scan *scan)
{
	struct holders *holders;

	if (scan->request.is_brief || !scan->has_objects ||
	    members_lacking(scan->target->layout.members, CLASS_TASKS))
		return NULL;
	holders = g_new0(struct holders, 1);
	holders->scan = scan;
	scan->kept = kept_new(scan->target);
	cached_init(&holders->cached, scan);
	return holders;
}

static void holders_free(void *state)
{
	struct holders *holders = state;

	cached_clear(&holders->cached);
	g_clear_pointer(&holders->walk, walk_free);
	g_free(holders);
}

static bool wants_objects(void *holders, const struct slab_cache *cache)
{
	return filesystems_are_dentries(&((struct holders *)holders)->scan->target->layout,
					cache->name, cache->size - cache->left_pad);
}

static void visit_object(void *holders, const struct slab_object *object)
{
	cached_add_dentry(&((struct holders *)holders)->cached, object);
}

static void finish(void *state)
{
	struct holders *holders = state;

	holders->walk = walk_new(holders->scan);
	processes_hold(holders->walk);
	cached_finish(&holders->cached, holders->walk);
	holders->is_whole = !holders->walk->reader->is_stopped;
	kept_finish(holders->scan->kept, holders->scan, holders->walk->reader);
	walk_finish(holders->walk);
}

struct writer {
	struct accounts *accounts;
	GHashTable *small; /* a struct holder_row for each payer, where few are kept */
};

static void note_row(const struct accounts *accounts, const struct holder_row *row)
{
	enum payer_type paid_by;
	uint64_t key;

	if (!accounts_identify(accounts, row->payer, &key, &paid_by))
		return;
	sink_note(accounts->sink,
		  PART_NOTE(PART_HOLDERS, { accounts->snapshot }, { key }, { paid_by },
			    { (uint64_t)(row->bytes + 0.5) }, { row->count }, { HOLDING_OBJECTS },
			    { row->holder.cgroup ?
				      CGROUP_KEY(accounts->charges->hierarchy, row->holder.cgroup) :
				      0 },
			    { row->holder.pid }, { row->holder.inner_pid },
			    { .text = row->holder.name }, { .text = row->object },
			    { .text = row->example }));
}

static void add_row(const struct writer *writer, struct holder_row row)
{
	struct holder_row *small = g_hash_table_lookup(writer->small, row.payer);

	if (!writer->accounts->few_holders || row.bytes >= SMALLEST_OF_FEW) {
		if (row.count || row.bytes >= 1)
			note_row(writer->accounts, &row);
		return;
	}
	if (!small) {
		small = g_memdup2(&(struct holder_row){ .payer = row.payer, .object = OVERFLOWED },
				  sizeof(*small));
		g_hash_table_insert(writer->small, (void *)row.payer, small);
	}
	small->bytes += row.bytes;
}

static void add_files(const struct writer *writer, const struct cached_files *files)
{
	struct place place = places_find(writer->accounts, files->payer, files->device,
					 files->directory ? files->directory : "/");
	g_autofree char *example = files->directory && files->is_in_one_directory ?
					   g_strconcat("most are in ", place.path, NULL) :
					   NULL;
	struct holder_row row = { { files->payer->exited ? 0 : files->payer->cgroup,
				    .name = place.point ? place.point : files->filesystem },
				  files->payer,
				  "cached dentry",
				  files->dentry_bytes,
				  (uint64_t)(files->dentries + 0.5),
				  example };

	if (filesystems_is_in_memory(files->filesystem)) {
		row.object = "tmpfs file";
		row.bytes += files->inode_bytes;
		add_row(writer, row);
	} else {
		add_row(writer, row);
		add_row(writer, (struct holder_row){ row.holder, row.payer, "cached inode",
						     files->inode_bytes,
						     (uint64_t)(files->inodes + 0.5), example });
	}
	g_free(place.path);
}

/* A cgroup pays for its compressed user pages as for kernel memory. */
static void add_zswap(const struct accounts *accounts)
{
	for (unsigned int i = 0; i < accounts->charges->all->len; i++) {
		const struct charge *charge = accounts->charges->all->pdata[i];

		if (charge->zswap > 0)
			sink_note(accounts->sink,
				  PART_NOTE(PART_HOLDERS, { accounts->snapshot }, { charge->key },
					    { PAYER_CGROUP }, { charge->zswap }, { 0 }, { 0 },
					    { charge->key }, { 0 }, { 0 }, { .text = "zswap" },
					    { .text = "compressed user page" }));
	}
}

static void note(void *state, struct accounts *accounts)
{
	const struct holders *holders = state;
	g_autoptr(GHashTable) small = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GList) cached = g_hash_table_get_keys(holders->cached.all);
	const struct writer writer = { accounts, small };
	GHashTableIter iter;
	void *row;

	for (unsigned int i = 0; i < holders->walk->rows->len; i++)
		add_row(&writer, g_array_index(holders->walk->rows, struct holder_row, i));
	if (!holders->is_whole)
		accounts_warn(
			accounts,
			"the walk over the processes was interrupted, so more is " UNEXPLAINED);
	/* What the rest of the walk would have claimed must not pass for cached. */
	for (const GList *item = cached; holders->is_whole && item; item = item->next)
		places_add_use(accounts, ((struct cached_files *)item->data)->payer,
			       ((struct cached_files *)item->data)->device);
	for (const GList *item = cached; holders->is_whole && item; item = item->next)
		add_files(&writer, item->data);
	add_zswap(accounts);
	g_hash_table_iter_init(&iter, small);
	while (g_hash_table_iter_next(&iter, NULL, &row))
		note_row(accounts, row);
	accounts->flags |= SNAPSHOT_HOLDERS | (holders->is_whole ? SNAPSHOT_KNOWS_KEPT : 0);
}

/* /proc does not say who pays, which as a rule is the process's own cgroup. */
static void note_listed(const struct process_holding *holding, const struct accounts *accounts)
{
	bool pays = CGROUP_KEY_ID(holding->cgroup) > ROOT_CGROUP_ID;

	sink_note(accounts->sink,
		  PART_NOTE(PART_HOLDERS, { accounts->snapshot }, { pays ? holding->cgroup : 0 },
			    { pays	      ? PAYER_CGROUP :
			      holding->cgroup ? PAYER_NOBODY :
						PAYER_UNKNOWN },
			    { holding->bytes }, { holding->count },
			    { HOLDING_OBJECTS | (holding->has_bytes ? 0 : HOLDING_NO_BYTES) },
			    { holding->cgroup }, { holding->pid }, { holding->inner_pid },
			    { .text = holding->name }, { .text = holding->object },
			    { .text = "" }));
}

void holders_note_listed(const GArray *holdings, struct accounts *accounts)
{
	for (unsigned int i = 0; i < holdings->len; i++)
		note_listed(&g_array_index(holdings, struct process_holding, i), accounts);
	accounts->flags |= SNAPSHOT_HOLDERS;
}

const struct collector collector_holders = {
	{ begin, NULL, wants_objects, visit_object, finish, holders_free }, note
};
