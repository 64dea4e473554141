/* SPDX-License-Identifier: MIT */
#include "source/perf/rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "host/access.h"
#include "host/files.h"
#include "host/hotplug.h"
#include "source/perf/compat.h"

/* A sample is stamped before it is written, and its CPU may be taken away in between. */
#define RINGS_DISORDER (150 * MILLISECOND)
/* Room is given back to the kernel in steps of this, and not only when a drain ends. */
#define RELEASE_BYTES (256U << 10)

struct ring {
	unsigned int cpu;
	GArray *fds; /* empty while the CPU is offline */
	struct perf_event_mmap_page *control;
	size_t bytes;
	uint64_t samples;
	uint64_t announced;   /* by PERF_RECORD_LOST */
	uint64_t lost_before; /* the CPU last went offline */
	uint64_t reported;
};

struct rings {
	struct rings_request request;
	GArray *events;
	struct ring *rings;
	int epoll_fd;
	int hotplug_fd;
	bool enabled;
	bool kernel_counts_loss;
	uint64_t last_drain;
	uint8_t unwrapped[UINT16_MAX];
};

static int open_event(const struct ring_event *event, uint64_t sample_type, uint64_t read_format,
		      size_t ring_bytes, unsigned int cpu)
{
	struct perf_event_attr attr = event->attr;

	attr.size = sizeof(attr);
	attr.sample_period = 1;
	attr.sample_type = sample_type;
	attr.read_format = read_format;
	attr.sample_id_all = 1;
	attr.disabled = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	/* The ring wakes its reader when it is a quarter full, unless the event asks for sooner. */
	if (!attr.wakeup_events) {
		attr.watermark = 1;
		attr.wakeup_watermark = ring_bytes / 4;
	}
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool probe(uint64_t sample_type, uint64_t read_format)
{
	/* A dummy event, because closing a tracepoint takes a grace period. */
	const struct ring_event dummy = { .attr = { .type = PERF_TYPE_SOFTWARE,
						    .config = PERF_COUNT_SW_DUMMY } };
	int fd = open_event(&dummy, sample_type, read_format, 0, sched_getcpu());

	return fd >= 0 && close(fd) == 0;
}

bool rings_probe(uint64_t sample_type)
{
	return probe(sample_type, 0);
}

static const char *remedy_for(int reason)
{
	if (reason == EACCES || reason == EPERM)
		return access_perf_remedy();
	if (reason == EMFILE)
		return "kmem needs a few descriptors for each CPU: raise `ulimit -n`.";
	return "`kmem check` shows what this kernel allows.";
}

static bool map_ring(struct rings *rings, struct ring *ring, int fd, GError **error)
{
	struct epoll_event readable = { .events = EPOLLIN | EPOLLET };
	void *map =
		mmap(NULL, getpagesize() + ring->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return fail_errno(error, "Give a smaller -m, or grant CAP_IPC_LOCK.",
				  "cannot map a ring of %zu KiB on CPU %u", ring->bytes >> 10,
				  ring->cpu);
	ring->control = map;
	epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &readable);
	return true;
}

static bool open_events(struct rings *rings, struct ring *ring, GError **error)
{
	for (unsigned int i = 0; i < rings->events->len; i++) {
		const struct ring_event *event =
			&g_array_index(rings->events, struct ring_event, i);
		int fd;

		if (event->cpus && !event->cpus->has[ring->cpu])
			continue;
		fd = open_event(event, rings->request.sample_type,
				rings->kernel_counts_loss ? FORMAT_LOST : 0, ring->bytes,
				ring->cpu);
		if (fd < 0 && errno == ENODEV)
			return true; /* the CPU is offline */
		if (fd < 0)
			return fail_errno(error, remedy_for(errno), "cannot open %s on CPU %u",
					  event->name, ring->cpu);
		g_array_append_val(ring->fds, fd);
		/* A filter only saves work, so it may fail. */
		if (event->filter)
			ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter);
		if (!ring->control) {
			if (!map_ring(rings, ring, fd, error))
				return false;
		} else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, g_array_index(ring->fds, int, 0)) <
			   0) {
			return fail_errno(error, NULL, "cannot share the ring of CPU %u",
					  ring->cpu);
		}
	}
	return true;
}

static void close_ring(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->bytes);
	for (unsigned int i = 0; i < ring->fds->len; i++)
		close(g_array_index(ring->fds, int, i));
	g_array_set_size(ring->fds, 0);
	ring->control = NULL;
	ring->samples = 0;
	ring->announced = 0;
}

/* Without CAP_IPC_LOCK, all rings together must fit what the user may lock. */
static size_t affordable_bytes(const struct rings_request *request)
{
	size_t bytes = request->bytes;
	size_t share = access_lockable_bytes_per_cpu() / 2;

	while (request->may_shrink && bytes + getpagesize() > share &&
	       bytes > (size_t)getpagesize())
		bytes /= 2;
	return bytes;
}

struct rings *rings_open(const struct rings_request *request, GError **error)
{
	struct rings *rings = g_new0(struct rings, 1);
	struct epoll_event readable = { .events = EPOLLIN };
	size_t bytes = affordable_bytes(request);
	bool opened = true;

	rings->request = *request;
	rings->events = g_array_copy((GArray *)request->events);
	rings->rings = g_new0(struct ring, request->n_cpus);
	rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	rings->kernel_counts_loss = probe(0, FORMAT_LOST);
	rings->hotplug_fd = hotplug_open();
	if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, rings->hotplug_fd, &readable) < 0 &&
	    !request->first_cpu)
		sink_warn(
			request->sink, false,
			"cannot listen for CPU hotplug, so a CPU that came online would be missed");
	for (unsigned int i = 0; i < request->n_cpus; i++) {
		struct ring *ring = &rings->rings[i];

		ring->cpu = request->first_cpu + i;
		ring->bytes = bytes;
		ring->fds = g_array_new(FALSE, FALSE, sizeof(int));
		opened = opened && open_events(rings, ring, error);
	}
	if (opened)
		return rings;
	rings_free(rings);
	return NULL;
}

void rings_free(struct rings *rings)
{
	if (!rings)
		return;
	for (unsigned int i = 0; i < rings->request.n_cpus; i++) {
		close_ring(&rings->rings[i]);
		g_array_unref(rings->rings[i].fds);
	}
	close(rings->hotplug_fd);
	close(rings->epoll_fd);
	g_array_unref(rings->events);
	g_free(rings->rings);
	g_free(rings);
}

int rings_fd(const struct rings *rings)
{
	return rings->epoll_fd;
}

uint64_t rings_bytes(const struct rings *rings)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < rings->request.n_cpus; i++)
		bytes += rings->rings[i].control ? getpagesize() + rings->rings[i].bytes : 0;
	return bytes;
}

static void enable_ring(const struct ring *ring, bool on)
{
	for (unsigned int i = 0; i < ring->fds->len; i++)
		ioctl(g_array_index(ring->fds, int, i),
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void rings_enable(struct rings *rings, bool on)
{
	rings->enabled = on;
	rings->last_drain = host_now();
	for (unsigned int i = 0; i < rings->request.n_cpus; i++)
		enable_ring(&rings->rings[i], on);
}

static void deliver(struct rings *rings, struct ring *ring, struct record *record)
{
	if (record->type == PERF_RECORD_LOST) {
		cursor_u64(&record->body);
		ring->announced += cursor_u64(&record->body);
		return;
	}
	ring->samples += record->type == PERF_RECORD_SAMPLE;
	rings->request.record(rings->request.data, ring->cpu, record);
}

static void drain_ring(struct rings *rings, struct ring *ring)
{
	const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;

	while (tail < head) {
		size_t offset = tail & (ring->bytes - 1);
		size_t size = MIN(MIN(head - tail, RELEASE_BYTES), ring->bytes - offset);
		struct cursor stream = cursor_over(data + offset, size);
		struct record record;

		while (record_next(&stream, &record))
			deliver(rings, ring, &record);
		if (cursor_left(&stream) == size) {
			/* This one wraps around the end. */
			size_t first = MIN(size, sizeof(rings->unwrapped));

			size = MIN(head - tail, sizeof(rings->unwrapped));
			memcpy(mempcpy(rings->unwrapped, data + offset, first), data, size - first);
			stream = cursor_over(rings->unwrapped, size);
			if (record_next(&stream, &record))
				deliver(rings, ring, &record);
			else
				cursor_fail(&stream);
		}
		tail += size - cursor_left(&stream);
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
}

/*
 * PERF_RECORD_LOST comes only with the next record that fits, so the last loss is never announced.
 * Once the events are @settled and the ring is drained, the counters have the whole of it.
 */
static uint64_t count_loss(const struct rings *rings, const struct ring *ring, bool settled)
{
	uint64_t hits = 0;
	uint64_t lost = 0;

	for (unsigned int i = 0; settled && i < ring->fds->len; i++) {
		uint64_t values[2] = { 0 };

		if (read(g_array_index(ring->fds, int, i), values, sizeof(values)) > 0) {
			hits += values[0];
			lost += values[1];
		}
	}
	if (!rings->kernel_counts_loss && hits > ring->samples)
		lost = hits - ring->samples;
	return ring->lost_before + MAX(lost, ring->announced);
}

/* An offline CPU loses its events for good, and one that comes online has none. */
static void follow_cpu(struct rings *rings, struct ring *ring, bool online)
{
	g_autoptr(GError) error = NULL;

	enable_ring(ring, false);
	if (ring->control)
		drain_ring(rings, ring);
	ring->lost_before = count_loss(rings, ring, true);
	close_ring(ring);
	if (!online)
		return;
	if (!open_events(rings, ring, &error)) {
		g_autofree char *cause = error_cause(error);

		sink_warn(rings->request.sink, true, "a CPU came online and was not recorded: %s",
			  cause);
		close_ring(ring);
		return;
	}
	enable_ring(ring, rings->enabled);
	rings->request.gap(rings->request.data, ring->cpu, rings->last_drain, host_now());
}

uint64_t rings_drain(struct rings *rings)
{
	struct epoll_event ready[16];
	uint64_t now = host_now();
	unsigned int cpu;
	bool online;

	epoll_wait(rings->epoll_fd, ready, G_N_ELEMENTS(ready), 0);
	while (hotplug_next(rings->hotplug_fd, &cpu, &online))
		if (cpu - rings->request.first_cpu < rings->request.n_cpus)
			follow_cpu(rings, &rings->rings[cpu - rings->request.first_cpu], online);
	for (unsigned int i = 0; i < rings->request.n_cpus; i++)
		if (rings->rings[i].control)
			drain_ring(rings, &rings->rings[i]);
	rings->last_drain = now;
	return now - RINGS_DISORDER;
}

bool rings_report_loss(struct rings *rings)
{
	bool grown = false;

	for (unsigned int i = 0; i < rings->request.n_cpus; i++) {
		struct ring *ring = &rings->rings[i];
		uint64_t lost = count_loss(rings, ring, !rings->enabled);

		if (lost <= ring->reported)
			continue;
		ring->reported = lost;
		sink_note(rings->request.sink,
			  NOTE(NOTE_LOSS, loss, ring->cpu, rings->request.cause, lost));
		grown = true;
	}
	return grown;
}
