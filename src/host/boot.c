/* SPDX-License-Identifier: MIT */
#include "host/boot.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "host/files.h"

char *boot_parameter(const char *name)
{
	g_autofree char *line = host_read("/proc/cmdline");
	g_auto(GStrv) words = g_strsplit_set(line ? line : "", " \n", -1);
	size_t length = strlen(name);
	const char *value = NULL;

	/* What follows "--" is for init. */
	for (char **word = words; *word && !g_str_equal(*word, "--"); word++)
		if (strncmp(*word, name, length) == 0 && (*word)[length] == '=')
			value = *word + length + 1;
	return g_strdup(value);
}

/*
 * debugfs is often not mounted. This makes a mount that is attached nowhere, and ends with its use.
 */
static char *read_debugfs(const char *path)
{
	int context = (int)syscall(SYS_fsopen, "debugfs", FSOPEN_CLOEXEC);
	char *text = NULL;
	int root;

	if (context < 0)
		return NULL;
	syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
	root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (root >= 0) {
		text = host_read("/proc/self/fd/%d/%s", root, path);
		close(root);
	}
	close(context);
	return text;
}

bool boot_kernel_preempts(void)
{
	g_autofree char *modes = NULL;
	g_autofree char *asked = NULL;
	struct utsname names;

	uname(&names);
	if (!strstr(names.version, "PREEMPT_DYNAMIC"))
		return strstr(names.version, "PREEMPT");
	/*
	 * The mode in force stands in brackets. It need not be the one that was asked for at boot.
	 */
	modes = read_debugfs("sched/preempt");
	if (modes)
		return !strstr(modes, "(none)") && !strstr(modes, "(voluntary)");
	asked = boot_parameter("preempt");
	return g_strcmp0(asked, "none") != 0 && g_strcmp0(asked, "voluntary") != 0;
}

/* The kernel takes the options of every cgroup.memory= before a "--". */
bool boot_turns_off_kernel_charges(void)
{
	g_autofree char *line = host_read("/proc/cmdline");
	g_auto(GStrv) parts = g_strsplit(line ? line : " ", " -- ", 2);

	return g_regex_match_simple("(^|\\s)cgroup\\.memory=(\\S*,)?nokmem(,|\\s|$)", parts[0],
				    G_REGEX_RAW, 0);
}
