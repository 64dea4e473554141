/* SPDX-License-Identifier: MIT */
#include "host/procs.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "host/files.h"

struct scan {
	const struct hierarchies *hierarchies;
	uint32_t tracked;
	bool namespaces;
	struct sink *sink;
	struct note note; /* the time and the task */
	unsigned int forbidden;
};

static void describe_namespaces(struct scan *scan, const char *task)
{
	static const char *const names[N_NAMESPACES] = {
		[NS_NET] = "net",   [NS_UTS] = "uts", [NS_IPC] = "ipc",	      [NS_PID] = "pid",
		[NS_USER] = "user", [NS_MNT] = "mnt", [NS_CGROUP] = "cgroup",
	};
	uint64_t inodes[N_NAMESPACES] = { 0 };
	struct note note = scan->note;

	for (size_t i = 0; i < N_NAMESPACES; i++) {
		g_autofree char *path = g_strconcat(task, "/ns/", names[i], NULL);
		struct stat status;

		if (stat(path, &status) == 0) {
			inodes[i] = status.st_ino;
			note.task.ns_device = status.st_dev;
		} else if (errno == EACCES) {
			scan->forbidden++;
			return;
		}
	}
	note.type = NOTE_NAMESPACES;
	note.task.n_namespaces = N_NAMESPACES;
	note.task.namespaces = inodes;
	sink_note(scan->sink, &note);
}

/* The key of the cgroup on a @line of /proc/PID/cgroup, if its hierarchy's bit is in @wanted. */
static uint64_t key_on_line(const struct hierarchies *hierarchies, uint32_t wanted,
			    const char *line)
{
	int hierarchy = hierarchies_index(hierarchies, g_ascii_strtoull(line, NULL, 10));
	const char *cgroup = strstr(line, ":/");

	return hierarchy >= 0 && cgroup && wanted & 1U << hierarchy ?
		       hierarchies_key(hierarchies, hierarchy, cgroup + 1) :
		       0;
}

uint64_t procs_cgroup(const struct hierarchies *hierarchies, unsigned int hierarchy, uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/cgroup", pid);
	g_auto(GStrv) lines = host_read_lines(path);
	uint64_t key = 0;

	for (char **line = lines; !key && *line; line++)
		key = key_on_line(hierarchies, 1U << hierarchy, *line);
	return key;
}

static void describe_membership(const struct scan *scan, const char *task)
{
	g_autofree char *path = g_strconcat(task, "/cgroup", NULL);
	g_auto(GStrv) lines = host_read_lines(path);
	struct note note = scan->note;

	note.type = NOTE_MEMBERSHIP;
	for (char **line = lines; *line; line++) {
		note.task.cgroup = key_on_line(scan->hierarchies, scan->tracked, *line);
		if (note.task.cgroup)
			sink_note(scan->sink, &note);
	}
}

static void describe_task(struct scan *scan, const char *task)
{
	g_autofree char *comm = host_read("%s/comm", task);
	struct note note = scan->note;

	if (!comm || !*comm)
		return;
	comm[strlen(comm) - 1] = '\0';
	note.type = NOTE_COMM;
	note.task.comm = comm;
	sink_note(scan->sink, &note);
	if (scan->namespaces)
		describe_namespaces(scan, task);
	if (scan->tracked)
		describe_membership(scan, task);
}

static void describe_process(struct scan *scan, const char *pid)
{
	g_autofree char *directory = g_strdup_printf("/proc/%s/task", pid);
	g_autoptr(GDir) threads = g_dir_open(directory, 0, NULL);

	scan->note.task.pid = g_ascii_strtoull(pid, NULL, 10);
	for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
		g_autofree char *task = g_build_filename(directory, tid, NULL);

		scan->note.task.tid = g_ascii_strtoull(tid, NULL, 10);
		describe_task(scan, task);
	}
}

uint64_t procs_namespace_device(void)
{
	struct stat status;

	return stat("/proc/self/ns/mnt", &status) == 0 ? status.st_dev : 0;
}

unsigned int procs_describe(const struct hierarchies *hierarchies, uint32_t tracked,
			    bool namespaces, uint64_t time, struct sink *sink)
{
	struct scan scan = { hierarchies, tracked, namespaces, sink, .note.task.time = time };
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);

	sink_note(sink, NOTE(NOTE_COMM, task, time, .comm = "swapper"));
	for (const char *pid; processes && (pid = g_dir_read_name(processes));)
		if (g_ascii_isdigit(*pid))
			describe_process(&scan, pid);
	return scan.forbidden;
}
