/* SPDX-License-Identifier: MIT */
#include "source/bpf/kernel_probe.h"

#include "base/error.h"
#include "host/boot.h"
#include "source/kernel/kernel_types.h"

/* SLAB_ACCOUNT, until Linux 6.9 made an enum of the flags. */
#define OLD_SLAB_ACCOUNT 0x04000000U

/*
 * The arguments that the programs expect of each tracepoint: n is a number, c a pointer to a
 * kmem_cache, and p any other pointer. They are those of Linux 6.1 and later. A distribution's
 * older kernel may have any of them backported without the others.
 */
static const struct {
	const char *name;
	const char *arguments;
} prototypes[] = {
	{ "kmalloc", "npnnnn" },
	{ "kfree", "np" },
	{ "kmem_cache_alloc", "npcnn" },
	{ "kmem_cache_free", "npc" },
	{ "mm_page_alloc", "pnnn" },
	{ "mm_page_free", "pn" },
	{ "percpu_alloc_percpu", "nnnnnpnpnn" },
	{ "percpu_free_percpu", "pnp" },
};

static long enum_value(const struct btf *btf, const char *type_name, const char *name)
{
	return kernel_enum_value(btf, kernel_enum(btf, type_name), name);
}

/* From 6.2 to 6.14, x86 kept its busiest per-CPU variables in one structure. */
static long hot_offset(const struct btf *btf, const char *variable, const char *member)
{
	long hot = kernel_percpu_offset(btf, "pcpu_hot");

	if (hot < 0)
		return kernel_percpu_offset(btf, variable);
	return hot +
	       kernel_member_offset(btf, kernel_type(btf, "pcpu_hot", BTF_KIND_STRUCT), member);
}

static char letter_of(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, id));

	if (!type || !btf_is_ptr(type))
		return 'n';
	while (btf_is_ptr(type) || btf_is_mod(type))
		type = btf__type_by_id(btf, type->type);
	return g_str_equal(btf__name_by_offset(btf, type->name_off), "kmem_cache") ? 'c' : 'p';
}

/* As in prototypes[]. NULL if the kernel has no such tracepoint. */
static char *arguments_of(const struct btf *btf, const char *tracepoint, const char *suffix)
{
	g_autofree char *name = g_strconcat("btf_trace_", tracepoint, suffix, NULL);
	const struct btf_type *type = kernel_type(btf, name, BTF_KIND_TYPEDEF);
	GString *letters;

	while (type && !btf_is_func_proto(type))
		type = type->type ? btf__type_by_id(btf, type->type) : NULL;
	if (!type)
		return NULL;
	letters = g_string_new(NULL);
	/* The first is the tracepoint's own data, which a program does not see. */
	for (int i = 1; i < btf_vlen(type); i++)
		g_string_append_c(letters, letter_of(btf, btf_params(type)[i].type));
	return g_string_free(letters, FALSE);
}

bool kernel_probe_tracepoint(const struct btf *btf, const char *name, GError **error)
{
	g_autofree char *arguments = arguments_of(btf, name, "");
	/* Where the twin exists, it gets a part of the events. */
	g_autofree char *twin = arguments_of(btf, name, "_node");

	for (size_t i = 0; !twin && i < G_N_ELEMENTS(prototypes); i++)
		if (g_str_equal(prototypes[i].name, name) &&
		    g_strcmp0(prototypes[i].arguments, arguments) == 0)
			return true;
	return fail(error, "the BPF source needs the tracepoint %s as Linux 6.1 and later have it",
		    name);
}

/*
 * Hooks have always run with preemption enabled. Tracepoints do since Linux 7.0, which guards them
 * with the fast kind of SRCU. Before 6.13 they had an SRCU domain too, but not that kind.
 */
static bool tracepoints_allow_preemption(const struct btf *btf)
{
	return kernel_percpu_offset(btf, "tracepoint_srcu_srcu_data") >= 0 &&
	       kernel_type(btf, "srcu_ctr", BTF_KIND_STRUCT);
}

/* The benchmark sets this, to learn on any host what they cost. */
static bool stand_ins_are_forced(void)
{
	return g_getenv("KMEM_BPF_STAND_INS");
}

bool kernel_probe(const struct btf *btf, struct bpf_config *config, const char *legacy_controller,
		  GError **error)
{
	g_autofree char *controller =
		g_strconcat(legacy_controller ? legacy_controller : "", "_cgrp_id", NULL);
	long queue = kernel_percpu_offset(btf, "runqueues");
	long count = hot_offset(btf, "__preempt_count", "preempt_count");
	long memcg = kernel_percpu_offset(btf, "int_active_memcg");
	long account_bit = enum_value(btf, "_slab_flag_bits", "_SLAB_ACCOUNT");
	/* Counted interrupt disabling put 8 more bits below those of hardirqs and NMIs. */
	unsigned int shift =
		kernel_percpu_offset(btf, "local_interrupt_disable_state") >= 0 ? 24 : 16;

	/* Every client needs this one, and its lack says more about an old kernel than the rest. */
	if (!kernel_probe_tracepoint(btf, "kmem_cache_alloc", error))
		return false;
	if (count < 0 && kernel_member_offset(btf, kernel_type(btf, "thread_info", BTF_KIND_STRUCT),
					      "preempt_count") < 0)
		return fail(error, "the kernel's BTF does not say where the preempt count is");
	config->to_preempt_count = count - queue;
	config->to_current_task = hot_offset(btf, "current_task", "current_task") - queue;
	config->to_active_memcg = memcg < 0 ? 0 : memcg - queue;
	config->can_cast = kernel_type(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) != NULL;
	config->hooks_preemptible = boot_kernel_preempts() || stand_ins_are_forced();
	config->tracepoints_preemptible =
		(config->hooks_preemptible && tracepoints_allow_preemption(btf)) ||
		stand_ins_are_forced();
	config->guard_stacks =
		config->hooks_preemptible && kernel_type(btf, "bpf_preempt_disable", BTF_KIND_FUNC);
	config->unwinds &= kernel_type(btf, "orc_entry", BTF_KIND_STRUCT) != NULL;
	config->hardirq_mask = 0xfU << shift;
	config->nmi_mask = 0xf0U << shift & INT32_MAX;
	config->slab_account = account_bit < 0 ? OLD_SLAB_ACCOUNT : 1U << account_bit;
	config->legacy_controller = (__s32)enum_value(btf, "cgroup_subsys_id", controller);
	return true;
}
