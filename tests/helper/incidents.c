/* Steps that stage incidents: each leaves one kind of kernel memory behind, for `hold` to keep. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/if_packet.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	THREAD_STACK_BYTES = 64 << 10,
	HASH_VALUE_BYTES = 400,
	RING_BLOCK_BYTES = 64 << 10,
	RING_FRAME_BYTES = 2048,
	MESSAGE_BYTES = 400,
};

static void *wait_forever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

void step_threads(struct workload *workload, char *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	become_holder(workload);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	for (size_t left = take_count(&argument); left; left--)
		must(-(errno = pthread_create(&thread, &attributes, wait_forever, NULL)),
		     "start a thread");
}

/* Reading maps the kernel's page of zeroes, so each address costs a page table and no more. */
void step_page_tables(struct workload *workload, char *argument)
{
	size_t span = getpagesize() / sizeof(uint64_t) * getpagesize();
	size_t size = take_count(&argument) * span;
	volatile char *memory;

	become_holder(workload);
	memory = map_anonymous(size, PROT_READ);
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += span)
		(void)memory[offset];
}

static int make_map(enum bpf_map_type type, size_t value_size, size_t entries, int flags)
{
	union bpf_attr map;

	memset(&map, 0, sizeof(map));
	map.map_type = type;
	map.key_size = value_size ? sizeof(uint32_t) : 0;
	map.value_size = value_size;
	map.max_entries = entries;
	map.map_flags = flags;
	memcpy(map.map_name, "workload", sizeof("workload"));
	return must(syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)), "make a BPF map");
}

void step_bpf_array(struct workload *workload, char *argument)
{
	keep_descriptor(workload,
			make_map(BPF_MAP_TYPE_ARRAY, 1024, take_count(&argument) * 1024, 0));
}

void step_bpf_ring(struct workload *workload, char *argument)
{
	keep_descriptor(workload,
			make_map(BPF_MAP_TYPE_RINGBUF, 0, take_count(&argument) * MIB, 0));
}

static int fill_hash_map(enum bpf_map_type type, size_t count)
{
	static const char value[CPU_SETSIZE][HASH_VALUE_BYTES];
	int map = make_map(type, HASH_VALUE_BYTES, count, BPF_F_NO_PREALLOC);
	union bpf_attr entry;
	uint32_t key = 0;

	memset(&entry, 0, sizeof(entry));
	entry.map_fd = map;
	entry.key = (uintptr_t)&key;
	entry.value = (uintptr_t)value;
	/* The map's own allocator is refilled in an interrupt, and can run dry for a moment. */
	while (key < count) {
		if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &entry, sizeof(entry)) == 0)
			key++;
		else if (errno != ENOMEM)
			err(1, "cannot add to a BPF map");
	}
	return map;
}

void step_bpf_hash(struct workload *workload, char *argument)
{
	keep_descriptor(workload, fill_hash_map(BPF_MAP_TYPE_HASH, take_count(&argument)));
}

void step_bpf_percpu(struct workload *workload, char *argument)
{
	keep_descriptor(workload, fill_hash_map(BPF_MAP_TYPE_PERCPU_HASH, take_count(&argument)));
}

void step_watch(struct workload *workload, char *argument)
{
	int watcher = must(inotify_init1(IN_CLOEXEC), "start inotify");

	must(inotify_add_watch(watcher, argument, IN_OPEN | IN_CLOSE), "watch a directory");
	keep_descriptor(workload, watcher);
}

void step_opens(struct workload *workload, char *argument)
{
	const char *path = take_text(&argument);

	for (size_t left = take_count(&argument); left; left--)
		close(must(open(path, O_RDONLY), "open the file"));
}

void step_pipes(struct workload *workload, char *argument)
{
	static const char contents[64 << 10];
	int ends[2];

	for (size_t left = take_count(&argument); left; left--) {
		must(pipe2(ends, O_CLOEXEC), "make a pipe");
		must(write(ends[1], contents, sizeof(contents)), "fill a pipe");
		close(ends[1]);
		keep_descriptor(workload, ends[0]);
	}
}

/* A ring for 256 pages takes a kmalloc of 10,240 bytes, which is too large for any cache. */
void step_pipe_rings(struct workload *workload, char *argument)
{
	int ends[2];

	for (size_t left = take_count(&argument); left; left--) {
		must(pipe2(ends, O_CLOEXEC), "make a pipe");
		must(fcntl(ends[0], F_SETPIPE_SZ, 256 * getpagesize()), "grow a pipe");
		close(ends[1]);
		keep_descriptor(workload, ends[0]);
	}
}

void step_epoll(struct workload *workload, char *argument)
{
	int poller = must(epoll_create1(EPOLL_CLOEXEC), "start epoll");

	keep_descriptor(workload, poller);
	for (size_t left = take_count(&argument); left; left--) {
		int watched = open_eventfd();

		must(epoll_ctl(poller, EPOLL_CTL_ADD, watched, &(struct epoll_event){ EPOLLIN }),
		     "add to epoll");
		keep_descriptor(workload, watched);
	}
}

/* The socket is bound to no protocol, so it receives nothing. */
void step_packet_ring(struct workload *workload, char *argument)
{
	size_t bytes = take_count(&argument) * MIB;
	const struct tpacket_req ring = { RING_BLOCK_BYTES, bytes / RING_BLOCK_BYTES,
					  RING_FRAME_BYTES, bytes / RING_FRAME_BYTES };
	int packets = must(socket(AF_PACKET, SOCK_RAW, 0), "open a packet socket");

	must(setsockopt(packets, SOL_PACKET, PACKET_RX_RING, &ring, sizeof(ring)), "make a ring");
	keep_descriptor(workload, packets);
}

/* A queue takes 16 KiB, so each that is full is followed by a new one. */
void step_messages(struct workload *workload, char *argument)
{
	static const struct {
		long type;
		char text[MESSAGE_BYTES];
	} message = { 1 };
	int queue = -1;

	for (size_t left = take_count(&argument); left;) {
		if (queue >= 0 && msgsnd(queue, &message, sizeof(message.text), IPC_NOWAIT) == 0)
			left--;
		else if (queue < 0 || errno == EAGAIN)
			queue = must(msgget(IPC_PRIVATE, 0600), "make a message queue");
		else if (errno != ENOMEM)
			err(1, "cannot send a message");
	}
}
