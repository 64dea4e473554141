/* SPDX-License-Identifier: MIT */
#include "host/memory/details.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/files.h"

#define LARGEST 20
#define PAGES " pages="

struct user {
	uint64_t bytes, count;
	char name[];
};

static void add(GHashTable *users, const char *name, uint64_t bytes)
{
	struct user *user = g_hash_table_lookup(users, name);

	if (!user) {
		user = g_malloc0(sizeof(*user) + strlen(name) + 1);
		g_hash_table_insert(users, memcpy(user->name, name, strlen(name)), user);
	}
	user->bytes += bytes;
	user->count++;
}

/*
 * "0x1000-0x6000   20480 copy_process+0x359/0x1570 pages=4 vmalloc N0=4". There is a line for each
 * thread, so the file is not read at once. An area without "pages" maps what somebody else holds.
 */
static bool read_vmalloc(GHashTable *users)
{
	FILE *file = fopen("/proc/vmallocinfo", "re");
	g_autofree char *line = NULL;
	size_t room = 0;

	if (!file)
		return false;
	while (getline(&line, &room, file) > 0) {
		const char *pages = strstr(line, PAGES);
		char caller[256];

		if (pages && sscanf(line, "%*s %*u %255[^+ ]", caller) == 1)
			add(users, caller,
			    g_ascii_strtoull(pages + strlen(PAGES), NULL, 10) * getpagesize());
	}
	fclose(file);
	return true;
}

/* Directly, so that a build without libbpf has them too. */
static int call_bpf(enum bpf_cmd command, union bpf_attr *arguments)
{
	return (int)syscall(SYS_bpf, command, arguments, sizeof(*arguments));
}

static void read_bpf_map(GHashTable *users, uint32_t id)
{
	struct bpf_map_info info = { 0 };
	union bpf_attr arguments;
	g_autofree char *details = NULL;
	g_autofree char *name = NULL;
	int fd;

	memset(&arguments, 0, sizeof(arguments));
	arguments.map_id = id;
	arguments.open_flags = BPF_F_RDONLY;
	fd = call_bpf(BPF_MAP_GET_FD_BY_ID, &arguments);
	if (fd < 0)
		return;
	memset(&arguments, 0, sizeof(arguments));
	arguments.info.bpf_fd = fd;
	arguments.info.info_len = sizeof(info);
	arguments.info.info = (uintptr_t)&info;
	call_bpf(BPF_OBJ_GET_INFO_BY_FD, &arguments);
	details = host_read("/proc/self/fdinfo/%d", fd);
	close(fd);
	name = g_strdup_printf("%s%s(id %u)", info.name, *info.name ? " " : "", id);
	if (host_figure(details, "memlock") > 0)
		add(users, name, host_figure(details, "memlock"));
}

static bool read_bpf_maps(GHashTable *users)
{
	union bpf_attr arguments;

	memset(&arguments, 0, sizeof(arguments));
	for (; call_bpf(BPF_MAP_GET_NEXT_ID, &arguments) == 0;
	     arguments.start_id = arguments.next_id)
		read_bpf_map(users, arguments.next_id);
	return errno == ENOENT;
}

static int largest_first(const void *left, const void *right)
{
	const struct user *a = left;
	const struct user *b = right;

	return a->bytes == b->bytes ? strcmp(a->name, b->name) : a->bytes < b->bytes ? 1 : -1;
}

static void note_largest(uint64_t snapshot, enum host_detail sort, bool (*read)(GHashTable *users),
			 struct sink *sink)
{
	g_autoptr(GHashTable) users = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_autoptr(GList) sorted = NULL;
	unsigned int count = 0;

	if (!read(users))
		return;
	sorted = g_list_sort(g_hash_table_get_values(users), largest_first);
	for (const GList *item = sorted; item && count++ < LARGEST; item = item->next) {
		const struct user *user = item->data;

		sink_note(sink, NOTE(NOTE_HOST_DETAIL, host_detail, snapshot, sort, user->bytes,
				     user->count, user->name));
	}
}

void details_note(uint64_t snapshot, struct sink *sink)
{
	note_largest(snapshot, DETAIL_VMALLOC_CALLER, read_vmalloc, sink);
	note_largest(snapshot, DETAIL_BPF_MAP, read_bpf_maps, sink);
}
