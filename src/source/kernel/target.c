/* SPDX-License-Identifier: MIT */
#include "source/kernel/target.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "source/bpf/peek.h"

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)
/* The direct map begins at a multiple of this, and slabs are smaller. */
#define DIRECT_MAP_ALIGNMENT (UINT64_C(2) << 20)
#define PAGES_AT_ONCE 64
#define WIDENING 4

/* A page of kmem's own. The pipe holds it in place, and leads to its struct page. */
struct landmark {
	int file;
	int pipe[2];
	uint64_t *contents;
	uint64_t frame;
};

/* 0 if the kernel does not tell. */
static uint64_t frame_of(const void *page, size_t size)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entry = 0;
	ssize_t got = pread(pagemap, &entry, sizeof(entry), (uintptr_t)page / size * sizeof(entry));

	close(pagemap);
	return got > 0 && (entry & PAGEMAP_PRESENT) ? entry & PAGEMAP_FRAME : 0;
}

/*
 * splice() lends a file's own page to the pipe. vmsplice() would need no file, but the default
 * seccomp profile of CRI-O and Podman refuses it.
 */
static bool landmark_make(struct landmark *landmark, size_t size, GError **error)
{
	uint64_t token = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
	void *page;

	landmark->file = memfd_create("kmem", MFD_CLOEXEC);
	if (landmark->file < 0 || write(landmark->file, &token, sizeof(token)) < 0)
		return fail_errno(error, NULL, "cannot make a file in memory");
	if (pipe2(landmark->pipe, O_CLOEXEC) < 0 ||
	    splice(landmark->file, &(loff_t){ 0 }, landmark->pipe[1], NULL, sizeof(token), 0) < 0)
		return fail_errno(error, NULL, "cannot put a page into a pipe");
	page = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, landmark->file, 0);
	if (page == MAP_FAILED)
		return fail_errno(error, NULL, "cannot map a page");
	landmark->contents = page;
	landmark->frame = frame_of(page, size);
	return landmark->frame || fail(error, "/proc/self/pagemap does not tell page frames");
}

static void landmark_clear(const struct landmark *landmark, size_t size)
{
	close(landmark->file);
	close(landmark->pipe[0]);
	close(landmark->pipe[1]);
	if (landmark->contents)
		munmap(landmark->contents, size);
}

static bool find_page_array(struct scan_target *target, const struct landmark *landmark,
			    GError **error)
{
	const struct layout *layout = &target->layout;
	const uint32_t way[] = {
		layout->pipe.task_files,  layout->pipe.files_table,
		layout->pipe.table_files, landmark->pipe[0] * sizeof(uint64_t),
		layout->pipe.file_pipe,	  layout->pipe.buffers,
		layout->pipe.buffer_page,
	};
	uint64_t at = target->memory->task;

	for (size_t i = 0; i < G_N_ELEMENTS(way); i++)
		at = kernel_follow(target->memory, at, way[i]);
	target->page_array = at - landmark->frame * layout->page.size;
	/* A copy that was made for the pipe would lie in another frame, and belong to no file. */
	return is_kernel_address(kernel_follow(target->memory, at, layout->page.mapping)) ||
	       fail(error, "the kernel's array of pages was not found");
}

/* A slab's free pointer is an address within its own frames. The landmark proves the result. */
static uint64_t direct_map_by(const struct scan_target *target, const struct landmark *landmark,
			      const uint8_t *page, uint64_t frame)
{
	uint64_t free_object = load_u64(page + target->layout.slab.freelist);
	uint64_t base = (free_object - frame * target->page_size) & -DIRECT_MAP_ALIGNMENT;

	if (!page_has(page, target->layout.page.slab) || !is_kernel_address(free_object))
		return 0;
	return kernel_follow(target->memory, base + landmark->frame * target->page_size, 0) ==
			       *landmark->contents ?
		       base :
		       0;
}

/* Searches the frames that are within @distance of the landmark. */
static void search_near(struct scan_target *target, const struct landmark *landmark,
			uint64_t distance)
{
	uint64_t start = landmark->frame - MIN(distance, landmark->frame);
	size_t size = target->layout.page.size;
	g_autofree uint8_t *pages = g_malloc(PAGES_AT_ONCE * size);

	for (unsigned int i = 0; i < target->ram->len; i++) {
		const struct frame_range *range =
			&g_array_index(target->ram, struct frame_range, i);

		for (uint64_t frame = MAX(start, range->first);
		     !target->direct_map &&
		     frame + PAGES_AT_ONCE <= MIN(range->end, landmark->frame + distance);
		     frame += PAGES_AT_ONCE) {
			if (!kernel_read(target->memory, target->page_array + frame * size, pages,
					 PAGES_AT_ONCE * size))
				continue;
			for (size_t j = 0; !target->direct_map && j < PAGES_AT_ONCE; j++)
				target->direct_map = direct_map_by(target, landmark,
								   pages + j * size, frame + j);
		}
	}
}

/* Memory that is in use tends to lie together, so a slab is seldom far. */
static void find_direct_map(struct scan_target *target, const struct landmark *landmark)
{
	uint64_t frames = g_array_index(target->ram, struct frame_range, target->ram->len - 1).end;

	for (uint64_t distance = PAGES_AT_ONCE; !target->direct_map && distance / WIDENING < frames;
	     distance *= WIDENING)
		search_near(target, landmark, distance);
}

bool scan_target_open(struct scan_target *target, GError **error)
{
	struct landmark landmark = { .file = -1, .pipe = { -1, -1 } };
	bool found;

	*target = (struct scan_target){ .page_size = getpagesize() };
	target->memory = peek_open(&target->layout, error);
	if (!target->memory)
		return false;
	target->ram = ram_read(error);
	found = target->ram && landmark_make(&landmark, target->page_size, error) &&
		find_page_array(target, &landmark, error);
	if (found)
		find_direct_map(target, &landmark);
	landmark_clear(&landmark, target->page_size);
	return found;
}

void scan_target_clear(struct scan_target *target)
{
	if (target->memory)
		target->memory->free(target->memory);
	g_clear_pointer(&target->ram, g_array_unref);
	target->memory = NULL;
}
