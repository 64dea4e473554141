/* SPDX-License-Identifier: MIT */
/* Open files: the table of their classes, and what all of them are made of. */
#include <sys/stat.h>

#include "source/holders/classes.h"
#include "source/holders/paths.h"
#include "source/scan/filesystems.h"

#define ANONYMOUS "anon_inodefs"
/* Under the most that fs.nr_open can be, and the most that kmem will believe. */
#define MOST_DESCRIPTORS (UINT64_C(1) << 30)
#define DESCRIPTORS_AT_ONCE 256

static void hold_context(struct thing *thing, uint64_t file, uint64_t object)
{
	thing_claim(thing, object);
}

/* The type of a file is that of its filesystem, or for an anonymous one the name of its dentry. */
static const struct file_type {
	const char *type;
	const char *object;
	enum object_class needs;
	file_class *hold; /* or NULL */
} file_types[] = {
	{ "sockfs", "socket", CLASS_SOCKETS, sockets_hold },
	{ "pipefs", "pipe", CLASS_PIPES, pipes_hold },
	{ "nsfs", "namespace file", CLASS_NAMESPACES, namespaces_hold_file },
	{ "pidfs", "pidfd" },
	{ "[eventfd]", "eventfd", CLASS_TASKS, hold_context },
	{ "[timerfd]", "timerfd", CLASS_TASKS, hold_context },
	{ "[signalfd]", "signalfd", CLASS_TASKS, hold_context },
	{ "[eventpoll]", "epoll set", CLASS_EPOLL, epoll_hold },
	{ "inotify", "inotify queue", CLASS_NOTIFY, notify_hold },
	{ "[fanotify]", "fanotify queue", CLASS_NOTIFY, notify_hold },
	{ "[io_uring]", "io_uring", CLASS_IO_URING, io_uring_hold },
	{ "bpf-map", "bpf map", CLASS_BPF_MAPS, bpf_map_hold },
	{ "[perf_event]", "perf event", CLASS_PERF_RINGS, perf_event_hold },
};

static uint64_t dentry_of(Reader *reader, uint64_t file)
{
	return FIELD(reader, PLACE(reader, file, file, f_path), path, dentry);
}

/* "kvm-vcpu:3" is a kvm-vcpu, and "[userfaultfd]" a userfaultfd. */
static const char *own_name(const struct walk *walk, const char *type)
{
	g_autofree char *name =
		g_strndup(type + (*type == '['), strcspn(type + (*type == '['), ":]"));

	return g_string_chunk_insert_const(walk->strings, name);
}

/* Its object is NULL for a path that was opened. */
static struct file_type find_type(const struct walk *walk, uint64_t file)
{
	Reader *reader = walk->reader;
	uint64_t dentry = dentry_of(reader, file);
	uint64_t mode = FIELD(reader, FIELD(reader, dentry, dentry, d_inode), inode, i_mode);
	uint64_t module = FIELD(reader, FIELD(reader, file, file, f_op), file_operations, owner);
	const char *type = filesystems_of_superblock(walk->scan->filesystems,
						     FIELD(reader, dentry, dentry, d_sb));
	bool is_anonymous = g_strcmp0(type, ANONYMOUS) == 0;

	if (is_anonymous)
		type = walk_name(walk,
				 FIELD(reader, PLACE(reader, dentry, dentry, d_name), qstr, name),
				 NAME_MAX);
	else if (S_ISFIFO(mode))
		type = "pipefs";
	for (size_t i = 0; type && i < G_N_ELEMENTS(file_types); i++)
		if (g_str_equal(type, file_types[i].type))
			return file_types[i];
	if (is_anonymous && type)
		return (struct file_type){ type, own_name(walk, type) };
	if (type && (S_ISCHR(mode) || S_ISBLK(mode)) && module)
		return (struct file_type){
			type, walk_name(walk, PLACE(reader, module, module, name), NAME_MAX)
		};
	return (struct file_type){ type };
}

/* Files with the same operations are of one type. NULL for what is no file, or no longer one. */
static const struct file_type *type_of(const struct walk *walk, uint64_t file)
{
	void *operations = GSIZE_TO_POINTER(FIELD(walk->reader, file, file, f_op));
	struct file_type *type = g_hash_table_lookup(walk->types, operations);
	struct file_type found;

	if (type)
		return type;
	found = find_type(walk, file);
	if (!found.type || !operations)
		return NULL;
	type = g_memdup2(&found, sizeof(found));
	g_hash_table_insert(walk->types, operations, type);
	return type;
}

bool files_has_class(struct walk *walk, uint64_t file)
{
	const struct file_type *type = type_of(walk, file);

	return type && type->object;
}

static char *describe_files(struct walk *walk, const struct sighting *sighting)
{
	bool are_alike = sighting->count > 1 && sighting->lead > sighting->count / 2;
	g_autofree char *path =
		paths_describe_file(walk, are_alike ? sighting->favourite : sighting->address);
	GString *text = g_string_new(NULL);

	if (sighting->data_bytes)
		g_string_append_printf(text, "%s of data kept%s",
				       walk_bytes_text(walk, sighting->data_bytes),
				       path ? "; " : "");
	if (path && are_alike)
		g_string_append_printf(
			text, "%s are %s",
			sighting->lead >= sighting->count / 10 * 9 ? "nearly all" : "most", path);
	else if (path)
		g_string_append_printf(text, "%s%s", sighting->count > 1 ? "such as " : "", path);
	return g_string_free(text, !text->len);
}

static const char *name_path(Reader *reader, uint64_t dentry, uint64_t inode)
{
	uint64_t mode = FIELD(reader, inode, inode, i_mode);

	if (S_ISDIR(mode))
		return "open directory";
	if (!S_ISREG(mode))
		return "open device";
	/* It never had a name in any directory. */
	if (FIELD(reader, dentry, dentry, d_parent) == dentry)
		return "memory file";
	return FIELD(reader, inode, inode, i_nlink) ? "open file" : "deleted file";
}

void files_hold_inode(struct thing *thing, uint64_t inode, double part)
{
	thing_claim_part(thing, inode, part);
	thing_claim_part(thing, FIELD(thing->walk->reader, inode, inode, i_security), part);
}

static void claim_dentry(struct thing *thing, uint64_t dentry, double part)
{
	Reader *reader = thing->walk->reader;
	uint64_t name = FIELD(reader, PLACE(reader, dentry, dentry, d_name), qstr, name);
	const struct payer *payer = thing_claim_part(thing, dentry, part).payer;

	if (payer)
		*kept_count(thing->walk->scan->kept, payer, FIELD(reader, dentry, dentry, d_sb)) +=
			thing->share * part;
	/* A long name lies outside the dentry. */
	if (name - dentry >= MEMBER_OF(reader, dentry, d_name).type_size)
		thing_claim_part(thing, name, part);
}

/* A file also keeps the directories above it. Each counts for the first file that leads to it. */
static void hold_directories(const struct thing *thing, uint64_t dentry)
{
	struct thing whole = thing_of(thing->walk, thing->object, 1);
	Reader *reader = thing->walk->reader;

	for (uint64_t above = FIELD(reader, dentry, dentry, d_parent);
	     above != dentry && walk_meets_directory(thing->walk, above);
	     dentry = above, above = FIELD(reader, dentry, dentry, d_parent)) {
		claim_dentry(&whole, above, 1);
		files_hold_inode(&whole, FIELD(reader, above, dentry, d_inode), 1);
	}
}

/* Returns the part of the inode that it has claimed. */
static double hold_dentry(struct thing *thing, uint64_t dentry)
{
	Reader *reader = thing->walk->reader;
	uint64_t inode = FIELD(reader, dentry, dentry, d_inode);
	double part =
		one_of(FIELD(reader, PLACE(reader, dentry, dentry, d_lockref), lockref, count));

	claim_dentry(thing, dentry, part);
	hold_directories(thing, dentry);
	part *= one_of(FIELD(reader, inode, inode, i_count));
	files_hold_inode(thing, inode, part);
	return part;
}

void files_hold(struct thing *thing, uint64_t file)
{
	const struct file_type *type = type_of(thing->walk, file);
	Reader *reader = thing->walk->reader;
	uint64_t object = FIELD(reader, file, file, private_data);
	uint64_t dentry = dentry_of(reader, file);
	uint64_t inode = FIELD(reader, dentry, dentry, d_inode);
	bool has_class = type && type->hold && thing->walk->has_class[type->needs];
	double part;

	/* From Linux 6.13 the counter is one less than the number of references. */
	thing->share *= one_of(HAS(reader, file, f_ref) ? FIELD(reader, file, file, f_ref) + 1 :
							  FIELD(reader, file, file, f_count));
	if (!type || thing->share <= 0)
		return;
	thing->share = MIN(thing->share, 1);
	if (!thing->object && has_class && type->hold == sockets_hold)
		thing->object = sockets_name(thing->walk, object);
	if (!thing->object)
		thing->object = type->object ? type->object : name_path(reader, dentry, inode);
	thing->address = file;
	if (has_class)
		type->hold(thing, file, object);
	thing_claim(thing, file);
	thing_claim(thing, FIELD(reader, file, file, f_security));
	part = hold_dentry(thing, dentry);
	if (type->object)
		return;
	/* Most files of /proc and /sys read through one of these. */
	if (FIELD(reader, object, seq_file, file) == file) {
		thing_claim(thing, object);
		thing_claim(thing, FIELD(reader, object, seq_file, buf));
		thing_claim(thing, FIELD(reader, object, seq_file, op));
	}
	thing->describe = describe_files;
	thing->likeness = inode;
	if (!FIELD(reader, inode, inode, i_nlink))
		contents_hold(thing, inode, part);
}

/* Each descriptor has its own place in the table, which @payer pays for. */
static bool hold_descriptor(struct walk *walk, uint64_t file, int number, const struct payer *payer)
{
	struct thing thing = thing_of(walk, NULL, 1);

	thing.descriptor = number;
	walk_refill(walk);
	files_hold(&thing, file);
	if (!thing.object)
		return false;
	if (payer)
		thing_claim_bytes(&thing, payer, sizeof(uint64_t) / thing.share);
	thing_end(&thing);
	return true;
}

void files_hold_table(struct walk *walk, uint64_t files)
{
	Reader *reader = walk->reader;
	uint64_t table = FIELD(reader, files, files_struct, fdt);
	uint64_t array = FIELD(reader, table, fdtable, fd);
	uint64_t size = MIN(FIELD(reader, table, fdtable, max_fds), MOST_DESCRIPTORS);
	struct thing rest = thing_of(walk, "descriptor table", 1);
	const struct payer *payer = NULL;
	uint64_t batch[DESCRIPTORS_AT_ONCE];
	uint64_t open = 0;

	thing_claim(&rest, files);
	/* A small table lies within the files_struct. A large one may be in vmalloc's memory. */
	if (table != PLACE(reader, files, files_struct, fdtab))
		payer = thing_claim(&rest, table).payer;
	for (uint64_t first = 0, count; first < size && reader_goes_on(reader); first += count) {
		count = MIN(size - first, DESCRIPTORS_AT_ONCE);
		if (!reader_copy(reader, array + first * sizeof(uint64_t), batch,
				 count * sizeof(uint64_t))) {
			size = first;
			break;
		}
		for (uint64_t i = 0; i < count; i++)
			if (is_kernel_address(batch[i]) && reader_goes_on(reader))
				open += hold_descriptor(walk, batch[i], (int)(first + i), payer);
	}
	if (payer)
		thing_claim_bytes(&rest, payer, (double)(size - open) * sizeof(uint64_t));
	thing_end(&rest);
}
