/* SPDX-License-Identifier: MIT */
#include "source/kernel/kernel_layout.h"

#include "base/error.h"
#include "source/kernel/kernel_types.h"

/* These were macros, which BTF lacks, before Linux 6.9 and 6.10 made enums of them. */
#define OLD_SLAB_RECLAIM_ACCOUNT 0x20000U
#define OLD_PAGE_TYPE_BASE 0xf0000000U
#define OLD_PAGE_TYPE_BUDDY 0x80U
#define OLD_PAGE_TYPE_OFFLINE 0x100U
#define OLD_PAGE_TYPE_TABLE 0x200U
#define OLD_PAGE_TYPE_HUGETLB 0x800U
/* Up to Linux 5.10 a charged kernel page had a type, and that of page tables was the next. */
#define OLDEST_PAGE_TYPE_CHARGED 0x200U
#define OLDEST_PAGE_TYPE_TABLE 0x400U
/* A flag in page.memcg_data. */
#define MEMCG_DATA_KMEM 0x2U

struct lookup {
	const struct btf *btf;
	/* The structure in hand. Finding one takes a pass over all types. */
	const char *name;
	const struct btf_type *type;
	char *missing; /* the first thing that was needed and is not there */
};

static void select_struct(struct lookup *lookup, const char *name)
{
	lookup->name = name;
	lookup->type = kernel_type(lookup->btf, name, BTF_KIND_STRUCT);
}

static bool has(const struct lookup *lookup, const char *member)
{
	return kernel_member_offset(lookup->btf, lookup->type, member) >= 0;
}

static uint32_t require(struct lookup *lookup, long found, const char *what)
{
	if (found < 0 && !lookup->missing)
		lookup->missing = g_strdup_printf("%s.%s", lookup->name, what);
	return MAX(found, 0);
}

static uint32_t offset(struct lookup *lookup, const char *member)
{
	return require(lookup, kernel_member_offset(lookup->btf, lookup->type, member), member);
}

static uint32_t offset_in(struct lookup *lookup, const char *name, const char *member)
{
	select_struct(lookup, name);
	return offset(lookup, member);
}

static uint32_t struct_size(const struct lookup *lookup)
{
	return lookup->type ? lookup->type->size : 0;
}

static struct bit_field optional_bits(const struct lookup *lookup, const char *member)
{
	unsigned int width = 0;
	long first = kernel_member_bits(lookup->btf, lookup->type, member, &width);

	return (struct bit_field){ MAX(first, 0), MIN(width, 32) };
}

static struct bit_field bits(struct lookup *lookup, const char *member)
{
	offset(lookup, member);
	return optional_bits(lookup, member);
}

/* The flags begin a struct page, and those that matter here are among the lowest 32. */
static struct page_mark flag_mark(struct lookup *lookup, const struct btf_type *flags,
				  const char *name)
{
	uint32_t bit =
		1U << require(lookup, kernel_enum_value(lookup->btf, flags, name), name) % 32;

	return (struct page_mark){ 0, bit, bit };
}

/*
 * From Linux 6.12 a page's type is a number in the top byte of page_type. Before, each type cleared
 * a bit of its own. @old_bit is that bit where no enum tells it, or 0.
 */
static struct page_mark type_mark(struct lookup *lookup, const struct btf_type *types,
				  const char *type, uint32_t old_bit)
{
	g_autofree char *number_name = g_strconcat("PGTY_", type, NULL);
	g_autofree char *bit_name = g_strconcat("PG_", type, NULL);
	long number = kernel_enum_value(lookup->btf, types, number_name);
	long bit = types ? kernel_enum_value(lookup->btf, types, bit_name) : old_bit;
	long base = types ? kernel_enum_value(lookup->btf, types, "PAGE_TYPE_BASE") :
			    OLD_PAGE_TYPE_BASE;
	uint32_t word = offset(lookup, "page_type");

	if (number >= 0)
		return (struct page_mark){ word, 0xff000000, number << 24 };
	return bit > 0 && base > 0 ? (struct page_mark){ word, base | bit, base } : NO_MARK;
}

/* Before it became a type, it was a destructor's number (to 6.5) or a flag of the second page. */
static void find_old_hugetlb_mark(struct lookup *lookup, const struct btf_type *flags,
				  struct layout *layout)
{
	long destructor = kernel_enum_value(
		lookup->btf, kernel_enum(lookup->btf, "compound_dtor_id"), "HUGETLB_PAGE_DTOR");

	if (kernel_enum_value(lookup->btf, flags, "PG_hugetlb") >= 0) {
		layout->page.hugetlb = flag_mark(lookup, flags, "PG_hugetlb");
		layout->page.hugetlb.offset = layout->page.size;
	} else if (destructor >= 0) {
		uint32_t place = has(lookup, "compound_dtor") ?
					 layout->page.size + offset(lookup, "compound_dtor") :
					 offset_in(lookup, "folio", "_folio_dtor");

		layout->page.hugetlb = (struct page_mark){ place, 0xff, destructor };
	}
}

/* Also marks page tables, whose type depends on how charged pages are marked. */
static void read_charges(struct lookup *lookup, const struct btf_type *types, struct layout *layout)
{
	if (has(lookup, "memcg_data")) {
		layout->page.memcg_data = offset(lookup, "memcg_data");
		layout->page.charged = (struct page_mark){ layout->page.memcg_data, MEMCG_DATA_KMEM,
							   MEMCG_DATA_KMEM };
		layout->page.table = type_mark(lookup, types, "table", OLD_PAGE_TYPE_TABLE);
	} else {
		layout->page.memcg_data = offset(lookup, "mem_cgroup");
		layout->page.charged = type_mark(lookup, NULL, "kmemcg", OLDEST_PAGE_TYPE_CHARGED);
		layout->page.table = type_mark(lookup, NULL, "table", OLDEST_PAGE_TYPE_TABLE);
	}
	/* This function went in Linux 5.13, when such pages began to point to an obj_cgroup. */
	layout->page.charged_to_memcg =
		!has(lookup, "memcg_data") ||
		kernel_type(lookup->btf, "__memcg_kmem_charge", BTF_KIND_FUNC);
}

static void read_page(struct lookup *lookup, struct layout *layout)
{
	const struct btf_type *flags = kernel_enum(lookup->btf, "pageflags");
	const struct btf_type *types = kernel_enum(lookup->btf, "pagetype");

	layout->page.link = offset_in(lookup, "page", "lru");
	layout->page.size = struct_size(lookup);
	layout->page.mapping = offset(lookup, "mapping");
	layout->page.order = offset(lookup, "private");
	layout->page.type = offset(lookup, "page_type");
	layout->page.refcount = offset(lookup, "_refcount");
	read_charges(lookup, types, layout);
	layout->page.reserved = flag_mark(lookup, flags, "PG_reserved");
	layout->page.head = flag_mark(lookup, flags, "PG_head");
	layout->page.lru = flag_mark(lookup, flags, "PG_lru");
	layout->page.swap_backed = flag_mark(lookup, flags, "PG_swapbacked");
	layout->page.slab = type_mark(lookup, types, "slab", 0);
	if (!layout->page.slab.mask)
		layout->page.slab = flag_mark(lookup, flags, "PG_slab");
	layout->page.buddy = type_mark(lookup, types, "buddy", OLD_PAGE_TYPE_BUDDY);
	layout->page.offline = type_mark(lookup, types, "offline", OLD_PAGE_TYPE_OFFLINE);
	layout->page.zsmalloc = type_mark(lookup, types, "zsmalloc", 0);
	layout->page.unaccepted = type_mark(lookup, types, "unaccepted", 0);
	layout->page.large_kmalloc = type_mark(lookup, types, "large_kmalloc", 0);
	layout->page.hugetlb = type_mark(lookup, types, "hugetlb", OLD_PAGE_TYPE_HUGETLB);
	if (!types)
		find_old_hugetlb_mark(lookup, flags, layout);
}

static void read_slab(struct lookup *lookup, struct layout *layout)
{
	long reclaimable = kernel_enum_value(
		lookup->btf, kernel_enum(lookup->btf, "_slab_flag_bits"), "_SLAB_RECLAIM_ACCOUNT");

	/* Before Linux 5.17 the slab's members were in struct page itself. */
	select_struct(lookup, "slab");
	if (!has(lookup, "slab_cache"))
		select_struct(lookup, "page");
	layout->slab.cache = offset(lookup, "slab_cache");
	layout->slab.freelist = offset(lookup, "freelist");
	/* Up to Linux 6.9 it shared its word with a page's own charge. */
	layout->slab.payers =
		has(lookup, "obj_exts") ? offset(lookup, "obj_exts") : layout->page.memcg_data;
	layout->slab.inuse = bits(lookup, "inuse");
	layout->slab.objects = bits(lookup, "objects");
	layout->slab.stride = optional_bits(lookup, "stride");
	layout->slab.stride_is_object = optional_bits(lookup, "obj_exts_in_object");
	layout->slab.has_payers = optional_bits(lookup, "obj_exts_needs_objcg");
	/* The scan has only the bytes of a struct page in hand. */
	require(lookup, (long)layout->page.size - struct_size(lookup), "size");

	/* Before Linux 6.10 a slot was a bare pointer. */
	select_struct(lookup, "slabobj_ext");
	layout->slab.slot_size = lookup->type ? struct_size(lookup) : sizeof(uint64_t);
	if (lookup->type)
		layout->slab.slot_payer =
			offset(lookup, has(lookup, "_objcg") ? "_objcg" : "objcg");

	layout->cache.flags = offset_in(lookup, "kmem_cache", "flags");
	layout->cache.size = offset(lookup, "size");
	layout->cache.left_pad = offset(lookup, "red_left_pad");
	layout->cache.name = offset(lookup, "name");
	layout->cache.reclaimable_flag =
		reclaimable < 0 ? OLD_SLAB_RECLAIM_ACCOUNT : 1U << reclaimable;
}

static void read_cgroups(struct lookup *lookup, struct layout *layout)
{
	layout->objcg.memcg = offset_in(lookup, "obj_cgroup", "memcg");
	layout->objcg.list = offset(lookup, "list");
	layout->objcg.refcnt = offset(lookup, "refcnt");
	/* The root got an obj_cgroup when user pages began to point to those. */
	layout->page.pins_memcg = !has(lookup, "is_root");
	require(lookup, offset_in(lookup, "mem_cgroup", "css") ? -1 : 0, "css at its start");
	layout->css.cgroup = offset_in(lookup, "cgroup_subsys_state", "cgroup");
	layout->css.parent = offset(lookup, "parent");
	layout->css.flags = offset(lookup, "flags");
	layout->css.cgroup_node = offset_in(lookup, "cgroup", "kn");
	layout->css.node_id = offset_in(lookup, "kernfs_node", "id");
	layout->css.node_cgroup = offset(lookup, "priv");
}

static void read_files(struct lookup *lookup, struct layout *layout)
{
	uint32_t hashed = offset_in(lookup, "hlist_bl_node", "pprev");
	uint32_t name = offset_in(lookup, "qstr", "name");

	layout->dentry.hashed = offset_in(lookup, "dentry", "d_hash") + hashed;
	layout->dentry.size = struct_size(lookup);
	layout->dentry.parent = offset(lookup, "d_parent");
	layout->dentry.name = offset(lookup, "d_name") + name;
	layout->dentry.inode = offset(lookup, "d_inode");
	layout->dentry.superblock = offset(lookup, "d_sb");
	layout->fs.mapping_inode = offset_in(lookup, "address_space", "host");
	layout->fs.inode_mode = offset_in(lookup, "inode", "i_mode");
	layout->fs.inode_superblock = offset(lookup, "i_sb");
	layout->fs.device = offset_in(lookup, "super_block", "s_dev");
	layout->fs.root = offset(lookup, "s_root");
	layout->fs.type = offset(lookup, "s_type");
	layout->fs.type_name = offset_in(lookup, "file_system_type", "name");

	layout->pipe.task_files = offset_in(lookup, "task_struct", "files");
	layout->pipe.files_table = offset_in(lookup, "files_struct", "fdt");
	layout->pipe.table_files = offset_in(lookup, "fdtable", "fd");
	layout->pipe.file_pipe = offset_in(lookup, "file", "private_data");
	layout->pipe.buffers = offset_in(lookup, "pipe_inode_info", "bufs");
	layout->pipe.buffer_page = offset_in(lookup, "pipe_buffer", "page");
}

static void find_members(const struct btf *btf, const struct btf_type *type, const char *name,
			 struct member *members)
{
	for (size_t i = 0; i < N_MEMBERS; i++) {
		unsigned int width = 0;
		long first;

		if (members[i].exists || !g_str_equal(member_names[i].type, name))
			continue;
		first = kernel_member_bits(btf, type, member_names[i].name, &width);
		if (first >= 0)
			members[i] = (struct member){ true, first / 8, width / 8, type->size };
	}
}

/* There are many structures to find, so this takes one pass over the types for them all. */
static void read_members(const struct btf *btf, struct layout *layout)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < N_MEMBERS; i++)
		g_hash_table_add(wanted, (char *)member_names[i].type);
	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name =
			btf_is_struct(type) ? btf__name_by_offset(btf, type->name_off) : NULL;

		if (name && g_hash_table_contains(wanted, name))
			find_members(btf, type, name, layout->members);
	}
	layout->memory_subsystem =
		kernel_enum_value(btf, kernel_enum(btf, "cgroup_subsys_id"), "memory_cgrp_id");
}

bool kernel_layout_read(const struct btf *btf, struct layout *layout, GError **error)
{
	struct lookup lookup = { btf };
	g_autofree char *missing = NULL;

	*layout = (struct layout){ 0 };
	read_page(&lookup, layout);
	read_slab(&lookup, layout);
	read_cgroups(&lookup, layout);
	read_files(&lookup, layout);
	read_members(btf, layout);
	missing = lookup.missing;
	return !missing ||
	       fail(error,
		    "this kernel has no %s\nThe scan needs Linux 5.10 or later, with SLUB and memory cgroups.",
		    missing);
}
