/* Steps for pages, mappings, and allocations too large for a slab. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
	KVMALLOC_BYTES = 20000,
	IMPOSSIBLE_PIPE_BYTES = 1 << 30,
	PAGES_IN_A_PIPE = 16,
	PIPE_BUFFERS = 256,
	PIPE_BUFFER_BYTES = 40,
	HIGH_DESCRIPTOR = 600000,
};

void *map_anonymous(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	return memory;
}

void *map_shared(int file, size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes of a file", size);
	return memory;
}

/* Half of each page is random, so that it compresses to about a half. */
void step_anonymous(struct workload *workload, char *argument)
{
	size_t size = take_count(&argument) * MIB;
	size_t half = getpagesize() / 2;
	char *memory;

	become_holder(workload);
	memory = map_anonymous(size, PROT_READ | PROT_WRITE);
	must(getrandom(memory, half, GRND_INSECURE), "make noise");
	for (size_t offset = 2 * half; offset < size; offset += 2 * half)
		memcpy(memory + offset, memory, half);
}

void step_touch_pages(struct workload *workload, char *argument)
{
	size_t page_size = getpagesize();
	size_t size = take_count(&argument) * page_size;
	volatile char *memory = map_anonymous(size, PROT_READ | PROT_WRITE);

	/* Fails only on a kernel that has no huge pages to avoid. */
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page_size)
		memory[offset] = 1;
}

void step_mmaps(struct workload *workload, char *argument)
{
	size_t count = take_count(&argument);
	size_t size = take_count(&argument);

	while (count--)
		munmap(map_anonymous(size, PROT_NONE), size);
}

/* The kernel makes room for the list of attributes first, whatever the file system holds. */
void step_kvmallocs(struct workload *workload, char *argument)
{
	char list[KVMALLOC_BYTES];

	for (size_t left = take_count(&argument); left; left--)
		must(listxattr("/", list, sizeof(list)), "list extended attributes");
}

/* A pipe's ring and a list of attributes, of one size. Each gets the address of the one before. */
void step_large_pairs(struct workload *workload, char *argument)
{
	char list[PIPE_BUFFERS * PIPE_BUFFER_BYTES];
	int ends[2];

	must(pipe(ends), "make a pipe");
	for (size_t left = take_count(&argument); left; left--) {
		must(fcntl(ends[0], F_SETPIPE_SZ, PIPE_BUFFERS * getpagesize()), "grow a pipe");
		must(fcntl(ends[0], F_SETPIPE_SZ, getpagesize()), "shrink a pipe");
		must(listxattr("/", list, sizeof(list)), "list extended attributes");
	}
	close(ends[0]);
	close(ends[1]);
}

/* The table for so high a descriptor takes 8 MiB, which is more than kmalloc can give. */
void step_fallbacks(struct workload *workload, char *argument)
{
	for (size_t left = take_count(&argument); left; left--) {
		int status;

		if (must(fork(), "fork") == 0)
			_exit(dup2(STDERR_FILENO, HIGH_DESCRIPTOR) < 0);
		must(wait(&status), "wait for the child");
		if (status)
			errx(1, "cannot open descriptor %d", HIGH_DESCRIPTOR);
	}
}

/*
 * A classic socket filter lives in a vmalloc area of its own. The kernel makes it before it
 * reads the program, so a filter that it refuses costs that one area and no compiled code.
 */
void step_vmallocs(struct workload *workload, char *argument)
{
	struct sock_filter no_return = BPF_STMT(BPF_LD | BPF_IMM, 0);
	struct sock_fprog program = { 1, &no_return };
	int owner = must(socket(AF_UNIX, SOCK_DGRAM, 0), "open a socket");

	for (size_t left = take_count(&argument); left; left--) {
		if (setsockopt(owner, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) == 0)
			errx(1, "the kernel accepted a filter that does not return");
		if (errno != EINVAL)
			err(1, "cannot offer a filter");
	}
	close(owner);
}

/*
 * A pipe's ring is one kcalloc, which fails quietly when it is larger than the page allocator's
 * largest block. A pipe of this size needs CAP_SYS_RESOURCE.
 */
void step_failures(struct workload *workload, char *argument)
{
	int ends[2];

	must(pipe(ends), "make a pipe");
	for (size_t left = take_count(&argument); left; left--) {
		if (fcntl(ends[0], F_SETPIPE_SZ, IMPOSSIBLE_PIPE_BYTES) >= 0)
			errx(1, "the kernel made a pipe that should be too large");
		if (errno != ENOMEM)
			err(1, "cannot ask for a large pipe");
	}
	close(ends[0]);
	close(ends[1]);
}

static uint64_t free_bytes(void)
{
	struct sysinfo host;

	must(sysinfo(&host), "ask for the free memory");
	return (uint64_t)host.freeram * host.mem_unit;
}

/* Two pipes take pages in turn, until little is free. Then every second pipe is closed. */
void step_comb(struct workload *workload, char *argument)
{
	static const char page[4096];
	uint64_t spared = take_count(&argument) * MIB;

	while (free_bytes() > spared) {
		int ends[2][2];

		for (int i = 0; i < 2; i++)
			must(pipe(ends[i]), "make a pipe");
		for (int i = 0; i < 2 * PAGES_IN_A_PIPE; i++)
			must(write(ends[i % 2][1], page, sizeof(page)), "fill a pipe");
		for (int i = 0; i < 2; i++) {
			close(ends[i][1]);
			keep_descriptor(workload, ends[i][0]);
		}
	}
	step_keep_every(workload, (char[]){ "2" });
}

/* The ring of each is one kmalloc of order 4, which has no fallback. */
void step_large_pipes(struct workload *workload, char *argument)
{
	size_t failed = 0;
	int ends[2];

	for (size_t left = take_count(&argument); left; left--) {
		must(pipe(ends), "make a pipe");
		failed += fcntl(ends[0], F_SETPIPE_SZ, 4 * MIB) < 0;
		close(ends[1]);
		keep_descriptor(workload, ends[0]);
	}
	printf("%zu\n", failed);
}
