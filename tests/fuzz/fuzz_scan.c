/* SPDX-License-Identifier: MIT */
/* The scan takes no lock, so any word may be stale. Each input overwrites words of a small kernel.
 */
#include "base/cursor.h"
#include "fake_tasks.h"
#include "fuzz.h"
#include "source/snapshot/collector.h"

/* The parts of the made-up kernel that populate() uses. */
#define USED_FRAMES 32
#define PAGES_BYTES (USED_FRAMES * UINT64_C(64))
#define HEAP_BYTES 8192
#define DENTRY_FRAME 4

static void populate(FakeKernel *kernel)
{
	uint64_t memcg = fake_memcg(kernel, 7, true);
	uint64_t web = fake_objcg(kernel, memcg, false);
	uint64_t gone = fake_objcg(kernel, memcg, true);
	uint64_t directory = fake_directory(kernel, fake_directory(kernel, 0, "/"), "jobs");

	fake_slab(kernel, DENTRY_FRAME, fake_cache(kernel, "dentry", 192, true), 3, 2, web);
	fake_dentry(kernel, DENTRY_FRAME, 0, directory);
	fake_dentry(kernel, DENTRY_FRAME, 1, directory);
	fake_slab(kernel, 5, fake_cache(kernel, "large", 4096, false), 2, 1, gone);
	fake_block(kernel, 6, 0, FAKE_TABLE, web);
	fake_block(kernel, 7, 0, FAKE_ANON, fake_memcg(kernel, 9, false));
	fake_block(kernel, 8, 2, FAKE_PLAIN, web);
	fake_block(kernel, 12, 2, FAKE_COMPOUND, gone);
	fake_block(kernel, 16, 2, FAKE_FREE, 0);
	fake_block(kernel, 20, 2, FAKE_WAITING, 0);
	fake_block(kernel, 24, 3, FAKE_HUGETLB, 0);
	fake_tasks_add(kernel, memcg);
}

/* Three bytes choose a word, and a fourth says how to change it with the eight that follow. */
static void meddle(FakeKernel *kernel, struct cursor *input)
{
	uint8_t *const areas[] = { kernel->pages, kernel->heap,
				   kernel->frames + DENTRY_FRAME * FAKE_PAGE,
				   kernel->frames + FAKE_TASKS_FRAME * FAKE_PAGE };
	const size_t sizes[] = { PAGES_BYTES, HEAP_BYTES, 1024, FAKE_TASKS_FRAMES * FAKE_PAGE };
	size_t area = cursor_u8(input) % G_N_ELEMENTS(areas);
	uint8_t *at = areas[area] + cursor_u16(input) * sizeof(uint64_t) % sizes[area];
	const uint64_t bases[] = { 0, load_u64(at),
				   FAKE_DIRECT_MAP + FAKE_TASKS_FRAME * FAKE_PAGE };
	uint64_t base = bases[cursor_u8(input) % G_N_ELEMENTS(bases)];
	uint64_t word = base + cursor_u64(input);

	memcpy(at, &word, sizeof(word));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	struct cursor input = cursor_over(data, size);
	g_autoptr(Scan) scan = NULL;
	uint64_t bytes = 0;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	populate(kernel);
	while (cursor_left(&input) && !input.failed)
		meddle(kernel, &input);
	scan = scan_run(&kernel->target, (struct scan_request){ SCAN_LIMITS, collector_visitors },
			NULL);
	for (size_t use = 0; scan && use < N_PAGE_USES; use++)
		bytes += scan->bytes[use];
	g_assert(!scan || bytes == FAKE_FRAMES * FAKE_PAGE);
	return 0;
}
