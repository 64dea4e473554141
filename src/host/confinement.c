/* SPDX-License-Identifier: MIT */
#include "host/confinement.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "host/access.h"
#include "host/files.h"
#include "host/rootfs.h"
#include "model/container.h"

struct namespace
{
	const char *name;
	ino_t initial; /* the host's has a fixed inode number */
};

static const struct namespace user = { "user", 0xeffffffd };
static const struct namespace pid = { "pid", 0xeffffffc };
static const struct namespace cgroup = { "cgroup", 0xeffffffb };
static const struct namespace uts = { "uts", 0xeffffffe };

struct need {
	bool is_met;
	bool is_essential; /* for tracing */
	const char *what, *docker, *kubernetes;
};

static bool is_the_hosts(const struct namespace *namespace)
{
	g_autofree char *path = g_strconcat("/proc/self/ns/", namespace->name, NULL);
	struct stat status;

	return stat(path, &status) < 0 || status.st_ino == namespace->initial;
}

static bool own_cgroup_has_container_id(void)
{
	g_auto(GStrv) lines = host_read_lines("/proc/self/cgroup");
	bool found = false;

	for (char **line = lines; *line && !found; line++) {
		struct container_path container;

		container_path_parse(strchrnul(*line, '/'), &container);
		found = container.id;
		container_path_clear(&container);
	}
	return found;
}

bool confinement_is_container(void)
{
	return !is_the_hosts(&user) || !is_the_hosts(&pid) || !is_the_hosts(&cgroup) ||
	       own_cgroup_has_container_id();
}

bool confinement_discards_files(void)
{
	struct stat root, here;

	return g_getenv("KMEM_IMAGE") && stat("/", &root) == 0 && stat(".", &here) == 0 &&
	       root.st_dev == here.st_dev;
}

/* Under the host's root, process 1 is the host's even if this pid namespace is not. */
static void join(const char *rootfs, const struct namespace *namespace)
{
	const char *const roots[] = { "/", rootfs };

	for (size_t i = 0; i < G_N_ELEMENTS(roots) && !is_the_hosts(namespace); i++) {
		g_autofree char *path =
			g_build_filename(roots[i], "proc/1/ns", namespace->name, NULL);
		struct stat status;
		int fd;

		if (stat(path, &status) < 0 || status.st_ino != namespace->initial)
			continue;
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0) {
			setns(fd, 0);
			close(fd);
		}
	}
}

const char *confinement_leave(const char *given, GError **error)
{
	const char *rootfs = rootfs_find(given, error);

	if (rootfs)
		join(rootfs, &cgroup);
	if (rootfs && !g_str_equal(rootfs, "/"))
		join(rootfs, &uts);
	return rootfs;
}

/* Returns the remedy for all that is lacking, and adds what tracing lacks to @essentials. */
static GString *find_lacks(const char *rootfs, GString *essentials)
{
	const struct need needs[] = {
		{ is_the_hosts(&user), true, "the host's user namespace", "--userns=host",
		  "hostUsers: true" },
		{ is_the_hosts(&pid), true, "the host's pid namespace", "--pid=host",
		  "hostPID: true" },
		{ is_the_hosts(&cgroup), true, "the host's cgroup namespace", "--cgroupns=host",
		  "privileged: true" },
		{ access_has_capability(CAP_SYS_ADMIN), !access_has_capability(CAP_PERFMON),
		  "CAP_SYS_ADMIN", "--cap-add=SYS_ADMIN", "capabilities.add: [SYS_ADMIN]" },
		{ access_has_capability(CAP_SYSLOG), false, "symbols", "--cap-add=SYSLOG",
		  "capabilities.add: [SYSLOG]" },
		{ !g_str_equal(rootfs, "/"), false, "containers' names", "-v /:/host:ro",
		  "a hostPath volume of / at /host" },
	};
	GString *remedy = g_string_new(NULL);
	bool is_container = confinement_is_container();

	for (size_t i = 0; is_container && i < G_N_ELEMENTS(needs); i++) {
		if (needs[i].is_met)
			continue;
		g_string_append_printf(remedy, "%sFor %s: %s in Docker, or %s in Kubernetes.",
				       remedy->len ? "\n" : "", needs[i].what, needs[i].docker,
				       needs[i].kubernetes);
		if (needs[i].is_essential)
			g_string_append_printf(essentials, "%s%s", essentials->len ? ", " : "",
					       needs[i].what);
	}
	return remedy;
}

char *confinement_remedy(const char *rootfs)
{
	g_autoptr(GString) essentials = g_string_new(NULL);

	return g_string_free(find_lacks(rootfs, essentials), FALSE);
}

static bool clock_is_shifted(void)
{
	g_autofree char *offsets = host_read("/proc/self/timens_offsets");

	/* The monotonic clock has the first line: "monotonic 0 0". */
	return offsets && strcspn(offsets, "123456789") < strcspn(offsets, "\n") &&
	       g_str_has_prefix(offsets, "monotonic");
}

bool confinement_check(const char *rootfs, GError **error)
{
	g_autoptr(GString) essentials = g_string_new(NULL);
	g_autoptr(GString) remedy = find_lacks(rootfs, essentials);

	if (access("/proc/self/ns", F_OK) < 0)
		return fail_errno(error, "Mount the /proc of the host's pid namespace.",
				  "cannot read /proc/self");
	if (essentials->len)
		return fail(error, "this container lacks what tracing needs: %s\n%s",
			    essentials->str, remedy->str);
	return !clock_is_shifted() ||
	       fail(error,
		    "kmem needs the host's time namespace, and is in one with a shifted clock\n"
		    "Run it on the host.");
}
