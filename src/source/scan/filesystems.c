/* SPDX-License-Identifier: MIT */
#include "source/scan/filesystems.h"

#include <limits.h>
#include <sys/stat.h>

#include "source/scan/memo.h"

struct filesystems {
	const struct scan_target *target;
	GStringChunk *names;
	struct memo by_superblock;
	struct memo by_mapping;
};

/* A real superblock is the one that its own root directory points to. */
static void *resolve_superblock(uint64_t superblock, void *data)
{
	const struct filesystems *filesystems = data;
	const struct layout *layout = &filesystems->target->layout;
	struct kernel_memory *memory = filesystems->target->memory;
	uint64_t root = kernel_follow(memory, superblock, layout->fs.root);
	g_autofree char *name = NULL;
	uint64_t type;

	if (!root || kernel_follow(memory, root, layout->dentry.superblock) != superblock)
		return NULL;
	type = kernel_follow(memory, superblock, layout->fs.type);
	name = kernel_read_name(memory, kernel_follow(memory, type, layout->fs.type_name));
	return name ? g_string_chunk_insert_const(filesystems->names, name) : NULL;
}

static void *resolve_mapping(uint64_t mapping, void *data)
{
	struct filesystems *filesystems = data;
	const struct layout *layout = &filesystems->target->layout;
	struct kernel_memory *memory = filesystems->target->memory;
	uint64_t inode = kernel_follow(memory, mapping, layout->fs.mapping_inode);

	return memo_get(&filesystems->by_superblock,
			kernel_follow(memory, inode, layout->fs.inode_superblock));
}

struct filesystems *filesystems_new(const struct scan_target *target)
{
	struct filesystems *filesystems = g_new(struct filesystems, 1);

	*filesystems = (struct filesystems){ target, g_string_chunk_new(256) };
	memo_init(&filesystems->by_superblock, resolve_superblock, filesystems);
	memo_init(&filesystems->by_mapping, resolve_mapping, filesystems);
	return filesystems;
}

void filesystems_free(struct filesystems *filesystems)
{
	memo_clear(&filesystems->by_superblock);
	memo_clear(&filesystems->by_mapping);
	g_string_chunk_free(filesystems->names);
	g_free(filesystems);
}

const char *filesystems_of_superblock(struct filesystems *filesystems, uint64_t superblock)
{
	return memo_get(&filesystems->by_superblock, superblock);
}

const char *filesystems_of_mapping(struct filesystems *filesystems, uint64_t mapping)
{
	return memo_get(&filesystems->by_mapping, mapping);
}

char *filesystems_directory_path(const struct filesystems *filesystems, uint64_t dentry)
{
	const struct layout *layout = &filesystems->target->layout;
	struct kernel_memory *memory = filesystems->target->memory;
	g_autofree uint8_t *bytes = g_malloc(layout->dentry.size);
	g_autoptr(GString) path = g_string_new(NULL);

	while (path->len < PATH_MAX && kernel_read(memory, dentry, bytes, layout->dentry.size)) {
		uint64_t parent = load_u64(bytes + layout->dentry.parent);
		uint64_t inode = load_u64(bytes + layout->dentry.inode);
		g_autofree char *name = NULL;

		if (!S_ISDIR(kernel_read_number(memory, inode, layout->fs.inode_mode, 2)))
			return NULL;
		if (parent == dentry)
			return g_strdup(path->len ? path->str : "/");
		name = kernel_read_name(memory, load_u64(bytes + layout->dentry.name));
		if (!name)
			return NULL;
		g_string_prepend_c(g_string_prepend(path, name), '/');
		dentry = parent;
	}
	return NULL;
}

bool filesystems_is_in_memory(const char *type)
{
	return g_strv_contains((const char *[]){ "tmpfs", "devtmpfs", "ramfs", "rootfs",
						 "hugetlbfs", "mqueue", NULL },
			       type);
}

bool filesystems_keeps_dentries(const char *type)
{
	return filesystems_is_in_memory(type) ||
	       g_strv_contains((const char *[]){ "debugfs", "tracefs", "securityfs", "configfs",
						 "bpf", "devpts", "pstore", NULL },
			       type);
}
