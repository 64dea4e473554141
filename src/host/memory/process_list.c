/* SPDX-License-Identifier: MIT */
#include "host/memory/process_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/tables.h"
#include "host/files.h"
#include "host/procs.h"

#define DESCRIPTORS_BETWEEN_CHECKS 1024

struct listed_socket {
	const char *object;
	uint64_t queued;
};

struct reading {
	GArray *list;
	const struct hierarchies *hierarchies;
	bool (*goes_on)(double done, void *data);
	void *data;
	GHashTable *namespaces; /* the network namespaces whose sockets are known */
	GHashTable *sockets;	/* struct listed_socket, by inode */
	GHashTable *zombies;	/* how many, by their parent's pid */
	struct process_holding process;
	unsigned int first; /* of its holdings */
};

static struct process_holding *holding_of(const struct reading *reading, const char *object)
{
	GArray *all = reading->list;
	unsigned int i = reading->first;

	while (i < all->len &&
	       !g_str_equal(g_array_index(all, struct process_holding, i).object, object))
		i++;
	if (i == all->len) {
		g_array_append_val(all, reading->process);
		g_array_index(all, struct process_holding, i).object = g_intern_string(object);
	}
	return &g_array_index(all, struct process_holding, i);
}

/* "3: 0100007F:1F90 0100007F:C350 01 00000000:00027100 00:00000000 00000000 0 0 41523 ..." */
static void list_sockets(const struct reading *reading, const char *file, const char *object)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/net/%s", reading->process.pid, file);
	g_auto(GStrv) lines = host_read_lines(path);
	uint64_t unsent, unread, inode;

	for (char **line = lines; *line; line++)
		if (sscanf(*line,
			   "%*s %*s %*s %*s %" SCNx64 ":%" SCNx64 " %*s %*s %*s %*s %" SCNu64,
			   &unsent, &unread, &inode) == 3)
			g_hash_table_insert(
				reading->sockets, GSIZE_TO_POINTER(inode),
				g_memdup2(&(struct listed_socket){ object, unsent + unread },
					  sizeof(struct listed_socket)));
}

static void add_socket(const struct reading *reading, uint64_t inode)
{
	struct listed_socket *socket =
		g_hash_table_lookup(reading->sockets, GSIZE_TO_POINTER(inode));
	struct process_holding *holding = holding_of(reading, socket ? socket->object : "socket");

	holding->count++;
	holding->has_bytes = socket;
	if (!socket)
		return;
	holding->bytes += socket->queued;
	/* Others may share it. */
	socket->queued = 0;
}

static const char *object_of(char *target)
{
	static const char *const nouns[][2] = {
		{ "pipe:", "pipe" },
		{ "net:", "network namespace" },
		{ "/memfd:", "memory file" },
		{ "anon_inode:[eventpoll]", "epoll set" },
		{ "anon_inode:inotify", "inotify queue" },
		{ "anon_inode:[fanotify]", "fanotify queue" },
		{ "anon_inode:bpf-map", "bpf map" },
		{ "anon_inode:[perf_event]", "perf event" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(nouns); i++)
		if (g_str_has_prefix(target, nouns[i][0]))
			return nouns[i][1];
	if (*target == '/')
		return g_str_has_suffix(target, " (deleted)") ? "deleted file" : "open file";
	if (g_str_has_prefix(target, "anon_inode:"))
		target += strlen("anon_inode:");
	target += *target == '[';
	target[strcspn(target, ":]")] = '\0';
	return target;
}

static bool goes_on(const struct reading *reading)
{
	return !reading->goes_on || reading->goes_on(1, reading->data);
}

static void add_descriptors(const struct reading *reading)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/ns/net", reading->process.pid);
	g_autofree char *path = g_strdup_printf("/proc/%u/fd", reading->process.pid);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	char *namespace = g_file_read_link(link, NULL);
	unsigned int count = 0;

	if (namespace && g_hash_table_add(reading->namespaces, namespace)) {
		list_sockets(reading, "tcp", "tcp socket");
		list_sockets(reading, "tcp6", "tcp socket");
		list_sockets(reading, "udp", "udp socket");
		list_sockets(reading, "udp6", "udp socket");
	}
	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		g_autofree char *descriptor = g_build_filename(path, name, NULL);
		g_autofree char *target = g_file_read_link(descriptor, NULL);
		uint64_t inode;

		if (target && sscanf(target, "socket:[%" SCNu64, &inode) == 1)
			add_socket(reading, inode);
		else if (target)
			holding_of(reading, object_of(target))->count++;
		if (++count % DESCRIPTORS_BETWEEN_CHECKS == 0 && !goes_on(reading))
			return;
	}
}

/* "NSpid:\t4711\t12" */
static uint32_t innermost_pid(const char *status, uint32_t pid)
{
	const char *line = strstr(status, "\nNSpid:");
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return last ? g_ascii_strtoull(last, NULL, 10) : pid;
}

static void add_process(struct reading *reading, uint32_t pid)
{
	g_autofree char *status = host_read("/proc/%u/status", pid);
	g_autofree char *name = host_read("/proc/%u/comm", pid);
	int64_t table_bytes = host_figure(status, "VmPTE") * 1024;
	void *parent = GSIZE_TO_POINTER(host_figure(status, "PPid"));
	struct process_holding *tables;

	if (status && strstr(status, "\nState:\tZ"))
		table_count(reading->zombies, parent, 1);
	/* Neither a zombie nor a thread of the kernel's has page tables. */
	if (!name || !status || table_bytes < 0)
		return;
	reading->first = reading->list->len;
	reading->process = (struct process_holding){
		procs_cgroup(reading->hierarchies, reading->hierarchies->memory_hierarchy, pid),
		pid, innermost_pid(status, pid), g_intern_string(g_strchomp(name))
	};
	holding_of(reading, "thread")->count = host_figure(status, "Threads");
	tables = holding_of(reading, "page table");
	tables->count = table_bytes / getpagesize();
	tables->bytes = table_bytes;
	tables->has_bytes = true;
	add_descriptors(reading);
}

static void add_zombies(const struct reading *reading)
{
	GArray *all = reading->list;

	for (unsigned int i = all->len; i--;) {
		struct process_holding zombies = g_array_index(all, struct process_holding, i);

		if (!g_str_equal(zombies.object, "thread"))
			continue;
		zombies.object = "zombie";
		zombies.count = table_number(reading->zombies, GSIZE_TO_POINTER(zombies.pid));
		if (zombies.count)
			g_array_append_val(all, zombies);
	}
}

GArray *process_list_read(const struct hierarchies *hierarchies,
			  bool (*wanted)(double done, void *data), void *data)
{
	g_autoptr(GHashTable) namespaces =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) sockets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) zombies = g_hash_table_new(NULL, NULL);
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct process_holding));
	struct reading reading = { list, hierarchies, wanted, data, namespaces, sockets, zombies };

	for (const char *name;
	     processes && goes_on(&reading) && (name = g_dir_read_name(processes));)
		if (g_ascii_isdigit(*name))
			add_process(&reading, g_ascii_strtoull(name, NULL, 10));
	add_zombies(&reading);
	return list;
}
