/* SPDX-License-Identifier: MIT */
#include "parser/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/access.h"
#include "host/files.h"

#define NOBODY 65534
#define FIRST_TO_BE_KILLED "1000"

static bool limit_memory(int fd, uint64_t bytes)
{
	g_autofree char *status = host_read("/proc/self/status");
	int64_t in_use = host_figure(status, "VmData");
	struct rlimit limit;
	struct stat file;

	if (in_use < 0 || fstat(fd, &file) < 0 || getrlimit(RLIMIT_DATA, &limit) < 0)
		return false;
	/* libdw maps the file so that it could write to it, which counts as data. */
	limit.rlim_cur = limit.rlim_max =
		MIN(limit.rlim_max, (uint64_t)in_use * 1024 + file.st_size + bytes);
	return setrlimit(RLIMIT_DATA, &limit) == 0;
}

/* If kmem's cgroup runs out of memory, a parser should go, and not the recording. */
static void offer_to_oom_killer(void)
{
	g_file_set_contents_full("/proc/self/oom_score_adj", FIRST_TO_BE_KILLED, -1,
				 G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* kmem must still be able to end it afterwards. */
	if (access_has_capability(CAP_SETUID) && access_has_capability(CAP_SETGID) &&
	    access_has_capability(CAP_KILL) &&
	    (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
	     setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return false;
	return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static bool filter_system_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(brk),	    SCMP_SYS(close),	  SCMP_SYS(exit_group), SCMP_SYS(fstat),
		SCMP_SYS(futex),    SCMP_SYS(madvise),	  SCMP_SYS(mmap),	SCMP_SYS(mremap),
		SCMP_SYS(munmap),   SCMP_SYS(newfstatat), SCMP_SYS(pread64),	SCMP_SYS(read),
		SCMP_SYS(recvfrom), SCMP_SYS(sendto),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	bool is_done = filter;

	for (size_t i = 0; is_done && i < G_N_ELEMENTS(allowed); i++)
		is_done = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
	is_done = is_done && seccomp_load(filter) == 0;
	seccomp_release(filter);
	return is_done;
}

bool sandbox_enter(int fd, uint64_t memory_bytes)
{
	offer_to_oom_killer();
	return limit_memory(fd, memory_bytes) && drop_privileges() && filter_system_calls();
}
