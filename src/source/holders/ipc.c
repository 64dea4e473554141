/* SPDX-License-Identifier: MIT */
/* System V's queues, semaphores and shared memory, and POSIX message queues. */
#include <sys/stat.h>

#include "source/holders/classes.h"

/* In the order of ipc_namespace.ids. */
enum ipc_kind {
	SEMAPHORES,
	QUEUES,
	SEGMENTS,
	N_IPC_KINDS,
};

/* A long message goes on in segments, each of which begins with the pointer to the next. */
static void hold_messages(struct thing *thing, uint64_t list)
{
	Reader *reader = thing->walk->reader;

	FOR_EACH_LINK(reader, each, list) {
		struct chain segments = { PLACE(reader, each.link, msg_msg, next) };

		thing_claim(thing, each.link);
		thing_claim(thing, FIELD(reader, each.link, msg_msg, security));
		while (chain_advance(reader, &segments, reader_pointer(reader, segments.link)))
			thing_claim(thing, segments.link);
		thing->amount++;
	}
}

static char *describe_queue(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("id %d has %" G_GUINT64_FORMAT " messages",
			       (int)FIELD(walk->reader, sighting->address, kern_ipc_perm, id),
			       sighting->amount);
}

static char *describe_id(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("such as id %d",
			       (int)FIELD(walk->reader, sighting->address, kern_ipc_perm, id));
}

struct table {
	struct walk *walk;
	enum ipc_kind kind;
	/* Of the namespace. A large set of semaphores lies in vmalloc's memory, which has no payer.
	 */
	const struct payer *payer;
};

static void hold_object(uint64_t object, void *data)
{
	const struct table *table = data;
	struct walk *walk = table->walk;
	enum ipc_kind kind = table->kind;
	static const char *const names[N_IPC_KINDS] = { "semaphore set", "message queue",
							"shared memory segment" };
	Reader *reader = walk->reader;
	struct thing thing = thing_of(walk, names[kind], 1);
	uint64_t semaphores =
		kind == SEMAPHORES ? (uint16_t)FIELD(reader, object, sem_array, sem_nsems) : 0;

	thing_claim_array(&thing, object, table->payer,
			  semaphores * MEMBER_OF(reader, sem, semval).type_size);
	if (kind == QUEUES)
		hold_messages(&thing, PLACE(reader, object, msg_queue, q_messages));
	if (kind == SEGMENTS)
		files_hold(&thing, FIELD(reader, object, shmid_kernel, shm_file));
	thing.describe = kind == QUEUES ? describe_queue : describe_id;
	thing.address = object;
	thing_end(&thing);
}

static void hold_priority(uint64_t node, void *data)
{
	struct thing *thing = data;

	thing_claim(thing, node);
	hold_messages(thing, PLACE(thing->walk->reader, node, posix_msg_tree_node, msg_list));
}

static char *describe_posix_queue(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("the fullest has %" G_GUINT64_FORMAT " messages", sighting->amount);
}

static void hold_posix_queues(struct walk *walk, uint64_t namespace)
{
	Reader *reader = walk->reader;
	uint64_t superblock =
		FIELD(reader, FIELD(reader, namespace, ipc_namespace, mq_mnt), vfsmount, mnt_sb);
	uint64_t inodes = PLACE(reader, superblock, super_block, s_inodes);

	FOR_EACH_LINK(reader, each, inodes) {
		uint64_t inode = AROUND(reader, each.link, inode, i_sb_list);
		uint64_t queue = AROUND(reader, inode, mqueue_inode_info, vfs_inode);
		struct thing thing = thing_of(walk, "posix message queue", 1);

		if (!S_ISREG(FIELD(reader, inode, inode, i_mode)))
			continue;
		files_hold_inode(&thing, inode, 1);
		reader_visit_tree(reader, PLACE(reader, queue, mqueue_inode_info, msg_tree),
				  hold_priority, &thing);
		thing.describe = describe_posix_queue;
		thing_end(&thing);
	}
}

void ipc_hold(struct walk *walk, uint64_t namespace)
{
	Reader *reader = walk->reader;
	const struct payer *payer = locate(walk->scan, reader, namespace).payer;
	uint64_t ids = PLACE(reader, namespace, ipc_namespace, ids);

	if (!walk->has_class[CLASS_IPC])
		return;
	for (enum ipc_kind kind = 0; kind < N_IPC_KINDS; kind++) {
		reader_visit_array(reader, PLACE(reader, ids, ipc_ids, ipcs_idr), hold_object, NULL,
				   &(struct table){ walk, kind, payer });
		ids += MEMBER_OF(reader, ipc_ids, ipcs_idr).type_size;
	}
	if (walk->has_class[CLASS_MQUEUES])
		hold_posix_queues(walk, namespace);
}
