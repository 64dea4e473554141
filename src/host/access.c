/* SPDX-License-Identifier: MIT */
#include "host/access.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "host/files.h"

/* The initial namespaces have fixed inode numbers. */
#define INITIAL_USER_NAMESPACE 0xeffffffd
#define INITIAL_PID_NAMESPACE 0xeffffffc
#define INITIAL_CGROUP_NAMESPACE 0xeffffffb

bool access_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	if (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability))
		return true;
	return (capability == CAP_PERFMON || capability == CAP_BPF) &&
	       access_has_capability(CAP_SYS_ADMIN);
}

bool access_is_locked_down(void)
{
	g_autofree char *levels = host_read("/sys/kernel/security/lockdown");

	return levels && strstr(levels, "[confidentiality]");
}

bool access_check_function_tracing(GError **error)
{
	g_autofree char *enabled = host_read("/proc/sys/kernel/ftrace_enabled");

	return !enabled || *enabled != '0' ||
	       fail(error, "fentry is switched off, by the sysctl kernel.ftrace_enabled");
}

const char *access_perf_remedy(void)
{
	g_autofree char *paranoia = host_read("/proc/sys/kernel/perf_event_paranoid");

	/* Debian and its kin have levels above 2, at which CAP_PERFMON is not enough. */
	if (paranoia && g_ascii_strtoll(paranoia, NULL, 10) > 2)
		return "Run as root, or grant CAP_SYS_ADMIN: with kernel.perf_event_paranoid above 2, CAP_PERFMON is not enough. `kmem check` shows what is missing.";
	return "Run as root, or grant CAP_PERFMON. `kmem check` shows what is missing.";
}

size_t access_lockable_bytes_per_cpu(void)
{
	g_autofree char *kibibytes = host_read("/proc/sys/kernel/perf_event_mlock_kb");
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (access_has_capability(CAP_IPC_LOCK) || limit.rlim_cur == RLIM_INFINITY)
		return SIZE_MAX;
	return (kibibytes ? g_ascii_strtoull(kibibytes, NULL, 10) << 10 : 0) +
	       limit.rlim_cur / sysconf(_SC_NPROCESSORS_CONF);
}

static bool clock_is_shifted(void)
{
	g_autofree char *offsets = host_read("/proc/self/timens_offsets");

	/* The monotonic clock has the first line: "monotonic 0 0". */
	return offsets && strcspn(offsets, "123456789") < strcspn(offsets, "\n") &&
	       g_str_has_prefix(offsets, "monotonic");
}

static bool is_in_namespace(const char *name, ino_t inode)
{
	g_autofree char *path = g_strconcat("/proc/self/ns/", name, NULL);
	struct stat status;

	return stat(path, &status) < 0 || status.st_ino == inode;
}

bool access_sees_root_cgroup(void)
{
	return is_in_namespace("cgroup", INITIAL_CGROUP_NAMESPACE);
}

bool access_check_namespaces(GError **error)
{
	static const struct {
		const char *name;
		ino_t initial;
		const char *option;
	} needed[] = {
		{ "user", INITIAL_USER_NAMESPACE, "--userns=host" },
		{ "pid", INITIAL_PID_NAMESPACE, "--pid=host" },
		{ "cgroup", INITIAL_CGROUP_NAMESPACE, "--cgroupns=host" },
	};
	struct stat status;

	if (stat("/proc/self/ns", &status) < 0)
		return fail_errno(error, "Mount the /proc of the host's pid namespace.",
				  "cannot read /proc/self");
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
		if (!is_in_namespace(needed[i].name, needed[i].initial))
			return fail(error,
				    "kmem needs the host's %s namespace, and is in another\n"
				    "Run it on the host, or start its container with %s.",
				    needed[i].name, needed[i].option);
	if (clock_is_shifted())
		return fail(
			error,
			"kmem needs the host's time namespace, and is in one with a shifted clock\n"
			"Run it on the host.");
	return true;
}
