/* SPDX-License-Identifier: MIT */
#include "source/bpf/peek.h"

#include <bpf/bpf.h>
#include <sys/resource.h>

#include "base/error.h"
#include "host/access.h"
#include "source/bpf/loader.h"
#include "source/bpf/peek_shared.h"
#include "source/bpf/refusal.h"
#include "source/kernel/kernel_layout.h"
#include "source/kernel/kernel_types.h"

/* After peek_shared.h, whose types it uses. */
#include "source/bpf/peek.skel.h"

#define LOG_BYTES (1U << 20)
/* A longer read is cut into pieces. */
#define LONGEST_PIECE (PEEK_BYTES / 2)

struct peek {
	struct kernel_memory memory;
	struct peek_bpf *skeleton;
	/* The pieces that wait for the next call, and the room that they take in the buffer. */
	struct {
		struct kernel_read *read;
		size_t start;
	} pieces[PEEK_READS];
	unsigned int count;
	size_t bytes;
};

static bool call(struct peek *peek)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	struct peek_bpf__bss *shared = peek->skeleton->bss;
	bool ran;

	shared->count = peek->count;
	ran = bpf_prog_test_run_opts(bpf_program__fd(peek->skeleton->progs.peek), &run) == 0;
	for (unsigned int i = 0; i < peek->count; i++) {
		struct kernel_read *read = peek->pieces[i].read;

		read->failed |= !ran || shared->reads[i].result != 0;
		if (!read->failed)
			memcpy((char *)read->into + peek->pieces[i].start,
			       shared->buffer + shared->reads[i].offset, shared->reads[i].size);
	}
	/* A later scan may run on another thread, when the one that loaded this has exited. */
	peek->memory.task = shared->task;
	peek->count = 0;
	peek->bytes = 0;
	return ran;
}

static void add_piece(struct peek *peek, struct kernel_read *read, size_t start)
{
	size_t size = MIN(read->size - start, LONGEST_PIECE);

	if (peek->count == PEEK_READS || peek->bytes + size > PEEK_BYTES)
		call(peek);
	peek->skeleton->bss->reads[peek->count] =
		(struct peek_read){ read->address + start, peek->bytes, size };
	peek->pieces[peek->count].read = read;
	peek->pieces[peek->count++].start = start;
	peek->bytes += size;
}

static void gather(struct kernel_memory *memory, struct kernel_read *reads, size_t count)
{
	struct peek *peek = (struct peek *)memory;

	for (struct kernel_read *read = reads; read < reads + count; read++) {
		read->failed = false;
		for (size_t start = 0; start < read->size; start += LONGEST_PIECE)
			add_piece(peek, read, start);
	}
	if (peek->count)
		call(peek);
}

static void peek_free(struct kernel_memory *memory)
{
	peek_bpf__destroy(((struct peek *)memory)->skeleton);
	g_free(memory);
}

/* Before Linux 5.11, maps count against RLIMIT_MEMLOCK. libbpf lifts that limit if it may. */
static bool is_short_of_locked_memory(const struct btf *btf)
{
	struct rlimit limit;

	return kernel_type(btf, "bpf_map_memory", BTF_KIND_STRUCT) &&
	       getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool load(struct peek *peek, struct layout *layout, GError **error)
{
	g_autofree char *log = g_malloc0(LOG_BYTES);
	LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = log,
		    .kernel_log_size = LOG_BYTES);
	g_autoptr(KernelTypes) btf = NULL;
	int result;

	loader_quiet_libbpf();
	btf = kernel_types_load(error);
	if (!btf || !kernel_layout_read(btf, layout, error))
		return false;
	peek->skeleton = peek_bpf__open_opts(&options);
	if (!peek->skeleton)
		return fail_errno(error, NULL, "cannot open the BPF object");
	result = peek_bpf__load(peek->skeleton);
	if (result == -EPERM && is_short_of_locked_memory(btf))
		return fail(error,
			    "on this kernel it takes more locked memory than ulimit -l allows\n"
			    "Grant CAP_SYS_RESOURCE, or lift that limit.");
	if (result < 0)
		return refusal_explain(error, -result, false, log);
	if (!call(peek))
		return refusal_explain(error, errno, false, "");
	return true;
}

struct kernel_memory *peek_open(struct layout *layout, GError **error)
{
	struct peek *peek = g_new0(struct peek, 1);

	peek->memory = (struct kernel_memory){ gather, peek_free };
	/* BPF alone would take less, but the kernel tells page frames to nobody else. */
	if (!access_has_capability(CAP_SYS_ADMIN))
		fail(error, "it takes CAP_SYS_ADMIN\n%s", access_remedy("it"));
	else if (load(peek, layout, error))
		return &peek->memory;
	peek_free(&peek->memory);
	return NULL;
}
