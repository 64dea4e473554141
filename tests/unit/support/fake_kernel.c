/* SPDX-License-Identifier: MIT */
#include "fake_kernel.h"

#include <sys/stat.h>

#define PAGE_ARRAY UINT64_C(0xffffea0000000000)
#define HEAP_START UINT64_C(0xffffc90000000000)
#define HEAP_BYTES (8U << 20)
#define STRUCT_PAGE 64
#define STRUCT_BYTES 64
/* After percpu_ref_kill(), these flags are all that is left of the pointer to the counter. */
#define PERCPU_REF_ATOMIC_DEAD 0x3

enum {
	FLAG_RESERVED = 0x1,
	FLAG_HEAD = 0x2,
	FLAG_LRU = 0x4,
	FLAG_SWAP_BACKED = 0x8,
};

enum {
	TYPE_SLAB = 0xf1,
	TYPE_BUDDY,
	TYPE_TABLE,
	TYPE_HUGETLB,
	TYPE_NONE = 0xff,
};

#define FLAG(bit)           \
	{                   \
		0, bit, bit \
	}
#define TYPE(number)                                     \
	{                                                \
		48, 0xff000000, (uint32_t)(number) << 24 \
	}

static const struct layout layout = {
	.page = { STRUCT_PAGE,
		  .link = 8,
		  .mapping = 24,
		  .order = 40,
		  .type = 48,
		  .refcount = 52,
		  .memcg_data = 56,
		  .reserved = FLAG(FLAG_RESERVED),
		  .head = FLAG(FLAG_HEAD),
		  .lru = FLAG(FLAG_LRU),
		  .swap_backed = FLAG(FLAG_SWAP_BACKED),
		  .slab = TYPE(TYPE_SLAB),
		  .buddy = TYPE(TYPE_BUDDY),
		  .table = TYPE(TYPE_TABLE),
		  .offline = { .value = 1 },
		  .zsmalloc = { .value = 1 },
		  .unaccepted = { .value = 1 },
		  .large_kmalloc = { .value = 1 },
		  .hugetlb = TYPE(TYPE_HUGETLB),
		  .charged = { 56, 2, 2 },
		  .pins_memcg = true },
	.slab = { .cache = 16,
		  .freelist = 32,
		  .payers = 56,
		  .inuse = { 320, 16 },
		  .objects = { 336, 15 },
		  .slot_size = 16,
		  .slot_payer = 8 },
	.cache = { .flags = 0, .size = 4, .left_pad = 8, .name = 16, .reclaimable_flag = 0x4 },
	.objcg = { .memcg = 0, .list = 8, .refcnt = 24 },
	.css = { .cgroup = 0,
		 .parent = 8,
		 .flags = 16,
		 .cgroup_node = 0,
		 .node_id = 0,
		 .node_cgroup = 8 },
	.dentry = { .size = STRUCT_BYTES,
		    .hashed = 0,
		    .parent = 8,
		    .name = 16,
		    .inode = 24,
		    .superblock = 32 },
	.fs = { .inode_mode = 0, .device = 0, .root = 8, .type = 16, .type_name = 0 },
};

/* NULL where nothing is mapped. */
static uint8_t *bytes_at(const FakeKernel *kernel, uint64_t address, size_t size)
{
	uint64_t frame = (address - PAGE_ARRAY) / STRUCT_PAGE;

	if (address > UINT64_MAX - size)
		return NULL;
	if (frame < kernel->hole.end && frame + size / STRUCT_PAGE > kernel->hole.first)
		return NULL;
	if (address >= PAGE_ARRAY && address + size <= PAGE_ARRAY + FAKE_FRAMES * STRUCT_PAGE)
		return kernel->pages + (address - PAGE_ARRAY);
	if (address >= HEAP_START && address + size <= HEAP_START + HEAP_BYTES)
		return kernel->heap + (address - HEAP_START);
	if (address >= FAKE_DIRECT_MAP &&
	    address + size <= FAKE_DIRECT_MAP + FAKE_FRAMES * FAKE_PAGE)
		return kernel->frames + (address - FAKE_DIRECT_MAP);
	return NULL;
}

static void gather(struct kernel_memory *memory, struct kernel_read *reads, size_t count)
{
	FakeKernel *kernel = (FakeKernel *)memory;

	if (kernel->meddle && count)
		kernel->meddle(kernel, reads);
	for (struct kernel_read *read = reads; read < reads + count; read++) {
		const uint8_t *bytes = bytes_at(kernel, read->address, read->size);

		read->failed = read->size && !bytes;
		if (bytes)
			memcpy(read->into, bytes, read->size);
	}
}

void fake_put(const FakeKernel *kernel, uint64_t object, uint32_t offset, uint64_t value,
	      size_t size)
{
	uint8_t *bytes = bytes_at(kernel, object + offset, size);

	g_assert(bytes);
	memcpy(bytes, &value, size);
}

static uint64_t allocate(FakeKernel *kernel, size_t size)
{
	kernel->heap_used += size;
	return HEAP_START + kernel->heap_used - size;
}

static uint64_t add_text(FakeKernel *kernel, const char *text)
{
	uint64_t address = allocate(kernel, STRUCT_BYTES);

	g_strlcpy((char *)bytes_at(kernel, address, STRUCT_BYTES), text, STRUCT_BYTES);
	return address;
}

/* Returns the address of the struct page, which is as the kernel sets one up. */
static uint64_t reset_page(const FakeKernel *kernel, uint64_t frame, uint64_t flags, uint8_t type)
{
	uint64_t page = PAGE_ARRAY + frame * STRUCT_PAGE;

	memset(kernel->pages + frame * STRUCT_PAGE, 0, STRUCT_PAGE);
	fake_put(kernel, page, 0, flags, 8);
	fake_put(kernel, page, layout.page.link, page + layout.page.link, 8);
	fake_put(kernel, page, layout.page.type,
		 type == TYPE_NONE ? UINT32_MAX : (uint32_t)type << 24, 4);
	return page;
}

FakeKernel *fake_kernel_new(void)
{
	FakeKernel *kernel = g_new(FakeKernel, 1);
	GArray *ram = g_array_new(FALSE, FALSE, sizeof(struct frame_range));

	*kernel = (FakeKernel){
		.memory = { gather },
		.target = { &kernel->memory, layout, FAKE_PAGE, ram, PAGE_ARRAY, FAKE_DIRECT_MAP },
		.pages = g_malloc(FAKE_FRAMES * STRUCT_PAGE),
		.frames = g_malloc0(FAKE_FRAMES * FAKE_PAGE),
		.heap = g_malloc0(HEAP_BYTES),
	};
	g_array_append_vals(ram, &(struct frame_range){ 0, FAKE_FRAMES }, 1);
	for (uint64_t frame = 0; frame < FAKE_FRAMES; frame++)
		reset_page(kernel, frame, FLAG_RESERVED, TYPE_NONE);
	kernel->root_memcg = fake_memcg(kernel, FAKE_ROOT_ID, true);
	return kernel;
}

void fake_kernel_free(FakeKernel *kernel)
{
	g_array_unref(kernel->target.ram);
	g_free(kernel->pages);
	g_free(kernel->frames);
	g_free(kernel->heap);
	g_free(kernel);
}

void fake_block(FakeKernel *kernel, uint64_t frame, unsigned int order, enum fake_block block,
		uint64_t objcg)
{
	static const struct {
		uint64_t flags;
		uint8_t type;
		bool held;
	} firsts[] = {
		[FAKE_FREE] = { 0, TYPE_BUDDY },
		[FAKE_WAITING] = { 0, TYPE_NONE },
		[FAKE_UNSET] = { 0, TYPE_NONE },
		[FAKE_PLAIN] = { 0, TYPE_NONE, true },
		[FAKE_COMPOUND] = { FLAG_HEAD, TYPE_NONE, true },
		[FAKE_HUGETLB] = { FLAG_HEAD, TYPE_HUGETLB },
		[FAKE_TABLE] = { 0, TYPE_TABLE, true },
		[FAKE_ANON] = { FLAG_LRU | FLAG_SWAP_BACKED, TYPE_NONE, true },
	};
	uint64_t first = reset_page(kernel, frame, firsts[block].flags, firsts[block].type);

	fake_put(kernel, first, layout.page.refcount, firsts[block].held, 4);
	fake_put(kernel, first, layout.page.order, block == FAKE_FREE ? order : 0, 8);
	fake_put(kernel, first, layout.page.memcg_data,
		 objcg && block != FAKE_ANON ? objcg | 2 : objcg, 8);
	if (block == FAKE_WAITING)
		fake_put(kernel, first, layout.page.link, HEAP_START, 8);
	if (block == FAKE_ANON)
		fake_put(kernel, first, layout.page.mapping, HEAP_START | 1, 8);
	for (uint64_t i = 1; i < UINT64_C(1) << order; i++) {
		uint64_t page = reset_page(kernel, frame + i, 0, TYPE_NONE);

		if (firsts[block].flags & FLAG_HEAD)
			fake_put(kernel, page, layout.page.link, first | 1, 8);
	}
	if (block == FAKE_UNSET)
		memset(kernel->pages + frame * STRUCT_PAGE, 0, STRUCT_PAGE << order);
}

uint64_t fake_memcg(FakeKernel *kernel, uint64_t id, bool online)
{
	uint64_t memcg = allocate(kernel, STRUCT_BYTES);
	uint64_t cgroup = allocate(kernel, STRUCT_BYTES);
	uint64_t node = allocate(kernel, STRUCT_BYTES);

	fake_put(kernel, memcg, layout.css.cgroup, cgroup, 8);
	fake_put(kernel, memcg, layout.css.parent, kernel->root_memcg, 8);
	fake_put(kernel, memcg, layout.css.flags, online ? 0x2 : 0, 4);
	fake_put(kernel, cgroup, layout.css.cgroup_node, node, 8);
	fake_put(kernel, node, layout.css.node_id, id, 8);
	fake_put(kernel, node, layout.css.node_cgroup, cgroup, 8);
	return memcg;
}

void fake_reparent(FakeKernel *kernel, uint64_t objcg, uint64_t memcg)
{
	fake_put(kernel, objcg, layout.objcg.memcg, memcg, 8);
	fake_put(kernel, objcg, layout.objcg.list, memcg, 8);
	fake_put(kernel, objcg, layout.objcg.refcnt, PERCPU_REF_ATOMIC_DEAD, 8);
}

void fake_objcg_at(FakeKernel *kernel, uint64_t objcg, uint64_t memcg)
{
	fake_put(kernel, objcg, layout.objcg.memcg, memcg, 8);
	fake_put(kernel, objcg, layout.objcg.list, objcg + layout.objcg.list, 8);
	fake_put(kernel, objcg, layout.objcg.refcnt, allocate(kernel, STRUCT_BYTES), 8);
	fake_put(kernel, objcg, layout.objcg.refcnt + 8, allocate(kernel, STRUCT_BYTES), 8);
}

uint64_t fake_objcg(FakeKernel *kernel, uint64_t memcg, bool reparented)
{
	uint64_t objcg = allocate(kernel, STRUCT_BYTES);

	fake_objcg_at(kernel, objcg, memcg);
	if (reparented)
		fake_reparent(kernel, objcg, memcg);
	return objcg;
}

uint64_t fake_cache(FakeKernel *kernel, const char *name, uint32_t size, bool reclaimable)
{
	uint64_t cache = allocate(kernel, STRUCT_BYTES);

	fake_put(kernel, cache, layout.cache.flags, reclaimable ? layout.cache.reclaimable_flag : 0,
		 4);
	fake_put(kernel, cache, layout.cache.size, size, 4);
	fake_put(kernel, cache, layout.cache.name, add_text(kernel, name), 8);
	return cache;
}

uint64_t fake_directory(FakeKernel *kernel, uint64_t parent, const char *name)
{
	uint64_t dentry = allocate(kernel, STRUCT_BYTES);
	uint64_t inode = allocate(kernel, STRUCT_BYTES);
	uint64_t superblock = kernel_follow(&kernel->memory, parent, layout.dentry.superblock);

	if (!parent) {
		uint64_t type = allocate(kernel, STRUCT_BYTES);

		superblock = allocate(kernel, STRUCT_BYTES);
		fake_put(kernel, superblock, layout.fs.root, dentry, 8);
		fake_put(kernel, superblock, layout.fs.type, type, 8);
		fake_put(kernel, type, layout.fs.type_name, add_text(kernel, name), 8);
	}
	fake_put(kernel, inode, layout.fs.inode_mode, S_IFDIR, 2);
	fake_put(kernel, dentry, layout.dentry.parent, parent ? parent : dentry, 8);
	fake_put(kernel, dentry, layout.dentry.name, add_text(kernel, name), 8);
	fake_put(kernel, dentry, layout.dentry.inode, inode, 8);
	fake_put(kernel, dentry, layout.dentry.superblock, superblock, 8);
	return dentry;
}

void fake_slab(FakeKernel *kernel, uint64_t frame, uint64_t cache, uint32_t inuse, uint32_t charged,
	       uint64_t objcg)
{
	uint32_t size = kernel_read_number(&kernel->memory, cache, layout.cache.size, 4);
	uint64_t objects = FAKE_PAGE / MAX(size, 1);
	uint64_t page = reset_page(kernel, frame, 0, TYPE_SLAB);
	uint64_t vector = charged ? allocate(kernel, objects * layout.slab.slot_size) : 0;

	fake_put(kernel, page, layout.slab.cache, cache, 8);
	fake_put(kernel, page, layout.slab.inuse.first_bit / 8, inuse | objects << 16, 4);
	fake_put(kernel, page, layout.slab.payers, vector ? vector | 1 : 0, 8);
	for (uint32_t i = 0; i < charged; i++)
		fake_put(kernel, vector, i * layout.slab.slot_size + layout.slab.slot_payer, objcg,
			 8);
}

void fake_dentry(FakeKernel *kernel, uint64_t frame, uint32_t index, uint64_t directory)
{
	uint64_t cache =
		kernel_follow(&kernel->memory, PAGE_ARRAY + frame * STRUCT_PAGE, layout.slab.cache);
	uint64_t dentry = FAKE_DIRECT_MAP + frame * FAKE_PAGE +
			  index * kernel_read_number(&kernel->memory, cache, layout.cache.size, 4);

	fake_put(kernel, dentry, layout.dentry.hashed, HEAP_START, 8);
	fake_put(kernel, dentry, layout.dentry.parent, directory, 8);
	fake_put(kernel, dentry, layout.dentry.superblock,
		 kernel_follow(&kernel->memory, directory, layout.dentry.superblock), 8);
}
