/* SPDX-License-Identifier: MIT */
#include "query/keys.h"

#include <inttypes.h>

#include "model/kinds.h"
#include "model/naming.h"
#include "query/syscalls.h"
#include "query/user_function.h"

#define MEMBER(member)                                                                          \
	{                                                                                       \
		offsetof(struct attribution, member), sizeof(((struct attribution *)0)->member) \
	}
#define ACCESSOR(name)                                                                        \
	static struct cell name(const struct key *key, const struct key_formatter *formatter, \
				const struct attribution *attribution)

G_GNUC_PRINTF(2, 3)
static struct cell formatted(const struct key_formatter *formatter, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_string_vprintf(formatter->scratch, format, arguments);
	va_end(arguments);
	return text_cell(formatter->scratch->str);
}

static struct cell untagged(const struct attribution *attribution)
{
	if (attribution->paid_by == PAYER_NOBODY)
		return text_cell(UNCHARGED);
	if (attribution->overflow)
		return text_cell(OVERFLOWED);
	return text_cell(attribution->interrupt ? INTERRUPT : UNKNOWN);
}

static struct cell rolled_up(const struct key_formatter *formatter, const char *path)
{
	const char *end = path;

	if (formatter->depth < 0)
		return text_cell(path);
	for (int level = 0; level < formatter->depth && *end; level++)
		end = strchrnul(end + 1, '/');
	return formatted(formatter, "%.*s", (int)MAX(end - path, 1), path);
}

ACCESSOR(cgroup_value)
{
	const struct cgroup *cgroup = attribution->cgroup;
	g_autofree char *below = NULL;

	if (!cgroup || !cgroup->path)
		return untagged(attribution);
	if (attribution->paid_by != PAYER_EXITED)
		return rolled_up(formatter, cgroup->path);
	below = g_build_filename(cgroup->path, EXITED, NULL);
	return formatter->depth < 0 ? formatted(formatter, "%s", below) :
				      rolled_up(formatter, below);
}

ACCESSOR(cgid_value)
{
	if (!attribution->cgroup || attribution->paid_by == PAYER_EXITED)
		return NULL_CELL;
	return NUMBER_CELL(CGROUP_KEY_ID(attribution->cgroup->key));
}

ACCESSOR(container_value)
{
	const struct cgroup *cgroup = attribution->cgroup;

	if (attribution->paid_by == PAYER_EXITED)
		return text_cell(EXITED);
	if (!cgroup || !cgroup->path ||
	    (cgroup->container.kind == CONTAINER_PLAIN &&
	     !naming_bare_pod(formatter->catalog, cgroup)))
		return cgroup_value(key, formatter, attribution);
	return text_cell(naming_container(formatter->catalog, cgroup, formatter->scratch));
}

ACCESSOR(owner_value)
{
	struct attribution paid = *attribution;

	attribution_move_to_payer(&paid);
	return container_value(key, formatter, &paid);
}

ACCESSOR(pod_value)
{
	const struct cgroup *cgroup = attribution->cgroup;

	return text_cell(cgroup ? naming_pod(formatter->catalog, cgroup, formatter->scratch) :
				  NULL);
}

ACCESSOR(image_value)
{
	if (!attribution->cgroup || attribution->paid_by == PAYER_EXITED)
		return NULL_CELL;
	return text_cell(naming_image(formatter->catalog, attribution->cgroup));
}

ACCESSOR(workload_value)
{
	const char *workload = NULL;

	if (attribution->cgroup && attribution->paid_by != PAYER_EXITED)
		workload = naming_workload(formatter->catalog, attribution->cgroup,
					   formatter->scratch);
	return workload ? text_cell(workload) : container_value(key, formatter, attribution);
}

ACCESSOR(cgroup_namespace_value)
{
	if (!attribution->namespaces[NS_CGROUP])
		return untagged(attribution);
	return formatted(formatter, "%" PRIu64 "/0x%" PRIx64, attribution->ns_device,
			 attribution->namespaces[NS_CGROUP]);
}

/* The member that the key's first member covers, as a number. */
ACCESSOR(member_value)
{
	const char *member = (const char *)attribution + key->members[0].offset;
	uint32_t narrow;
	uint64_t wide;

	if (key->members[0].size == sizeof(wide))
		return NUMBER_CELL(*(uint64_t *)memcpy(&wide, member, sizeof(wide)));
	return NUMBER_CELL(*(uint32_t *)memcpy(&narrow, member, sizeof(narrow)));
}

ACCESSOR(namespace_value)
{
	struct cell cell = member_value(key, formatter, attribution);

	return cell.number ? cell : NULL_CELL;
}

ACCESSOR(task_id_value)
{
	return attribution->interrupt ? NULL_CELL : member_value(key, formatter, attribution);
}

ACCESSOR(callsite_value)
{
	frames_append_code(formatter, attribution->site, true);
	return text_cell(formatter->scratch->str);
}

ACCESSOR(function_value)
{
	frames_append_code(formatter, attribution->site, false);
	return text_cell(formatter->scratch->str);
}

ACCESSOR(srcline_value)
{
	frames_append_line(formatter, attribution->site);
	return text_cell(formatter->scratch->str);
}

ACCESSOR(module_value)
{
	const struct note *symbol = catalog_symbol(formatter->catalog, attribution->site);

	if (!symbol)
		return text_cell(UNKNOWN);
	return text_cell(*symbol->symbol.module ? symbol->symbol.module : "[kernel]");
}

/* A snapshot has no code, and its kinds and caches make the frames of a flame graph. */
ACCESSOR(stack_value)
{
	const char *kind = attribution->kind ? attribution->kind : UNKNOWN;

	if (attribution->part)
		return attribution->cache ?
			       formatted(formatter, "%s;%s", kind, attribution->cache) :
			       text_cell(kind);
	frames_append_stack(formatter, attribution, false);
	return text_cell(formatter->scratch->str);
}

ACCESSOR(lines_value)
{
	frames_append_stack(formatter, attribution, true);
	return text_cell(formatter->scratch->str);
}

static void *site_and_size(const struct attribution *attribution)
{
	return KEY(attribution->site ^ attribution->size << 40);
}

void key_infer_label(GHashTable *inferred_labels, const struct attribution *attribution,
		     uint32_t label)
{
	void *known = NULL;

	/* One site may serve two caches of one size. Then neither name can be trusted. */
	if (g_hash_table_lookup_extended(inferred_labels, site_and_size(attribution), NULL,
					 &known) &&
	    known != KEY(label))
		label = 0;
	g_hash_table_insert(inferred_labels, site_and_size(attribution), KEY(label));
}

ACCESSOR(cache_value)
{
	uint32_t id = attribution->label;
	const char *label;

	if (attribution->part)
		return text_cell(attribution->cache);
	if (!id && formatter->inferred_labels)
		id = GPOINTER_TO_UINT(g_hash_table_lookup(formatter->inferred_labels,
							  site_and_size(attribution)));
	label = catalog_label(formatter->catalog, id);
	return text_cell(label ? label : UNKNOWN);
}

ACCESSOR(gfp_value)
{
	const GPtrArray *flags = formatter->catalog->gfp_flags;
	GString *out = g_string_truncate(formatter->scratch, 0);
	uint64_t rest = attribution->gfp;

	for (unsigned int i = 0; rest && i < flags->len; i++) {
		const struct note *flag = flags->pdata[i];

		if (!flag->gfp_flag.mask || (rest & flag->gfp_flag.mask) != flag->gfp_flag.mask)
			continue;
		g_string_append_printf(out, "%s%s", out->len ? "|" : "", flag->gfp_flag.name);
		rest &= ~flag->gfp_flag.mask;
	}
	if (rest)
		g_string_append_printf(out, "%s0x%" PRIx64, out->len ? "|" : "", rest);
	return text_cell(out->len ? out->str : "none");
}

ACCESSOR(node_value)
{
	return CHANGE_CELL(attribution->node);
}

ACCESSOR(pointer_value)
{
	return formatted(formatter, "0x%" PRIx64, attribution->address);
}

ACCESSOR(comm_value)
{
	return *attribution->comm ? formatted(formatter, "%s", attribution->comm) :
				    untagged(attribution);
}

ACCESSOR(context_value)
{
	static const char *const names[] = { "task", "softirq", "hardirq", "nmi" };

	return text_cell(names[attribution->context]);
}

ACCESSOR(event_value)
{
	return text_cell(attribution->type ? attribution->type->name : NULL);
}

ACCESSOR(host_value)
{
	const char *host = formatter->catalog->recording->recording.host;

	return text_cell(*host ? host : UNKNOWN);
}

ACCESSOR(kind_value)
{
	enum kind kind = kinds_find(formatter->catalog, attribution);

	if (attribution->part)
		return text_cell(attribution->kind);
	return text_cell(kind == KIND_UNTOLD ? NULL : kind_names[kind]);
}

ACCESSOR(syscall_value)
{
	return text_cell(syscalls_find(formatter->catalog, attribution->stack, formatter->scratch));
}

ACCESSOR(user_function_value)
{
	return text_cell(user_function_find(formatter->catalog, attribution->stack));
}

ACCESSOR(attribute_value)
{
	char **names = attribution->domain->attributes;

	for (size_t i = 0; names[i]; i++)
		if (g_ascii_strcasecmp(names[i], key->name) == 0)
			return NUMBER_CELL(attribution->attributes[i]);
	return NULL_CELL;
}

ACCESSOR(holder_text_value)
{
	const char *text = attribution->texts[part_index(PART_HOLDERS, key->name)];

	return text_cell(*text ? text : NULL);
}

ACCESSOR(holder_pid_value)
{
	uint64_t pid = attribution->ids[part_index(PART_HOLDERS, "pid")];

	return pid ? NUMBER_CELL(pid) : NULL_CELL;
}

ACCESSOR(holder_container_value)
{
	const struct attribution holder = { .cgroup = attribution->holder_cgroup };

	return holder.cgroup ? container_value(key, formatter, &holder) : NULL_CELL;
}

#define NAMESPACE_KEY(name, index, what)                                                  \
	{                                                                                 \
		name, NULL, "inode number of the " what " namespace", UNIT_ID, OF_EVENTS, \
			namespace_value,                                                  \
		{                                                                         \
			MEMBER(namespaces[index])                                         \
		}                                                                         \
	}

/* The type, the call site and whether it is an interrupt's are always kept, and need not be listed.
 */
const struct key keys[N_KEYS + 1] = {
	[BY_CONTAINER] = { "container",
			   NULL,
			   "name, else short id, VM, systemd unit or cgroup path",
			   UNIT_TEXT,
			   OF_SNAPSHOTS_TOO,
			   container_value,
			   { MEMBER(cgroup) } },
	[BY_POD] = { "pod",
		     NULL,
		     "namespace/pod in Kubernetes",
		     UNIT_TEXT,
		     OF_SNAPSHOTS_TOO,
		     pod_value,
		     { MEMBER(cgroup) } },
	[BY_IMAGE] = { "image",
		       NULL,
		       "the container's image",
		       UNIT_TEXT,
		       OF_SNAPSHOTS_TOO,
		       image_value,
		       { MEMBER(cgroup) } },
	[BY_CGROUP] = { "cgroup",
			NULL,
			"path from the hierarchy's root",
			UNIT_TEXT,
			OF_SNAPSHOTS_TOO,
			cgroup_value,
			{ MEMBER(cgroup) } },
	[BY_CGID] = { "cgid",
		      NULL,
		      "the kernel's id for the cgroup",
		      UNIT_ID,
		      OF_SNAPSHOTS_TOO,
		      cgid_value,
		      { MEMBER(cgroup) } },
	[BY_CGROUP_ID] = { "cgroup_id",
			   NULL,
			   "as in perf: the cgroup namespace, dev/0xinode",
			   UNIT_TEXT,
			   OF_EVENTS,
			   cgroup_namespace_value,
			   { MEMBER(ns_device), MEMBER(namespaces[NS_CGROUP]) } },
	[BY_PIDNS] = NAMESPACE_KEY("pidns", NS_PID, "pid"),
	[BY_MNTNS] = NAMESPACE_KEY("mntns", NS_MNT, "mount"),
	[BY_NETNS] = NAMESPACE_KEY("netns", NS_NET, "network"),
	[BY_UTSNS] = NAMESPACE_KEY("utsns", NS_UTS, "UTS"),
	[BY_IPCNS] = NAMESPACE_KEY("ipcns", NS_IPC, "IPC"),
	[BY_USERNS] = NAMESPACE_KEY("userns", NS_USER, "user"),
	[BY_CGROUPNS] = NAMESPACE_KEY("cgroupns", NS_CGROUP, "cgroup"),
	[BY_CALLSITE] = { "callsite", "caller", "the allocating function and the offset in it",
			  UNIT_TEXT, OF_EVENTS, callsite_value },
	[BY_FUNCTION] = { "function", "symbol", "the allocating function", UNIT_TEXT, OF_EVENTS,
			  function_value },
	[BY_MODULE] = { "module", NULL, "the module of that function", UNIT_TEXT, OF_EVENTS,
			module_value },
	[BY_STACK] = { "stack",
		       NULL,
		       "frames, outermost first (record -g)",
		       UNIT_STACK,
		       OF_SNAPSHOTS_TOO,
		       stack_value,
		       { MEMBER(stack) } },
	[BY_CACHE] = { "cache",
		       NULL,
		       "slab cache, kmalloc size class, or a decoder's label",
		       UNIT_TEXT,
		       OF_SNAPSHOTS_TOO,
		       cache_value,
		       { MEMBER(label), MEMBER(size) } },
	[BY_SIZE] = { "size",
		      NULL,
		      "bytes allocated for one object",
		      UNIT_ID,
		      OF_EVENTS,
		      member_value,
		      { MEMBER(size) } },
	[BY_GFP] = { "gfp",
		     NULL,
		     "allocation flags",
		     UNIT_TEXT,
		     OF_EVENTS,
		     gfp_value,
		     { MEMBER(gfp) } },
	[BY_NODE] = { "node",
		      NULL,
		      "the NUMA node asked for, or -1 for any",
		      UNIT_ID,
		      OF_EVENTS,
		      node_value,
		      { MEMBER(node) } },
	[BY_PTR] = { "ptr",
		     NULL,
		     "the object's address",
		     UNIT_TEXT,
		     OF_EVENTS,
		     pointer_value,
		     { MEMBER(address) } },
	[BY_COMM] = { "comm",
		      NULL,
		      "the task's name",
		      UNIT_TEXT,
		      OF_EVENTS,
		      comm_value,
		      { MEMBER(comm) } },
	[BY_PID] = { "pid",
		     NULL,
		     "process id, as the host sees it",
		     UNIT_ID,
		     OF_EVENTS,
		     task_id_value,
		     { MEMBER(pid) } },
	[BY_TID] = { "tid",
		     NULL,
		     "thread id, as the host sees it",
		     UNIT_ID,
		     OF_EVENTS,
		     task_id_value,
		     { MEMBER(tid) } },
	[BY_CPU] = { "cpu",
		     NULL,
		     "the allocating CPU",
		     UNIT_ID,
		     OF_EVENTS,
		     member_value,
		     { MEMBER(cpu) } },
	[BY_CONTEXT] = { "context",
			 NULL,
			 "task, softirq, hardirq or nmi",
			 UNIT_TEXT,
			 OF_EVENTS,
			 context_value,
			 { MEMBER(context) } },
	[BY_EVENT] = { "event", NULL, "the tracepoint or hook", UNIT_TEXT, OF_EVENTS, event_value },
	[BY_HOST] = { "host", NULL, "the machine that the capture is from", UNIT_TEXT,
		      OF_SNAPSHOTS_TOO, host_value },
	[BY_KIND] = { "kind", NULL, "slab, stacks, pagetables, percpu, vmalloc, sock or pages",
		      UNIT_TEXT, OF_SNAPSHOTS_TOO, kind_value },
	[BY_OWNER] = { "owner",
		       NULL,
		       "the container that pays, else the one that allocated",
		       UNIT_TEXT,
		       OF_SNAPSHOTS_TOO,
		       owner_value,
		       { MEMBER(cgroup), MEMBER(other_payer) } },
	[BY_SYSCALL] = { "syscall",
			 NULL,
			 "the system call on the stack (record -g)",
			 UNIT_TEXT,
			 OF_EVENTS,
			 syscall_value,
			 { MEMBER(stack) } },
	[BY_SRCLINE] = { "srcline", NULL, "file:line of the call site, from debug information",
			 UNIT_TEXT, OF_EVENTS, srcline_value },
	[BY_WORKLOAD] = { "workload",
			  NULL,
			  "pod or image, less what a rollout changes; else container",
			  UNIT_TEXT,
			  OF_SNAPSHOTS_TOO,
			  workload_value,
			  { MEMBER(cgroup) } },
	[BY_HOLDER] = { "holder", NULL, "the process or the mount point that keeps it alive",
			UNIT_TEXT, OF_HOLDERS, holder_text_value },
	[BY_HOLDER_PID] = { "holder_pid", NULL, "that process's id, as the host sees it", UNIT_ID,
			    OF_HOLDERS, holder_pid_value },
	[BY_HOLDER_CONTAINER] = { "holder_container", NULL, "the container that the holder is in",
				  UNIT_TEXT, OF_HOLDERS, holder_container_value },
	[BY_OBJECT] = { "object", NULL, "what the holder has, such as eventfd or tcp socket",
			UNIT_TEXT, OF_HOLDERS, holder_text_value },
	[BY_USER_FUNCTION] = { "user_function",
			       NULL,
			       "the application's function (record --user-stacks)",
			       UNIT_TEXT,
			       OF_EVENTS,
			       user_function_value,
			       { MEMBER(stack) } },
};

const struct key key_lines = { "lines", .unit = UNIT_STACK, .value = lines_value,
			       .members = { MEMBER(stack) } };

struct cell key_value(const struct key *key, const struct key_formatter *formatter,
		      const struct attribution *attribution)
{
	if ((key->scope == OF_EVENTS && attribution->part) ||
	    (key->scope == OF_HOLDERS && attribution->part != PART_HOLDERS))
		return NULL_CELL;
	g_string_truncate(formatter->scratch, 0);
	return key->value(key, formatter, attribution);
}

const struct key *key_find(const char *name)
{
	for (const struct key *key = keys; key->name; key++)
		if (g_ascii_strcasecmp(key->name, name) == 0 ||
		    (key->alias && g_ascii_strcasecmp(key->alias, name) == 0))
			return key;
	return NULL;
}

struct key *key_for_attribute(const char *name)
{
	const struct key key = { name,
				 NULL,
				 "a decoder's attribute",
				 UNIT_ID,
				 OF_EVENTS,
				 attribute_value,
				 { MEMBER(attributes) } };

	return g_memdup2(&key, sizeof(key));
}

ACCESSOR(text_value)
{
	return text_cell(G_STRUCT_MEMBER(const char *, attribution, key->members[0].offset));
}

struct key key_for_part(enum part_id part, const char *name)
{
	struct key key = { name, .unit = UNIT_TEXT, .scope = OF_SNAPSHOTS_TOO, .value = text_value,
			   .members = { MEMBER(texts[0]) } };

	key.members[0].offset += part_index(part, name) * sizeof(const char *);
	return key;
}

bool key_is_about_cgroup(const struct key *key)
{
	return key->value == host_value ||
	       key->members[0].offset == offsetof(struct attribution, cgroup);
}

bool key_is_about_code(const struct key *key)
{
	return key == &keys[BY_CALLSITE] || key == &keys[BY_FUNCTION] || key == &keys[BY_STACK];
}

void key_mark(const struct key *key, struct attribution *mask)
{
	for (size_t i = 0; i < G_N_ELEMENTS(key->members); i++)
		memset((char *)mask + key->members[i].offset, 0xff, key->members[i].size);
}

void keys_append(GPtrArray *list, const enum key_id *ids)
{
	for (; ids && *ids != N_KEYS; ids++)
		list_add_once(list, &keys[*ids]);
}
