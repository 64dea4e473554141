/* SPDX-License-Identifier: MIT */
#include "workload.h"

#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	REQUESTS_AT_ONCE = 256,
};

/* Its mapping is all that keeps it. */
void step_perf_ring(struct workload *workload, char *argument)
{
	struct perf_event_attr nothing = { PERF_TYPE_SOFTWARE, sizeof(nothing),
					   PERF_COUNT_SW_DUMMY };
	int event;

	become_holder(workload);
	event = must(syscall(SYS_perf_event_open, &nothing, -1, 0, -1, 0), "open a perf event");
	map_shared(event, take_count(&argument) * MIB + getpagesize(), 0);
	close(event);
}

/* Each request waits for an eventfd that nobody writes to. */
void step_io_uring(struct workload *workload, char *argument)
{
	struct io_uring_params layout = { 0 };

	become_holder(workload);
	int ring = must(syscall(SYS_io_uring_setup, REQUESTS_AT_ONCE, &layout), "make an io_uring");
	char *queue = map_shared(ring, layout.sq_off.array + REQUESTS_AT_ONCE * sizeof(uint32_t),
				 IORING_OFF_SQ_RING);
	struct io_uring_sqe *requests =
		map_shared(ring, REQUESTS_AT_ONCE * sizeof(*requests), IORING_OFF_SQES);
	uint32_t *order = (void *)(queue + layout.sq_off.array);
	uint32_t *tail = (void *)(queue + layout.sq_off.tail);
	int silent = open_eventfd();

	for (uint32_t i = 0; i < REQUESTS_AT_ONCE; i++) {
		requests[i] = (struct io_uring_sqe){ .opcode = IORING_OP_POLL_ADD,
						     .fd = silent,
						     .poll32_events = POLLIN,
						     .user_data = i };
		order[i] = i;
	}
	for (size_t left = take_count(&argument) / REQUESTS_AT_ONCE; left; left--) {
		*tail += REQUESTS_AT_ONCE;
		must(syscall(SYS_io_uring_enter, ring, REQUESTS_AT_ONCE, 0, 0, NULL, 0), "submit");
	}
	keep_descriptor(workload, silent);
	keep_descriptor(workload, ring);
}
