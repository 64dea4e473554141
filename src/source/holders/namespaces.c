/* SPDX-License-Identifier: MIT */
/* Namespaces and their mounts. Each counts once, for the first that keeps it alive. */
#include <limits.h>

#include "source/holders/classes.h"
#include "source/holders/paths.h"
#include "source/scan/filesystems.h"

enum keeper {
	BY_TASK,
	BY_DESCRIPTOR,
	BY_BIND_MOUNT,
};

static char *describe_mount(struct walk *walk, const struct sighting *sighting)
{
	Reader *reader = walk->reader;
	g_autofree char *path =
		paths_of(walk, FIELD(reader, sighting->favourite, mount, mnt_parent),
			 FIELD(reader, FIELD(reader, sighting->favourite, mount, mnt_mountpoint),
			       dentry, d_parent));

	return path && sighting->lead > sighting->count / 2 ?
		       g_strconcat("most are in ", path, NULL) :
		       NULL;
}

static void hold_mounts(struct walk *walk, uint64_t root)
{
	g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	Reader *reader = walk->reader;

	g_array_append_val(waiting, root);
	while (waiting->len) {
		uint64_t mount = g_array_index(waiting, uint64_t, waiting->len - 1);
		uint64_t children = PLACE(reader, mount, mount, mnt_mounts);
		uint64_t superblock =
			FIELD(reader, PLACE(reader, mount, mount, mnt), vfsmount, mnt_sb);
		struct thing thing = thing_of(walk, "mount", 1);

		g_array_set_size(waiting, waiting->len - 1);
		thing_claim(&thing, mount);
		thing_claim(&thing, FIELD(reader, mount, mount, mnt_devname));
		thing_claim(&thing, FIELD(reader, mount, mount, mnt_cover));
		thing.describe = describe_mount;
		thing.address = mount;
		thing.likeness = FIELD(reader, FIELD(reader, mount, mount, mnt_mountpoint), dentry,
				       d_parent);
		thing_end(&thing);
		if (g_strcmp0(filesystems_of_superblock(walk->scan->filesystems, superblock),
			      "nsfs") == 0)
			g_array_append_val(walk->bind_mounts, mount);
		FOR_EACH_LINK(reader, each, children) {
			uint64_t child = AROUND(reader, each.link, mount, mnt_child);

			if (child != root && FIELD(reader, child, mount, mnt_parent) == mount)
				g_array_append_val(waiting, child);
		}
	}
}

static char *describe_keeper(struct walk *walk, const struct sighting *sighting)
{
	if (sighting->amount == BY_TASK)
		return NULL;
	if (sighting->amount == BY_BIND_MOUNT)
		return g_strdup("no process is in them: bind mounts keep them");
	return g_strdup_printf("no process is in them: descriptors keep them, such as fd %d",
			       sighting->descriptor);
}

static const char *kind_of(const struct walk *walk, uint64_t common)
{
	Reader *reader = walk->reader;

	return walk_name(
		walk,
		FIELD(reader, FIELD(reader, common, ns_common, ops), proc_ns_operations, name),
		NAME_MAX);
}

/* Most of a network namespace is in tables that nothing here can reach, and stays unexplained. */
static void hold_namespace(struct walk *walk, uint64_t common, enum keeper keeper, int descriptor)
{
	Reader *reader = walk->reader;
	struct thing thing = thing_of(walk, "namespace", 1);
	const char *kind;

	if ((keeper != BY_TASK &&
	     g_hash_table_contains(walk->occupied, GSIZE_TO_POINTER(common))) ||
	    !walk_meets(walk, common, 0))
		return;
	kind = kind_of(walk, common);
	walk_refill(walk);
	if (g_str_equal(kind, "net")) {
		thing.object = "network namespace";
	} else if (g_str_equal(kind, "mnt")) {
		thing.object = "mount namespace";
		hold_mounts(walk, FIELD(reader, AROUND(reader, common, mnt_namespace, ns),
					mnt_namespace, root));
	} else if (g_str_equal(kind, "ipc")) {
		thing.object = "ipc namespace";
		ipc_hold(walk, AROUND(reader, common, ipc_namespace, ns));
	}
	thing.describe = describe_keeper;
	thing.amount = keeper;
	thing.descriptor = descriptor;
	thing_claim(&thing, common);
	thing_end(&thing);
}

#define N_KINDS_OF_TASKS 3

static void list_namespaces(Reader *reader, uint64_t nsproxy, uint64_t *commons)
{
	commons[0] = PLACE(reader, FIELD(reader, nsproxy, nsproxy, mnt_ns), mnt_namespace, ns);
	commons[1] = PLACE(reader, FIELD(reader, nsproxy, nsproxy, net_ns), net, ns);
	commons[2] = PLACE(reader, FIELD(reader, nsproxy, nsproxy, ipc_ns), ipc_namespace, ns);
}

void namespaces_occupy(struct walk *walk, uint64_t nsproxy)
{
	uint64_t commons[N_KINDS_OF_TASKS];

	list_namespaces(walk->reader, nsproxy, commons);
	for (size_t i = 0; i < N_KINDS_OF_TASKS; i++)
		g_hash_table_add(walk->occupied, GSIZE_TO_POINTER(commons[i]));
}

void namespaces_hold(struct walk *walk, uint64_t nsproxy)
{
	uint64_t commons[N_KINDS_OF_TASKS];

	list_namespaces(walk->reader, nsproxy, commons);
	for (size_t i = 0; i < N_KINDS_OF_TASKS; i++)
		hold_namespace(walk, commons[i], BY_TASK, -1);
}

/* 0 for the kinds that hold next to nothing, and of which it is not known whether tasks are in
 * them. */
static uint64_t namespace_at(const struct walk *walk, uint64_t dentry)
{
	uint64_t common =
		FIELD(walk->reader, FIELD(walk->reader, dentry, dentry, d_inode), inode, i_private);

	return g_strv_contains((const char *[]){ "mnt", "net", "ipc", NULL },
			       kind_of(walk, common)) ?
		       common :
		       0;
}

void namespaces_hold_file(struct thing *thing, uint64_t file, uint64_t object)
{
	Reader *reader = thing->walk->reader;

	hold_namespace(thing->walk,
		       namespace_at(thing->walk,
				    FIELD(reader, PLACE(reader, file, file, f_path), path, dentry)),
		       BY_DESCRIPTOR, thing->descriptor);
}

/* The holder is the directory that the mounts are in, in the container that pays for them. */
void namespaces_hold_bound(struct walk *walk)
{
	Reader *reader = walk->reader;

	walk_turn_to(walk, (struct holder){ 0 });
	for (unsigned int i = 0; i < walk->bind_mounts->len && reader_goes_on(reader); i++) {
		uint64_t mount = g_array_index(walk->bind_mounts, uint64_t, i);
		const struct payer *payer = locate(walk->scan, reader, mount).payer;
		g_autofree char *directory =
			paths_of(walk, FIELD(reader, mount, mount, mnt_parent),
				 FIELD(reader, FIELD(reader, mount, mount, mnt_mountpoint), dentry,
				       d_parent));
		const struct holder holder = { payer && !payer->exited ? payer->cgroup : 0,
					       .name = g_string_chunk_insert_const(
						       walk->strings,
						       directory ? directory : "a bind mount") };

		if (holder.name != walk->holder.name || holder.cgroup != walk->holder.cgroup)
			walk_turn_to(walk, holder);
		hold_namespace(walk,
			       namespace_at(walk, FIELD(reader, PLACE(reader, mount, mount, mnt),
							vfsmount, mnt_root)),
			       BY_BIND_MOUNT, -1);
	}
}
