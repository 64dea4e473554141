/* SPDX-License-Identifier: MIT */
/* An address space: its page tables, its mappings, and the files that those keep open. */
#include "source/holders/classes.h"

/* A pointer to a node of a maple tree has the node's type in these bits. */
#define MAPLE_FLAGS UINT64_C(0xff)
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 0xf)
#define MAPLE_IS_NODE(root) (((root)&0x3) == 0x2)
#define MAPLE_LEAF 1
#define MAPLE_BRANCH_WITH_GAPS 3
#define DEEPEST_MAPLE 16

struct space {
	struct walk *walk;
	uint64_t mm;
	/* Neighbours mostly map one file, which is then claimed once for them all. */
	uint64_t file;
	unsigned int references;
};

/* A ring that is mapped counts as that ring, and any other file as a part of its mappings. */
static void hold_mapped_file(struct space *space)
{
	struct thing thing;

	if (!space->file)
		return;
	thing = thing_of(space->walk, files_has_class(space->walk, space->file) ? NULL : "mapping",
			 space->references);
	thing.is_mapped = !thing.object;
	files_hold(&thing, space->file);
	if (thing.is_mapped)
		thing_end(&thing);
}

static void hold_mapping(struct space *space, uint64_t area)
{
	Reader *reader = space->walk->reader;
	uint64_t anonymous = FIELD(reader, area, vm_area_struct, anon_vma);
	uint64_t links = PLACE(reader, area, vm_area_struct, anon_vma_chain);
	uint64_t file = FIELD(reader, area, vm_area_struct, vm_file);
	struct thing thing = thing_of(space->walk, "mapping", 1);

	if (FIELD(reader, area, vm_area_struct, vm_mm) != space->mm)
		return;
	thing_claim(&thing, area);
	thing_claim(&thing, FIELD(reader, area, vm_area_struct, vm_lock));
	thing_claim_part(&thing, anonymous,
			 one_of(FIELD(reader, anonymous, anon_vma, num_active_vmas)));
	FOR_EACH_LINK(reader, each, links)
		thing_claim(&thing, each.link);
	thing_end(&thing);
	if (file && file != space->file) {
		hold_mapped_file(space);
		space->file = file;
		space->references = 0;
	}
	space->references += file != 0;
}

/* A node that has been replaced points to itself, in place of its parent. */
static void hold_node(struct space *space, uint64_t pointer, uint64_t parent, unsigned int depth)
{
	Reader *reader = space->walk->reader;
	uint64_t node = pointer & ~MAPLE_FLAGS;
	struct member slots = MAPLE_TYPE(pointer) == MAPLE_BRANCH_WITH_GAPS ?
				      MEMBER_OF(reader, maple_arange_64, slot) :
				      MEMBER_OF(reader, maple_range_64, slot);
	uint64_t above = reader_pointer(reader, node) & ~MAPLE_FLAGS;
	struct thing thing = thing_of(space->walk, "mapping", 1);
	uint64_t last = 0;

	if (depth == DEEPEST_MAPLE || above == node || (parent && above != parent))
		return;
	thing_claim(&thing, node);
	for (uint32_t at = 0; at < slots.size && reader_step(reader); at += sizeof(uint64_t)) {
		uint64_t entry = reader_pointer(reader, node + slots.offset + at);

		if (!is_kernel_address(entry) || entry == last)
			continue;
		last = entry;
		if (MAPLE_TYPE(pointer) == MAPLE_LEAF)
			hold_mapping(space, entry);
		else
			hold_node(space, entry, node, depth + 1);
	}
}

void mappings_hold(struct walk *walk, uint64_t mm, const struct payer *payer)
{
	Reader *reader = walk->reader;
	uint64_t root = FIELD(reader, PLACE(reader, mm, mm_struct, mm_mt), maple_tree, ma_root);
	uint64_t bytes = FIELD(reader, mm, mm_struct, pgtables_bytes);
	struct thing tables = thing_of(walk, "page table", 1);
	struct space space = { walk, mm };

	tables.count = bytes / walk->scan->target->page_size + 1;
	thing_claim(&tables, mm);
	thing_claim(&tables, FIELD(reader, mm, mm_struct, pgd));
	thing_claim_bytes(&tables, payers_living(walk->scan->payers, payer),
			  (double)MIN(bytes, walk->scan->bytes[USE_PAGETABLES]));
	thing_end(&tables);
	walk_refill(walk);
	if (MAPLE_IS_NODE(root))
		hold_node(&space, root, 0, 0);
	/* Before Linux 6.1 they were in a list. */
	FOR_EACH_IN_CHAIN(reader, each, FIELD(reader, mm, mm_struct, mmap), vm_area_struct, vm_next)
		hold_mapping(&space, each.link);
	hold_mapped_file(&space);
}
