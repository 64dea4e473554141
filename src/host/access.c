/* SPDX-License-Identifier: MIT */
#include "host/access.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "host/files.h"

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

const char *access_remedy(const char *capabilities)
{
	g_autofree char *sentence =
		g_strdup_printf(geteuid() ? "Run as root, or grant %s." :
					    "Unless a security policy forbids it, grant %s.",
				capabilities);

	return g_intern_string(sentence);
}

const char *access_perf_remedy(void)
{
	g_autofree char *paranoia = host_read("/proc/sys/kernel/perf_event_paranoid");
	/* Debian and its kin have levels above 2, at which CAP_PERFMON is not enough. */
	g_autofree char *remedy = g_strconcat(
		paranoia && g_ascii_strtoll(paranoia, NULL, 10) > 2 ?
			access_remedy(
				"CAP_SYS_ADMIN: with kernel.perf_event_paranoid above 2, CAP_PERFMON is not enough") :
			access_remedy("CAP_PERFMON"),
		" `kmem check` shows what is missing.", NULL);

	return g_intern_string(remedy);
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
