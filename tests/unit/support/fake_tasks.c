/* SPDX-License-Identifier: MIT */
#include "fake_tasks.h"

#include <sys/socket.h>
#include <sys/stat.h>

/* Each member has room for a list's two links. The first ones of a structure are left free. */
#define MEMBER_BYTES 16
#define FIRST_OFFSET 64
#define DESCRIPTORS 8

struct builder {
	FakeKernel *kernel;
	struct fake_tasks made;
};

#define SET(object, type, name, value) FAKE_SET(builder->kernel, object, type, name, value)
#define AT(object, type, name) ((object) + FAKE_MEMBER(builder->kernel, type, name).offset)

static void lay_out(struct layout *layout)
{
	struct member *members = layout->members;

	for (size_t i = 0; i < N_MEMBERS; i++) {
		members[i] =
			(struct member){ true, FIRST_OFFSET, sizeof(uint64_t), FAKE_OBJECT_BYTES };
		for (size_t earlier = 0; earlier < i; earlier++)
			if (g_str_equal(member_names[earlier].type, member_names[i].type))
				members[i].offset += MEMBER_BYTES;
	}
	/* These are embedded in others, or shared with the scan. */
	members[MEMBER_ID(path, mnt)].offset = members[MEMBER_ID(qstr, name)].offset = 0;
	members[MEMBER_ID(lockref, count)].offset = members[MEMBER_ID(seccomp, filter)].offset = 0;
	members[MEMBER_ID(path, dentry)].offset = members[MEMBER_ID(rb_node, rb_left)].offset = 8;
	members[MEMBER_ID(rb_node, rb_right)].offset = 16;
	members[MEMBER_ID(epitem, rbn)].offset = 0;
	members[MEMBER_ID(dentry, d_parent)].offset = layout->dentry.parent;
	members[MEMBER_ID(dentry, d_name)].offset = layout->dentry.name;
	members[MEMBER_ID(dentry, d_inode)].offset = layout->dentry.inode;
	members[MEMBER_ID(dentry, d_sb)].offset = layout->dentry.superblock;
	members[MEMBER_ID(dentry, d_lockref)].offset = 40;
	members[MEMBER_ID(inode, i_mode)].offset = layout->fs.inode_mode;
	members[MEMBER_ID(sock_common, skc_family)].offset = 0;
	members[MEMBER_ID(file, f_ref)].exists = false;
}

static uint64_t new_object(struct builder *builder)
{
	g_assert(builder->made.objects < FAKE_TASKS_FRAMES * FAKE_PAGE / FAKE_OBJECT_BYTES);
	return builder->made.first_object + builder->made.objects++ * FAKE_OBJECT_BYTES;
}

/* Puts @link after @last, in the list of @head. Returns @link. */
static uint64_t append(const struct builder *builder, uint64_t head, uint64_t last, uint64_t link)
{
	fake_put(builder->kernel, last, 0, link, sizeof(uint64_t));
	fake_put(builder->kernel, link, sizeof(uint64_t), last, sizeof(uint64_t));
	fake_put(builder->kernel, link, 0, head, sizeof(uint64_t));
	fake_put(builder->kernel, head, sizeof(uint64_t), link, sizeof(uint64_t));
	return link;
}

static uint64_t add_list(struct builder *builder, uint64_t head, uint64_t offset, int count)
{
	uint64_t last = head;

	while (count--)
		last = append(builder, head, last, new_object(builder) + offset);
	return last;
}

/* Files of one type have the same operations, for which their dentry stands in. */
static uint64_t add_file(struct builder *builder, uint64_t dentry, uint64_t object)
{
	uint64_t file = new_object(builder);

	SET(file, file, f_op, dentry);
	SET(file, file, f_count, 1);
	SET(file, file, private_data, object);
	SET(AT(file, file, f_path), path, dentry, dentry);
	return file;
}

static uint64_t add_epoll_set(struct builder *builder)
{
	uint64_t set = new_object(builder);
	uint64_t place = AT(set, eventpoll, rbr);
	uint64_t parent = 0;

	for (int i = 0; i < FAKE_EPOLL_ITEMS; i++) {
		uint64_t node = new_object(builder);

		fake_put(builder->kernel, place, 0, node, sizeof(uint64_t));
		fake_put(builder->kernel, node, 0, parent, sizeof(uint64_t));
		builder->made.epoll_root = parent ? builder->made.epoll_root : node;
		builder->made.epoll_leaf = parent = node;
		place = AT(node, rb_node, rb_left);
	}
	return set;
}

static uint64_t add_socket(struct builder *builder)
{
	uint64_t socket = new_object(builder);
	uint64_t sock = new_object(builder);

	SET(socket, socket, sk, sock);
	SET(sock, sock, sk_socket, socket);
	SET(sock, sock_common, skc_family, AF_UNIX);
	builder->made.packets =
		add_list(builder, AT(sock, sock, sk_receive_queue), 0, FAKE_PACKETS);
	return socket;
}

static uint64_t add_descriptors(struct builder *builder)
{
	FakeKernel *kernel = builder->kernel;
	uint64_t anonymous = fake_directory(kernel, 0, "anon_inodefs");
	uint64_t eventfd = fake_directory(kernel, anonymous, "[eventfd]");
	uint64_t files = new_object(builder);
	uint64_t table = AT(files, files_struct, fdtab);
	uint64_t open[DESCRIPTORS] = { 0 };
	uint64_t array = new_object(builder);
	size_t count = 0;

	builder->made.directory = fake_directory(kernel, fake_directory(kernel, 0, "ext4"), "etc");
	while (count < FAKE_EVENTFDS)
		open[count++] = add_file(builder, eventfd, new_object(builder));
	open[count++] = add_file(builder, fake_directory(kernel, anonymous, "[eventpoll]"),
				 add_epoll_set(builder));
	open[count++] = add_file(builder, fake_directory(kernel, 0, "sockfs"), add_socket(builder));
	open[count++] =
		add_file(builder, fake_directory(kernel, builder->made.directory, "pki"), 0);
	for (size_t i = 0; i < count; i++)
		fake_put(kernel, array, i * sizeof(uint64_t), open[i], sizeof(uint64_t));
	SET(files, files_struct, fdt, table);
	SET(table, fdtable, fd, array);
	SET(table, fdtable, max_fds, DESCRIPTORS);
	return files;
}

static void add_process(struct builder *builder, uint64_t task)
{
	uint64_t signal = new_object(builder);
	uint64_t threads = AT(signal, signal_struct, thread_head);
	uint64_t children = AT(task, task_struct, children);

	SET(task, task_struct, group_leader, task);
	SET(task, task_struct, tgid, FAKE_PID);
	SET(task, task_struct, signal, signal);
	SET(task, task_struct, files, add_descriptors(builder));
	builder->made.filter = new_object(builder);
	SET(task, task_struct, seccomp, builder->made.filter);
	SET(builder->made.filter, seccomp_filter, refs, 1);
	builder->made.threads =
		append(builder, threads, threads, AT(task, task_struct, thread_node));
	builder->made.timers = add_list(builder, AT(signal, signal_struct, posix_timers),
					AT(0, k_itimer, list), FAKE_TIMERS);
	builder->made.zombies = children;
	for (int i = 0; i < FAKE_ZOMBIES; i++) {
		uint64_t zombie = new_object(builder);

		SET(zombie, task_struct, exit_state, 1);
		builder->made.zombies = append(builder, children, builder->made.zombies,
					       AT(zombie, task_struct, sibling));
	}
}

struct fake_tasks fake_tasks_add(FakeKernel *kernel, uint64_t memcg)
{
	struct builder *builder =
		&(struct builder){ kernel, { FAKE_DIRECT_MAP + FAKE_TASKS_FRAME * FAKE_PAGE } };
	uint64_t cache = fake_cache(kernel, "objects", FAKE_OBJECT_BYTES, false);
	uint64_t objcg = fake_objcg(kernel, memcg, false);
	uint32_t in_a_slab = FAKE_PAGE / FAKE_OBJECT_BYTES;
	uint64_t first = new_object(builder);
	uint64_t task = new_object(builder);

	lay_out(&kernel->target.layout);
	for (uint64_t i = 0; i < FAKE_TASKS_FRAMES; i++)
		fake_slab(kernel, FAKE_TASKS_FRAME + i, cache, in_a_slab, in_a_slab, objcg);
	kernel->memory.task = first;
	SET(first, task_struct, real_parent, first);
	add_process(builder, task);
	builder->made.tasks = append(builder, AT(first, task_struct, tasks),
				     AT(first, task_struct, tasks), AT(task, task_struct, tasks));
	return builder->made;
}
