/* SPDX-License-Identifier: MIT */
/* Counts dentries by payer and directory, in a table of bounded size. */
#include "base/tables.h"
#include "base/units.h"
#include "source/scan/filesystems.h"
#include "source/snapshot/collector.h"
#include "source/snapshot/places.h"

#define DIRECTORIES_PER_PAYER 5
#define DEEPEST_DIRECTORY 64
/* A directory is named if it has one part in this many of its payer's dentries. */
#define TELLING_SHARE 20

/* The dentries that one payer has in one directory. */
struct dentry_group {
	const struct payer *payer;
	const char *filesystem;
	uint32_t device;
	char *directory; /* from the filesystem's root; OVERFLOWED; or NULL for all the others */
	uint64_t count, negative, bytes;
};

struct directory {
	/* A directory's dentry. For those that lie in none, such as a pipe's, their superblock. */
	uint64_t place;
	struct dentry_group group; /* with the place, its payer tells one entry from another */
	uint64_t superblock;
	uint64_t parent;    /* its dentry, once that has been read */
	unsigned int depth; /* below the root, once it is known */
};

struct dentries {
	const struct scan_target *target;
	struct filesystems *filesystems;
	unsigned int max_directories;
	GHashTable *directories; /* a set of struct directory */
	struct directory *last;	 /* neighbours mostly share one */
	/* Sums by payer and filesystem, whose name is their place: */
	GHashTable *evicted; /* of the directories that had to make room */
	GHashTable *others;  /* of those that are not among the largest */
	GPtrArray *groups;   /* the result, of struct dentry_group */
};

static void *begin(Scan *scan)
{
	struct dentries *dentries = g_new(struct dentries, 1);

	*dentries = (struct dentries){
		.target = scan->target,
		.filesystems = scan->filesystems,
		.max_directories = scan->request.limits.entries,
		.directories = pairs_new(g_free),
		.evicted = pairs_new(g_free),
		.others = pairs_new(g_free),
	};
	return dentries;
}

static void dentries_free(void *state)
{
	struct dentries *dentries = state;

	g_clear_pointer(&dentries->groups, g_ptr_array_unref);
	g_hash_table_unref(dentries->directories);
	g_hash_table_unref(dentries->evicted);
	g_hash_table_unref(dentries->others);
	g_free(dentries);
}

static void add_counts(struct dentry_group *sum, const struct dentry_group *more)
{
	sum->count += more->count;
	sum->negative += more->negative;
	sum->bytes += more->bytes;
}

static void add_to_sums(GHashTable *sums, const struct dentry_group *group)
{
	const struct directory wanted = { (uintptr_t)group->filesystem,
					  { group->payer, group->filesystem } };
	struct directory *sum = pairs_get(sums, &wanted);

	add_counts(&sum->group, group);
}

/* The entry of the directory that @child lies in, for the same payer. NULL for a filesystem's root.
 */
static struct directory *parent_of(const struct dentries *dentries, struct directory *child)
{
	const struct scan_target *target = dentries->target;
	struct directory wanted = { child->parent,
				    { child->group.payer, child->group.filesystem },
				    child->superblock };

	if (!wanted.place && child->place != child->superblock)
		wanted.place = child->parent =
			kernel_follow(target->memory, child->place, target->layout.dentry.parent);
	if (!is_kernel_address(wanted.place) || wanted.place == child->place)
		return NULL;
	return pairs_get(dentries->directories, &wanted);
}

/* The smallest count for their parents until half of the table is free, so that a large one stays.
 */
static void make_room(struct dentries *dentries)
{
	for (uint64_t smallest = 1, round = 0;
	     g_hash_table_size(dentries->directories) > dentries->max_directories / 2;
	     smallest += MIN(smallest, UINT32_MAX), round++) {
		g_autoptr(GList) all = g_hash_table_get_keys(dentries->directories);

		for (const GList *item = all; item; item = item->next) {
			struct directory *directory = item->data;
			struct directory *parent;

			if (directory->group.count > smallest)
				continue;
			parent = round < DEEPEST_DIRECTORY ? parent_of(dentries, directory) : NULL;
			if (parent)
				add_counts(&parent->group, &directory->group);
			else
				add_to_sums(dentries->evicted, &directory->group);
			g_hash_table_remove(dentries->directories, directory);
		}
	}
}

/* NULL if the superblock is none, as in an object that has never been a dentry. */
static struct directory *find_or_add(struct dentries *dentries, const struct payer *payer,
				     uint64_t place, uint64_t superblock)
{
	struct directory wanted = { place, { payer }, superblock };
	struct directory *directory = g_hash_table_lookup(dentries->directories, &wanted);

	if (directory)
		return directory;
	wanted.group.filesystem = filesystems_of_superblock(dentries->filesystems, superblock);
	if (!wanted.group.filesystem)
		return NULL;
	if (g_hash_table_size(dentries->directories) >= dentries->max_directories)
		make_room(dentries);
	return pairs_get(dentries->directories, &wanted);
}

static bool wants_objects(void *state, const struct slab_cache *cache)
{
	return filesystems_are_dentries(&((struct dentries *)state)->target->layout, cache->name,
					cache->size - cache->left_pad);
}

static void visit_object(void *state, const struct slab_object *object)
{
	struct dentries *dentries = state;
	const struct payer *payer = object->payer;
	const struct layout *layout = &dentries->target->layout;
	uint64_t superblock = load_u64(object->bytes + layout->dentry.superblock);
	uint64_t parent = load_u64(object->bytes + layout->dentry.parent);
	uint64_t place = parent == object->address ? superblock : parent;
	bool hashed = load_u64(object->bytes + layout->dentry.hashed);
	bool has_inode = load_u64(object->bytes + layout->dentry.inode);
	struct directory *directory = dentries->last;

	if (!filesystems_dentry_is_live(layout, object->bytes, payer->cgroup))
		return;
	if (!directory || directory->place != place || directory->group.payer != payer)
		directory = dentries->last = find_or_add(dentries, payer, place, superblock);
	if (!directory)
		return;
	directory->group.count++;
	directory->group.negative += hashed && !has_inode;
	directory->group.bytes += payer_object_bytes(payer, object->cache);
}

static int largest_first(const void *left, const void *right)
{
	uint64_t a = ((const struct directory *)left)->group.count;
	uint64_t b = ((const struct directory *)right)->group.count;

	return COMPARE(b, a);
}

static void group_free(void *data)
{
	g_free(((struct dentry_group *)data)->directory);
	g_free(data);
}

/* Takes @path. */
static struct dentry_group *add_group(GPtrArray *groups, const struct directory *directory,
				      char *path)
{
	struct dentry_group *group = g_memdup2(&directory->group, sizeof(*group));

	group->directory = path;
	g_ptr_array_add(groups, group);
	return group;
}

static void add_sums(GPtrArray *groups, GHashTable *sums, const char *name)
{
	struct directory *sum;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, sums);
	while (g_hash_table_iter_next(&iter, (void **)&sum, NULL))
		add_group(groups, sum, g_strdup(name));
}

static unsigned int depth_of(const struct dentries *dentries, struct directory *directory,
			     unsigned int most)
{
	struct directory *parent =
		!directory->depth && most ? parent_of(dentries, directory) : NULL;

	if (!directory->depth)
		directory->depth = parent ? depth_of(dentries, parent, most - 1) + 1 : 1;
	return directory->depth;
}

static int deepest_first(const void *left, const void *right)
{
	return (int)((const struct directory *)right)->depth -
	       (int)((const struct directory *)left)->depth;
}

/* A directory that is too small to be named counts for the one above, so that a subtree adds up. */
static void add_up_subtrees(const struct dentries *dentries)
{
	g_autoptr(GHashTable) totals = g_hash_table_new(NULL, NULL); /* by payer */
	GList *all = g_hash_table_get_keys(dentries->directories);

	for (const GList *item = all; item; item = item->next) {
		const struct dentry_group *group = &((struct directory *)item->data)->group;

		table_count(totals, group->payer, group->count);
		depth_of(dentries, item->data, DEEPEST_DIRECTORY);
	}
	g_list_free(all);
	all = g_list_sort(g_hash_table_get_keys(dentries->directories), deepest_first);
	for (const GList *item = all; item; item = item->next) {
		struct directory *directory = item->data;
		size_t total = table_number(totals, directory->group.payer);
		struct directory *parent =
			directory->depth > 1 ? parent_of(dentries, directory) : NULL;

		if (parent && parent->depth < directory->depth &&
		    directory->group.count < total / TELLING_SHARE) {
			add_counts(&parent->group, &directory->group);
			g_hash_table_remove(dentries->directories, directory);
		}
	}
	g_list_free(all);
}

/* Keeps each payer's largest directories, and adds the rest up by filesystem. */
static void finish(void *state)
{
	struct dentries *dentries = state;
	const struct scan_target *target = dentries->target;
	g_autoptr(GList) all = NULL;
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL); /* how many, by payer */
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);

	add_up_subtrees(dentries);
	all = g_list_sort(g_hash_table_get_keys(dentries->directories), largest_first);
	for (const GList *item = all; item; item = item->next) {
		const struct directory *directory = item->data;
		void *payer = (void *)directory->group.payer;
		size_t so_far = table_number(tried, payer);
		char *path = NULL;

		if (!directory->group.count)
			break;
		if (so_far < DIRECTORIES_PER_PAYER && directory->place != directory->superblock) {
			path = filesystems_directory_path(dentries->filesystems, directory->place);
			table_count(tried, payer, 1);
		}
		if (path)
			add_group(groups, directory, path)->device = kernel_read_number(
				target->memory, directory->superblock, target->layout.fs.device, 4);
		else
			add_to_sums(dentries->others, &directory->group);
	}
	add_sums(groups, dentries->others, NULL);
	add_sums(groups, dentries->evicted, OVERFLOWED);
	dentries->groups = groups;
}

static void note_group(const struct dentry_group *group, struct accounts *accounts)
{
	struct place place = { 0 };
	enum payer_type paid_by;
	uint64_t key;

	if (!accounts_identify(accounts, group->payer, &key, &paid_by))
		return;
	if (group->device)
		place = places_find(accounts, group->payer, group->device, group->directory);
	sink_note(accounts->sink,
		  PART_NOTE(PART_DENTRIES, { accounts->snapshot }, { key }, { paid_by },
			    { group->bytes }, { group->count }, { group->negative },
			    { .text = place.is_in_layer ? "overlay" : group->filesystem },
			    { .text = place.path ? place.path : group->directory }));
	g_free(place.path);
}

static void note(void *dentries, struct accounts *accounts)
{
	const GPtrArray *groups = ((struct dentries *)dentries)->groups;

	for (unsigned int i = 0; i < groups->len; i++) {
		const struct dentry_group *group = groups->pdata[i];

		if (group->device)
			places_add_use(accounts, group->payer, group->device);
	}
	for (unsigned int i = 0; i < groups->len; i++)
		note_group(groups->pdata[i], accounts);
}

const struct collector collector_dentries = {
	{ begin, NULL, wants_objects, visit_object, finish, dentries_free }, note
};
