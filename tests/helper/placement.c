/* Steps that choose the task's cgroup, namespaces and CPU. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
	const char *name;
	int flag;
} namespaces[] = {
	{ "pid", CLONE_NEWPID },       { "mnt", CLONE_NEWNS },	{ "net", CLONE_NEWNET },
	{ "uts", CLONE_NEWUTS },       { "ipc", CLONE_NEWIPC }, { "user", CLONE_NEWUSER },
	{ "cgroup", CLONE_NEWCGROUP },
};

static void make_directory(const char *path)
{
	if (mkdir(path, 0755) < 0 && errno != EEXIST)
		err(1, "cannot make %s", path);
}

static void make_directories(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		make_directory(path);
		*slash = '/';
	}
	make_directory(path);
}

static void join_cgroup(const char *directory)
{
	char path[PATH_MAX];

	format_path(path, "%s/cgroup.procs", directory);
	int members = open(path, O_WRONLY);
	if (members < 0 || write(members, "0", 1) < 0)
		err(1, "cannot join %s", directory);
	close(members);
}

void step_cgroup(struct workload *workload, char *argument)
{
	make_directories(argument);
	join_cgroup(argument);
}

/* The cgroups are named 0 to N - 1, and the task stays in the last. */
void step_cgroups(struct workload *workload, char *argument)
{
	char *parent = take_text(&argument);
	size_t count = take_count(&argument);
	size_t eventfds = take_count(&argument);
	char child[PATH_MAX];

	make_directories(parent);
	for (size_t i = 0; i < count; i++) {
		format_path(child, "%s/%zu", parent, i);
		make_directory(child);
		join_cgroup(child);
		for (size_t left = eventfds; left; left--)
			close(open_eventfd());
	}
}

/* Each job leaves a file of one page, which is charged to a cgroup that is gone. */
void step_jobs(struct workload *workload, char *argument)
{
	const char *parent = take_text(&argument);
	size_t count = take_count(&argument);
	const char *files = take_text(&argument);
	char cgroup[PATH_MAX];
	char file[PATH_MAX];

	for (size_t i = 0; i < count; i++) {
		int status;

		format_path(cgroup, "%s/job-%zu", parent, i);
		format_path(file, "%s/left-%zu", files, i);
		if (must(fork(), "fork") == 0) {
			step_cgroup(workload, cgroup);
			_exit(write(creat(file, 0600), "x", 1) != 1);
		}
		must(wait(&status), "wait for a job");
		if (status)
			errx(1, "a job could not write %s", file);
		step_rmdir(workload, cgroup);
	}
}

void step_rmdir(struct workload *workload, char *argument)
{
	if (rmdir(argument) < 0)
		err(1, "cannot remove %s", argument);
}

static int namespace_flags(const char *name)
{
	int flags = 0;

	for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++) {
		if (strcmp(name, namespaces[i].name) == 0 || strcmp(name, "all") == 0)
			flags |= namespaces[i].flag;
	}
	if (!flags)
		errx(2, "unknown namespace '%s'", name);
	return flags;
}

void step_unshare(struct workload *workload, char *argument)
{
	int flags = 0;

	while (argument)
		flags |= namespace_flags(strsep(&argument, ","));
	must(unshare(flags), "unshare");
	if (flags & CLONE_NEWPID)
		continue_in_child(workload);
}

void step_print_ns(struct workload *workload, char *argument)
{
	char path[PATH_MAX];
	struct stat status;

	printf("{\"pid\": %d", visible_pid());
	for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++) {
		format_path(path, "/proc/self/ns/%s", namespaces[i].name);
		must(stat(path, &status), "read a namespace");
		printf(", \"%sns\": %ju", namespaces[i].name, (uintmax_t)status.st_ino);
	}
	puts("}");
}

void step_pin(struct workload *workload, char *argument)
{
	size_t cpu = take_count(&argument);
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "cannot move to CPU %zu", cpu);
}
