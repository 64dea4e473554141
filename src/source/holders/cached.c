/* SPDX-License-Identifier: MIT */
#include "source/holders/cached.h"

#include "base/tables.h"
#include "base/units.h"
#include "source/scan/filesystems.h"
#include "source/scan/slab_sample.h"

/* Fewer are not worth a sample. */
#define FEWEST_NODES 256

static void files_free(void *data)
{
	g_free(((struct cached_files *)data)->directory);
	g_free(data);
}

void cached_init(struct cached *cached, Scan *scan)
{
	*cached = (struct cached){ scan, pairs_new(files_free) };
}

void cached_clear(struct cached *cached)
{
	g_hash_table_unref(cached->all);
}

/* NULL if the superblock is none, or if the table is full. */
static struct cached_files *find_or_add(const struct cached *cached,
					const struct slab_object *object, uint64_t superblock)
{
	struct cached_files wanted = { object->payer, superblock, .dentry_cache = object->cache };
	struct cached_files *files = g_hash_table_lookup(cached->all, &wanted);

	if (files)
		return files;
	wanted.filesystem = filesystems_of_superblock(cached->scan->filesystems, superblock);
	if (!wanted.filesystem ||
	    g_hash_table_size(cached->all) >= cached->scan->request.limits.entries)
		return NULL;
	wanted.is_kept = filesystems_keeps_dentries(wanted.filesystem);
	return pairs_get(cached->all, &wanted);
}

void cached_add_dentry(struct cached *cached, const struct slab_object *object)
{
	const struct layout *layout = &cached->scan->target->layout;
	uint64_t superblock = load_u64(object->bytes + layout->dentry.superblock);
	uint64_t parent = load_u64(object->bytes + layout->dentry.parent);
	uint64_t inode = load_u64(object->bytes + layout->dentry.inode);
	struct cached_files *files = cached->last;

	/* One that is its own parent, as a pipe's is, lies under no mount point. */
	if (!filesystems_dentry_is_live(layout, object->bytes, object->payer->cgroup) ||
	    parent == object->address)
		return;
	if (!files || files->payer != object->payer || files->superblock != superblock)
		files = cached->last = find_or_add(cached, object, superblock);
	if (!files)
		return;
	if (files->is_kept) {
		kept_mark(cached->scan->kept, object->address);
		kept_mark(cached->scan->kept, inode);
	}
	files->dentries++;
	files->positive += inode != 0;
	files->inode = inode ? inode : files->inode;
	/* A directory that has most of them is the favourite in the end. */
	if (!files->lead)
		files->favourite = parent;
	files->lead += files->favourite == parent ? 1 : -1;
}

static void take_claims(struct cached_files *files, const struct walk *walk)
{
	const struct scan_target *target = walk->scan->target;
	double claimed = *kept_count(walk->scan->kept, files->payer, files->superblock);

	files->device =
		kernel_read_number(target->memory, files->superblock, target->layout.fs.device, 4);
	files->directory = filesystems_directory_path(walk->scan->filesystems, files->favourite);
	files->is_in_one_directory = (double)files->lead > files->dentries / 4;
	files->dentries = MAX(files->dentries - claimed, 0);
	files->positive = MAX(files->positive - claimed, 0);
	files->dentry_bytes =
		files->dentries * (double)payer_object_bytes(files->payer, files->dentry_cache);
	files->inode_cache = locate(walk->scan, walk->reader, files->inode).cache;
}

static double unclaimed_inodes(const struct cached_files *files, const struct kept *kept)
{
	size_t paid_for = table_number(files->payer->objects, files->inode_cache);

	return MAX((double)paid_for - kept_in_cache(kept, files->payer, files->inode_cache), 0);
}

static void count_as_kept(const struct cached_files *files, const struct kept *kept)
{
	*kept_count(kept, files->payer, (uintptr_t)files->dentry_cache) += files->dentries;
	*kept_count(kept, files->payer, (uintptr_t)files->inode_cache) += files->inodes;
}

struct indexes {
	const struct walk *walk;
	GHashTable *
		tallies; /* by payer: how many nodes were sampled, and how many of those are kept */
};

static void sample_node(const struct payer *payer, uint64_t node, void *data)
{
	const struct indexes *indexes = data;
	Reader *reader = indexes->walk->reader;
	uint64_t *tally = g_hash_table_lookup(indexes->tallies, payer);
	const char *filesystem;

	if (!tally)
		return;
	filesystem = filesystems_of_mapping(
		indexes->walk->scan->filesystems,
		AROUND(reader, FIELD(reader, node, xa_node, array), address_space, i_pages));
	tally[0]++;
	tally[1] += filesystem && filesystems_is_in_memory(filesystem);
}

static gboolean is_of_nodes(void *address, void *cache, void *unused)
{
	return g_str_equal(((const struct slab_cache *)cache)->name, "radix_tree_node");
}

/* The index of a file's pages stays as long as they do. A sample tells which part is of a tmpfs. */
static void keep_indexes(const GList *all, const struct walk *walk)
{
	g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const struct slab_cache *cache = g_hash_table_find(walk->scan->caches, is_of_nodes, NULL);
	const struct payer *payer;
	const uint64_t *tally;
	GHashTableIter iter;

	for (const GList *item = all; item; item = item->next) {
		const struct cached_files *files = item->data;

		if (files->payer->cgroup && filesystems_is_in_memory(files->filesystem) &&
		    table_number(files->payer->objects, cache) >= FEWEST_NODES)
			g_hash_table_insert(tallies, (void *)files->payer, g_new0(uint64_t, 2));
	}
	if (g_hash_table_size(tallies))
		slab_sample_visit(walk->scan, walk->reader, cache, sample_node,
				  &(struct indexes){ walk, tallies });
	g_hash_table_iter_init(&iter, tallies);
	while (g_hash_table_iter_next(&iter, (void **)&payer, (void **)&tally)) {
		double kept = (double)table_number(payer->objects, cache) * (double)tally[1] /
			      (double)MAX(tally[0], 1);

		*kept_count(walk->scan->kept, payer, (uintptr_t)cache) += kept;
		walk->scan->kept->slab_bytes += (uint64_t)kept * cache->size;
	}
}

static int by_inode_cache(const void *left, const void *right)
{
	const struct cached_files *a = left;
	const struct cached_files *b = right;

	if (a->payer != b->payer)
		return a->payer < b->payer ? -1 : 1;
	return COMPARE(a->inode_cache, b->inode_cache);
}

/*
 * Each positive dentry has an inode, as far as its payer has inodes that nobody has claimed. An
 * inode may outlive its dentry, so where a payer uses one filesystem of a type, that gets them all.
 */
void cached_finish(struct cached *cached, const struct walk *walk)
{
	g_autoptr(GList) all = g_hash_table_get_keys(cached->all);
	double left = 0;

	for (const GList *item = all; item; item = item->next)
		take_claims(item->data, walk);
	keep_indexes(all, walk);
	all = g_list_sort(all, by_inode_cache);
	for (const GList *item = all; item; item = item->next) {
		struct cached_files *files = item->data;
		bool is_first = !item->prev || by_inode_cache(item->prev->data, files);
		bool is_alone =
			is_first && (!item->next || by_inode_cache(item->next->data, files));

		if (files->inode_cache) {
			left = is_first ? unclaimed_inodes(files, walk->scan->kept) : left;
			files->inodes = is_alone && g_str_has_prefix(files->inode_cache->name,
								     files->filesystem) ?
						left :
						MIN(left, files->positive);
			files->inode_bytes =
				files->inodes *
				(double)payer_object_bytes(files->payer, files->inode_cache);
			left -= files->inodes;
		}
		if (files->is_kept)
			count_as_kept(files, walk->scan->kept);
	}
}
