/* SPDX-License-Identifier: MIT */
/* Pipes, epoll sets, inotify and fanotify. */
#include "source/holders/classes.h"
#include "source/holders/paths.h"
#include "source/scan/filesystems.h"

static char *describe_pipe(struct walk *walk, const struct sighting *sighting)
{
	return sighting->amount ? g_strdup_printf("%s%s not read", paths_descriptor(walk, sighting),
						  walk_bytes_text(walk, sighting->amount)) :
				  NULL;
}

/* Its two ends share it. A buffer that is in use has operations, and may lend a file's own page. */
void pipes_hold(struct thing *thing, uint64_t file, uint64_t pipe)
{
	const struct walk *walk = thing->walk;
	Reader *reader = walk->reader;
	double part = one_of(FIELD(reader, pipe, pipe_inode_info, files));
	uint64_t buffer = FIELD(reader, pipe, pipe_inode_info, bufs);
	uint64_t size = MEMBER_OF(reader, pipe_buffer, page).type_size;
	uint64_t room;

	thing->describe = describe_pipe;
	thing_claim_part(thing, pipe, part);
	room = thing_claim_part(thing, buffer, part).bytes / size;
	for (uint64_t left = MIN(FIELD(reader, pipe, pipe_inode_info, ring_size), room); left;
	     left--, buffer += size) {
		uint64_t contents =
			locate_contents(walk->scan, FIELD(reader, buffer, pipe_buffer, page));
		struct located page;

		if (!FIELD(reader, buffer, pipe_buffer, ops))
			continue;
		page = locate(walk->scan, reader, contents);
		if (page.payer && !page.cache)
			thing_claim_bytes(thing, page.payer,
					  part * one_of(page.references) * (double)page.bytes);
		thing->amount += FIELD(reader, buffer, pipe_buffer, len);
	}
}

static char *describe_epoll(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("%swatching %" G_GUINT64_FORMAT " descriptors",
			       paths_descriptor(walk, sighting), sighting->amount);
}

/* Up to Linux 5.10 an item's entries were in a list_head, and since then they are in a chain. */
static void hold_epoll_item(uint64_t node, void *data)
{
	struct thing *thing = data;
	Reader *reader = thing->walk->reader;
	uint64_t item = AROUND(reader, node, epitem, rbn);
	uint64_t entries = PLACE(reader, item, epitem, pwqlist);
	struct chain chain = { entries, entries };

	thing_claim(thing, item);
	while (chain_advance(reader, &chain, reader_pointer(reader, chain.link)))
		thing_claim(thing, chain.link);
	thing->amount++;
}

void epoll_hold(struct thing *thing, uint64_t file, uint64_t set)
{
	Reader *reader = thing->walk->reader;

	thing->describe = describe_epoll;
	thing_claim(thing, set);
	reader_visit_tree(reader, PLACE(reader, set, eventpoll, rbr), hold_epoll_item, thing);
}

/* 0 if it is of a mount or a filesystem. Up to Linux 6.9 it pointed into the inode. */
static uint64_t watched_inode(Reader *reader, uint64_t connector)
{
	uint64_t object = FIELD(reader, connector, fsnotify_mark_connector, obj);
	uint64_t inode = reader_pointer(reader, object) == connector ?
				 AROUND(reader, object, inode, i_fsnotify_marks) :
				 object;

	return connector && FIELD(reader, inode, inode, i_fsnotify_marks) == connector ? inode : 0;
}

/* Whoever watches an inode keeps it from being dropped, unless it lives in memory anyway. */
static void hold_mark(const struct thing *group, uint64_t mark)
{
	struct walk *walk = group->walk;
	Reader *reader = walk->reader;
	uint64_t connector = FIELD(reader, mark, fsnotify_mark, connector);
	uint64_t marks = PLACE(reader, connector, fsnotify_mark_connector, list);
	uint64_t inode = watched_inode(reader, connector);
	const char *filesystem = filesystems_of_superblock(walk->scan->filesystems,
							   FIELD(reader, inode, inode, i_sb));
	struct thing watch = thing_of(walk, "file watch", group->share);
	struct thing pinned = thing_of(walk, "watched inode", group->share);
	unsigned int watchers = 0;

	FOR_EACH_LINK(reader, each, marks)
		watchers++;
	thing_claim(&watch, mark);
	thing_claim_part(&watch, connector, one_of(watchers));
	thing_end(&watch);
	if (!filesystem || filesystems_is_in_memory(filesystem))
		return;
	files_hold_inode(&pinned, inode, one_of(watchers));
	thing_end(&pinned);
}

static char *describe_events(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("%s%" G_GUINT64_FORMAT " events not read",
			       paths_descriptor(walk, sighting), sighting->amount);
}

void notify_hold(struct thing *thing, uint64_t file, uint64_t group)
{
	Reader *reader = thing->walk->reader;
	uint64_t events = PLACE(reader, group, fsnotify_group, notification_list);
	uint64_t marks = PLACE(reader, group, fsnotify_group, marks_list);

	thing->describe = describe_events;
	thing_claim(thing, group);
	FOR_EACH_LINK(reader, each, events) {
		thing_claim(thing, each.link);
		thing->amount++;
	}
	FOR_EACH_LINK(reader, each, marks)
		hold_mark(thing, AROUND(reader, each.link, fsnotify_mark, g_list));
}
