/* SPDX-License-Identifier: MIT */
#include "source/bpf/kernel_probe.h"

#include "base/error.h"
#include "host/boot.h"
#include "source/bpf/kernel_types.h"

/* SLAB_ACCOUNT, until Linux 6.9 made an enum of the flags. */
#define OLD_SLAB_ACCOUNT 0x04000000U
/* The tracepoint's own data pointer, then call_site, ptr, the cache, gfp_flags and node. */
#define CACHE_ALLOC_PARAMETERS 6

static long enum_value(const struct btf *btf, const char *type_name, const char *name)
{
	return kernel_enum_value(btf, kernel_type(btf, type_name, BTF_KIND_ENUM), name);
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

/* Before 6.1 the tracepoints have other arguments, and _node twins. */
static bool has_modern_tracepoints(const struct btf *btf)
{
	const struct btf_type *type =
		kernel_type(btf, "btf_trace_kmem_cache_alloc", BTF_KIND_TYPEDEF);

	while (type && !btf_is_func_proto(type))
		type = type->type ? btf__type_by_id(btf, type->type) : NULL;
	return type && btf_vlen(type) == CACHE_ALLOC_PARAMETERS &&
	       !kernel_type(btf, "btf_trace_kmalloc_node", BTF_KIND_TYPEDEF);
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

static bool probe_types(const struct btf *btf, struct bpf_config *config,
			const char *legacy_controller, GError **error)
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

	if (!has_modern_tracepoints(btf))
		return fail(error, "the BPF source needs Linux 6.1 or later");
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
	config->hardirq_mask = 0xfU << shift;
	config->nmi_mask = 0xf0U << shift & INT32_MAX;
	config->slab_account = account_bit < 0 ? OLD_SLAB_ACCOUNT : 1U << account_bit;
	config->legacy_controller = (__s32)enum_value(btf, "cgroup_subsys_id", controller);
	return true;
}

bool kernel_probe(struct bpf_config *config, const char *legacy_controller, GError **error)
{
	struct btf *btf = kernel_types_load(error);
	bool usable = btf && probe_types(btf, config, legacy_controller, error);

	btf__free(btf);
	return usable;
}
