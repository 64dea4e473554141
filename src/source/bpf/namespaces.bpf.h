/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads a task's namespaces. perf can report them too, but to do so the kernel makes about twenty
 * allocations in each fork, which would count as the tenant's.
 */
#pragma once

#include "kernel.bpf.h"

struct ns_common {
	unsigned int inum;
} relocatable;

#define NAMESPACE_STRUCT(name)       \
	struct name {                \
		struct ns_common ns; \
	} relocatable

NAMESPACE_STRUCT(net);
NAMESPACE_STRUCT(uts_namespace);
NAMESPACE_STRUCT(ipc_namespace);
NAMESPACE_STRUCT(pid_namespace);
NAMESPACE_STRUCT(user_namespace);
NAMESPACE_STRUCT(mnt_namespace);
NAMESPACE_STRUCT(cgroup_namespace);

struct nsproxy {
	struct net *net_ns;
	struct uts_namespace *uts_ns;
	struct ipc_namespace *ipc_ns;
	struct mnt_namespace *mnt_ns;
	struct cgroup_namespace *cgroup_ns;
} relocatable;

struct cred {
	struct user_namespace *user_ns;
} relocatable;

struct upid {
	int nr;
	struct pid_namespace *ns;
} relocatable;

struct pid {
	unsigned int level;
	struct upid numbers[];
} relocatable;

/* A task has a pid in its own pid namespace and in each one above. Its own is the last. */
static __always_inline struct upid *own_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
}

/* In the order of enum namespace_kind. */
static __always_inline void read_namespaces(struct task_struct *task,
					    __u32 inodes[NAMESPACES_PER_SLOT])
{
	struct nsproxy *proxy = BPF_CORE_READ(task, nsproxy);
	struct upid *pid = own_pid(task);

	inodes[0] = BPF_CORE_READ(proxy, net_ns, ns.inum);
	inodes[1] = BPF_CORE_READ(proxy, uts_ns, ns.inum);
	inodes[2] = BPF_CORE_READ(proxy, ipc_ns, ns.inum);
	inodes[3] = BPF_CORE_READ(pid, ns, ns.inum);
	inodes[4] = BPF_CORE_READ(task, real_cred, user_ns, ns.inum);
	inodes[5] = BPF_CORE_READ(proxy, mnt_ns, ns.inum);
	inodes[6] = BPF_CORE_READ(proxy, cgroup_ns, ns.inum);
}
