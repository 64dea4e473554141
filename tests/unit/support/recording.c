/* SPDX-License-Identifier: MIT */
#include "recording.h"

#include <unistd.h>

#include "files.h"
#include "model/builder.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define CGROUP_NAMED 4
#define CGROUP_DOCKER 5

void recording_define(struct sink *sink, const char *kernel)
{
	static const char *const types[] = {
		"kmem:kmalloc",		"kmem:kfree",	     "kmem:kmem_cache_alloc",
		"kmem:kmem_cache_free", "kvfree_call_rcu",   "kmem_cache_free_bulk",
		"kmem:mm_page_alloc",	"kmem:mm_page_free",
	};

	sink_note(sink, NOTE(NOTE_RECORDING, recording, START, 1700000000, 4096, 4,
			     RECORDING_FREES_HOOKED | RECORDING_STACKS, "node", kernel, "bpf"));
	sink_note(sink, NOTE(NOTE_DOMAIN, domain, 0, true, "slab", "", ""));
	sink_note(sink, NOTE(NOTE_DOMAIN, domain, 1, true, "page", "order", "alloc_pages*"));
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		sink_note(sink,
			  NOTE(NOTE_EVENT_TYPE, event_type, i, i >= TYPE_PAGE_ALLOC, types[i]));
	sink_note(sink, NOTE(NOTE_GFP_FLAG, gfp_flag, GFP_KERNEL, "GFP_KERNEL"));
	sink_note(sink, NOTE(NOTE_GFP_FLAG, gfp_flag, GFP_ACCOUNT, "__GFP_ACCOUNT"));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_ROOT, 0, "/"));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_WEB, 0, "/web"));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_DB, 0, "/db"));
}

void recording_event(struct sink *sink, uint32_t cpu, uint64_t time, uint64_t address,
		     const struct shape *shape)
{
	struct batch *batch = batch_new(cpu, 1, 1);

	batch->shapes[0] = *shape;
	batch->events[0] = (struct event){ time, address, 0 };
	sink_batch(sink, batch);
}

static void define_names(struct sink *sink, const char *name)
{
	static const uint64_t frames[] = { TEXT + 0x10, TEXT + 0x110, TEXT + 0x210 };
	static const uint64_t blocks[] = { 90, 40, 10, 2 };
	g_autofree char *path = g_strconcat("/", name, NULL);

	sink_fact(sink, "architecture", "x86_64");
	sink_note(sink, NOTE(NOTE_LABEL, label, 1, name));
	sink_note(sink, NOTE(NOTE_STACK, stack, 1, G_N_ELEMENTS(frames), frames));
	sink_note(sink, NOTE(NOTE_SYMBOL, symbol, frames[0], 0x10, "do_eventfd", ""));
	sink_note(sink, NOTE(NOTE_SYMBOL, symbol, frames[1], 0x10, "mas_alloc.isra.0", ""));
	sink_note(sink, NOTE(NOTE_SYMBOL, symbol, frames[2], 0x10, name, name));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_NAMED, START + 1, path));
	sink_note(sink, NOTE(NOTE_CGROUP_GONE, cgroup_gone, CGROUP_NAMED, START + SECOND, path));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_DOCKER, 0, "/docker/" ID));
	sink_note(sink, NOTE(NOTE_CONTAINER, container, ID, name, name, name));
	for (uint64_t phase = 0; phase < N_PHASES; phase++) {
		sink_note(sink, NOTE(NOTE_MEMORY, memory, phase, 4096 << phase, false, "/web"));
		sink_note(sink, NOTE(NOTE_SLAB_CACHE, slab_cache, phase, 640 << phase, 8192, 64,
				     name, "a,b"));
		sink_note(sink, NOTE(NOTE_FREE_PAGES, free_pages, phase, 4, blocks));
	}
}

static void change_tasks(struct sink *sink, const char *name)
{
	static const uint64_t inodes[N_NAMESPACES] = { 11, 12, 13, 14, 15, 16, 17 };

	sink_note(sink, NOTE(NOTE_COMM, task, 0, 10, 10, .comm = name));
	sink_note(sink, NOTE(NOTE_NAMESPACES, task, 0, 10, 10, .ns_device = 4,
			     .n_namespaces = N_NAMESPACES, .namespaces = inodes));
	sink_note(sink, NOTE(NOTE_FORK, task, START + 1, 11, 11, .parent_tid = 10));
	sink_note(sink, NOTE(NOTE_MEMBERSHIP, task, START + 2, 0, 11, .cgroup = CGROUP_KEY(1, 9)));
	sink_note(sink, NOTE(NOTE_EXIT, task, START + SECOND, 11, 11));
}

/* Each round allocates eight objects on one CPU, and frees half of them on the other. */
static void add_round(struct sink *sink, uint32_t round)
{
	static const uint16_t allocs[] = { TYPE_KMALLOC, TYPE_CACHE_ALLOC, TYPE_KMALLOC,
					   TYPE_PAGE_ALLOC };
	static const uint16_t frees[] = { TYPE_KFREE, TYPE_CACHE_FREE, TYPE_RCU_FREE,
					  TYPE_PAGE_FREE };
	struct builder *here = builder_new(round % 2, sink);
	struct builder *there = builder_new(1 - round % 2, sink);
	uint64_t time = START + round * SECOND + 100;

	for (uint32_t i = 0; i < 8; i++) {
		uint64_t address = HEAP + round * 0x1000 + i * 64;

		builder_add(here, time + i, address,
			    &(struct shape){ .site = i == 3 ? 0 : TEXT + 0x10 + i % 3 * 0x100,
					     .cgroup = 1 + i % CGROUP_DOCKER,
					     .gfp = GFP_KERNEL | GFP_ACCOUNT,
					     .requested = i == 2 ? 9000 : 48,
					     .allocated = i == 2 ? 16384 : 64,
					     .pid = 10 + i % 2,
					     .tid = 10 + i % 2,
					     .label = i != 1,
					     .stack = 1,
					     .node = -1,
					     .type = allocs[i % 4],
					     .kind = KMEM_ALLOC,
					     .context = i == 7 ? CONTEXT_SOFTIRQ : CONTEXT_TASK,
					     .charge = KMEM_CHARGE_BY_GFP });
		if (i < 4)
			builder_add(
				there, time + 50 + i, address,
				&(struct shape){ .type = frees[i], .kind = KMEM_FREE, .label = 1 });
	}
	builder_flush(here);
	builder_flush(there);
	builder_free(here);
	builder_free(there);
	sink_watermark(sink, time + SECOND / 2);
}

void recording_sample(struct sink *sink, const char *kernel, const char *name)
{
	recording_define(sink, kernel);
	define_names(sink, name);
	change_tasks(sink, name);
	add_round(sink, 0);
	add_round(sink, 1);
}

void recording_faults(struct sink *sink)
{
	sink_warn(sink, true, "a cause\nA remedy.");
	sink_note(sink, NOTE(NOTE_SELECTION, selection, "/web"));
	sink_note(sink, NOTE(NOTE_OOM_KILL, oom_kill, START + 7, 10, CGROUP_WEB, 8192, 4096,
			     "victim", "/web", "/web"));
	sink_note(sink, NOTE(NOTE_GAP, gap, 1, START + 5, START + 9));
	for (uint64_t cause = 0; cause < N_LOSS_CAUSES; cause++)
		sink_note(sink, NOTE(NOTE_LOSS, loss, cause, cause, 7));
}

void recording_snapshot(struct sink *sink, const char *name)
{
	sink_note(sink, NOTE(NOTE_SNAPSHOT, snapshot, 0, START, SNAPSHOT_SCANNED, 4096));
	sink_note(sink, NOTE(NOTE_SNAPSHOT_WARNING, snapshot_warning, 0, name));
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_WEB, 0, "/web"));
	sink_note(sink,
		  NOTE(NOTE_SLAB_CACHE, slab_cache, PHASE_END, 640, 8192, 64, "dentry", name));
	sink_note(sink, NOTE(NOTE_HOST_USE, host_use, 0, 1 << 20, true, name));
	sink_note(sink, NOTE(NOTE_LIMIT, limit, 0, CGROUP_WEB, PAYER_CGROUP, 1 << 20));
	sink_note(sink, NOTE(NOTE_DYING, dying, 0, CGROUP_WEB, PAYER_EXITED, 3));
	sink_note(sink, PART_NOTE(PART_PINS, { 0 }, { CGROUP_WEB }, { PAYER_EXITED }, { 4096 },
				  { 3 }, { .text = name }));
	for (uint64_t sort = DETAIL_VMALLOC_CALLER; sort <= DETAIL_BPF_MAP; sort++)
		sink_note(sink, NOTE(NOTE_HOST_DETAIL, host_detail, 0, sort, 4096, 1, name));
	for (uint64_t payer = PAYER_CGROUP; payer <= PAYER_NOBODY; payer++) {
		uint64_t cgroup = payer == PAYER_NOBODY ? 0 : CGROUP_WEB;

		sink_note(sink, NOTE(NOTE_HOLDING, holding, 0, cgroup, payer, 2000, 10, 2000,
				     HOLDING_OBJECTS | HOLDING_RECLAIMABLE, "slab", "dentry"));
		sink_note(sink, NOTE(NOTE_HOLDING, holding, 0, cgroup, payer, 1000, .kind = name));
		sink_note(sink, PART_NOTE(PART_DENTRIES, { 0 }, { cgroup }, { payer }, { 2000 },
					  { 10 }, { 9 }, { .text = name }, { .text = name }));
	}
}

struct draft draft_begin(void)
{
	int fd = memory_file(NULL, 0);
	CaptureWriter *writer = capture_writer_new(fd, "a draft", CAPTURE_TO_KEEP);

	return (struct draft){ fd, writer, capture_writer_sink(writer) };
}

GByteArray *draft_finish(struct draft *draft)
{
	GByteArray *bytes;

	if (!capture_writer_finish(draft->writer, NULL))
		g_error("cannot finish a draft");
	capture_writer_free(draft->writer);
	bytes = contents_of(draft->fd);
	close(draft->fd);
	return bytes;
}

GByteArray *recording_sample_capture(const char *name)
{
	struct draft draft = draft_begin();

	recording_sample(draft.sink, "6.12.0", name);
	return draft_finish(&draft);
}
