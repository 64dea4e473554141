/* SPDX-License-Identifier: MIT */
/* No system call reads the log's clock, but perf stamps its samples with it by default. */
#include "source/perf/log_clock.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "host/files.h"

#define PERIOD (MILLISECOND / 10)
#define LONGEST_WAIT_MS 40

struct time_sample {
	struct perf_event_header header;
	uint64_t time;
};

/* The sample is taken between @before and @after, so a long wait makes the result worthless. */
static uint64_t await_sample(int fd, const struct time_sample *sample, uint64_t time)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	uint64_t before = host_now();
	uint64_t after;

	ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
	poll(&readable, 1, LONGEST_WAIT_MS);
	after = host_now();
	if (sample->header.type != PERF_RECORD_SAMPLE ||
	    after - before > LONGEST_WAIT_MS * MILLISECOND)
		return 0;
	return sample->time + time - (before + PERIOD);
}

uint64_t log_clock_at(uint64_t time)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD,
		.sample_type = PERF_SAMPLE_TIME,
		.disabled = 1,
		.wakeup_events = 1,
	};
	size_t page = getpagesize();
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);
	uint64_t result = 0;
	char *ring;

	if (fd < 0)
		return 0;
	ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring != MAP_FAILED) {
		result = await_sample(fd, (const void *)(ring + page), time);
		munmap(ring, 2 * page);
	}
	close(fd);
	return result;
}
