/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the rule that leads from a frame of x86-64's kernel stack to its caller's. The kernel and
 * each module have a sorted table of such rules, called ORC. A search takes some twenty reads, so
 * its result is cached by address. The address and the rule share one word of the cache, so no
 * reader can see half of an update.
 */
#pragma once

#include "kernel.bpf.h"

#define ORC_CACHE_BITS 14
#define INDEX_BITS 24 /* of an entry in a table */
#define MOST_MODULES 2048
#define MODULE_TEXT 0 /* in module.mem */

struct orc_entry {
	short sp_offset;
	short bp_offset;
	unsigned int sp_reg : 4;
	unsigned int bp_reg : 4;
	unsigned int type : 3;
	unsigned int signal : 1; /* from Linux 6.3 */
	unsigned int end : 1;	 /* up to 6.3; later it is a type */
} relocatable;

struct mod_arch_specific {
	unsigned int num_orcs;
	int *orc_unwind_ip;
	struct orc_entry *orc_unwind;
} relocatable;

struct module_memory {
	void *base;
	unsigned int size;
} relocatable;

struct module_layout {
	void *base;
	unsigned int text_size;
} relocatable;

struct list_head {
	struct list_head *next;
} relocatable;

struct module {
	struct list_head list;
	struct module_memory mem[1];	  /* from Linux 6.4 */
	struct module_layout core_layout; /* before it */
	struct mod_arch_specific arch;
} relocatable;

/* What the caller's stack pointer is worked out from. */
enum orc_base {
	BASE_UNKNOWN, /* the rule cannot be followed */
	BASE_SP,
	BASE_BP,
	BASE_AT_SP, /* it is stored there, as where an interrupt has switched stacks */
	BASE_AT_BP,
	BASE_NONE, /* this is the outermost frame */
};

/* Where the caller's BP is. */
enum orc_bp {
	BP_UNCHANGED,
	BP_IN_FRAME,
	BP_AT_BP,
};

union orc_rule {
	struct {
		__s32 sp_offset : 16;
		__s32 bp_words : 8;
		__u32 base : 3;
		__u32 bp : 2;
		__u32 has_registers : 1; /* a struct pt_regs is there in place of a return address
					  */
		__u32 interrupted : 1;	 /* so the caller's address is not one after a call */
	};
	__u32 word;
};

struct orc_tables orc_tables;
__u64 orc_cache[1 << ORC_CACHE_BITS];

/* Each of @starts is relative to its own place. It is global, so that the verifier follows it once.
 */
__noinline int orc_starts_by(__u64 starts, __u64 count, __u64 index, __u64 address)
{
	__u64 place = starts + index * sizeof(__s32);

	return index < count && place + (__s32)read_u32(place) <= address;
}

/* The address of the entry for @address, or 0. */
__noinline __u64 orc_search(__u64 starts, __u64 entries, __u64 count, __u64 address)
{
	__u64 found = 0;

	if (!orc_starts_by(starts, count, 0, address))
		return 0;
	for (int bit = INDEX_BITS - 1; bit >= 0; bit--)
		found |= (__u64)orc_starts_by(starts, count, found | 1ULL << bit, address) << bit;
	return entries + found * bpf_core_type_size(struct orc_entry);
}

/* A module's table also has its init code, whose addresses are given to others later. */
static __always_inline bool is_text_of(struct module *module, __u64 address)
{
	if (bpf_core_field_exists(module->mem))
		return address - (__u64)BPF_CORE_READ(module, mem[MODULE_TEXT].base) <
		       BPF_CORE_READ(module, mem[MODULE_TEXT].size);
	return address - (__u64)BPF_CORE_READ(module, core_layout.base) <
	       BPF_CORE_READ(module, core_layout.text_size);
}

struct module_search {
	__u64 address;
	__u64 link; /* in the list of modules */
	__u64 found;
};

static long search_next_module(__u32 index, struct module_search *search)
{
	struct module *module;

	search->link = read_u64(search->link);
	if (!search->link || search->link == orc_tables.modules)
		return 1;
	module = (void *)(search->link - bpf_core_field_offset(struct module, list));
	if (!is_text_of(module, search->address))
		return 0;
	search->found = (__u64)module;
	return 1;
}

__noinline __u64 orc_find_entry(__u64 address)
{
	struct module_search search = { address, orc_tables.modules };
	struct module *module;

	if (!bpf_core_type_exists(struct orc_entry))
		return 0;
	/* The kernel looks up where these really return to, which BPF cannot. */
	if (address + 1 == orc_tables.return_hooks[0] || address + 1 == orc_tables.return_hooks[1])
		return 0;
	if (address >= orc_tables.text_start && address < orc_tables.text_end)
		return orc_search(orc_tables.starts, orc_tables.entries, orc_tables.count, address);
	bpf_loop(MOST_MODULES, search_next_module, &search, 0);
	module = (void *)search.found;
	return module ? orc_search((__u64)BPF_CORE_READ(module, arch.orc_unwind_ip),
				   (__u64)BPF_CORE_READ(module, arch.orc_unwind),
				   BPF_CORE_READ(module, arch.num_orcs), address) :
			0;
}

/* BTF has no names for the registers. Linux 7 numbers them anew, which SP's number tells. */
enum {
	ORC_UNDEFINED = 0,
	ORC_BP = 4,
	OLD_ORC_SP = 5
};

static __always_inline enum orc_base base_of(__u32 number, __u32 sp)
{
	if (number == sp)
		return BASE_SP;
	if (number == ORC_BP)
		return BASE_BP;
	if (number == 9)
		return BASE_AT_SP;
	return number == (sp == OLD_ORC_SP ? 8 : 10) ? BASE_AT_BP : BASE_UNKNOWN;
}

/* @first is the entry of a function's first instruction, which always is a call, based on SP. */
static __always_inline __u32 translate(struct orc_entry *entry, struct orc_entry *first)
{
	__u32 sp = BPF_CORE_READ_BITFIELD_PROBED(first, sp_reg);
	__u32 call = BPF_CORE_READ_BITFIELD_PROBED(first, type);
	__u32 type = BPF_CORE_READ_BITFIELD_PROBED(entry, type);
	__u32 bp = BPF_CORE_READ_BITFIELD_PROBED(entry, bp_reg);
	int bp_offset = BPF_CORE_READ(entry, bp_offset);
	union orc_rule rule = { .word = 0 };

	if (bpf_core_field_exists(entry->end) ? BPF_CORE_READ_BITFIELD_PROBED(entry, end) :
						type == call - 1)
		return (union orc_rule){ .base = BASE_NONE }.word;
	rule.sp_offset = BPF_CORE_READ(entry, sp_offset);
	rule.bp_words = bp_offset >> 3;
	rule.base = base_of(BPF_CORE_READ_BITFIELD_PROBED(entry, sp_reg), sp);
	rule.has_registers = type == call + 1;
	rule.interrupted = bpf_core_field_exists(entry->signal) ?
				   BPF_CORE_READ_BITFIELD_PROBED(entry, signal) :
				   rule.has_registers;
	if (bp == (sp == OLD_ORC_SP ? 1 : 8))
		rule.bp = BP_IN_FRAME;
	else if (bp == ORC_BP)
		rule.bp = BP_AT_BP;
	else if (bp != ORC_UNDEFINED)
		return 0;
	return (type == call || rule.has_registers) && rule.bp_words * 8 == bp_offset ? rule.word :
											0;
}

static __always_inline __u64 *cache_place(__u64 address)
{
	__u64 index = address * HASH_MULTIPLIER >> (64 - ORC_CACHE_BITS);

	return &orc_cache[index];
}

__noinline __u32 orc_look_up(__u64 address)
{
	__u64 entry, first;
	__u32 rule;

	if (!bpf_core_type_exists(struct orc_entry))
		return 0;
	entry = orc_find_entry(address);
	first = orc_search(orc_tables.starts, orc_tables.entries, orc_tables.count,
			   orc_tables.any_function);
	rule = entry && first ? translate((void *)entry, (void *)first) : 0;
	*cache_place(address) = (__u64)rule << 32 | (__u32)address;
	return rule;
}

/* All of the kernel's code lies in the top 2 GiB, so the lower half of an address tells it. */
static __always_inline union orc_rule orc_rule_for(__u64 address)
{
	__u64 cached = READ_ONCE(*cache_place(address));

	if (address != (__s32)address || (__s32)address >= 0)
		return (union orc_rule){ .word = 0 };
	return (union orc_rule){ .word = (__u32)cached == (__u32)address ? cached >> 32 :
									   orc_look_up(address) };
}

static long forget_rule(__u32 index, void *nothing)
{
	orc_cache[index & ((1 << ORC_CACHE_BITS) - 1)] = 0;
	return 0;
}

/* These fire while the module's code cannot run: before it starts, and after it has ended. */
SEC("raw_tp/module_load")
int on_module_load(void *context)
{
	bpf_loop(1 << ORC_CACHE_BITS, forget_rule, NULL, 0);
	return 0;
}

SEC("raw_tp/module_free")
int on_module_free(void *context)
{
	bpf_loop(1 << ORC_CACHE_BITS, forget_rule, NULL, 0);
	return 0;
}
