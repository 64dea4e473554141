/* Steps that run against the clock. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	CHURN_BATCH = 10,
	CHURN_PAUSE_NANOSECONDS = 1000000,
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

static void sleep_until(uint64_t deadline)
{
	struct timespec time = { deadline / NANOSECONDS_PER_SECOND,
				 deadline % NANOSECONDS_PER_SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		continue;
}

void step_sleep(struct workload *workload, char *argument)
{
	sleep_until(now() + take_duration(&argument));
}

void step_grace(struct workload *workload, char *argument)
{
	for (size_t left = take_count(&argument); left; left--)
		must(syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0), "wait for RCU");
}

/* Opens exactly RATE * SECONDS, however slow the machine is. */
static void keep_at_a_rate(struct workload *workload, char *argument, int (*open_one)(void))
{
	size_t rate = take_count(&argument);
	uint64_t count = rate * take_duration(&argument) / NANOSECONDS_PER_SECOND;
	uint64_t start = now();

	for (uint64_t i = 1; i <= count; i++) {
		sleep_until(start + i * NANOSECONDS_PER_SECOND / rate);
		keep_descriptor(workload, open_one());
	}
}

void step_grow(struct workload *workload, char *argument)
{
	keep_at_a_rate(workload, argument, open_eventfd);
}

void step_leak(struct workload *workload, char *argument)
{
	keep_at_a_rate(workload, argument, open_timerfd);
}

/* Each lookup leaves a negative dentry in the current directory. */
void step_probe(struct workload *workload, char *argument)
{
	size_t rate = take_count(&argument);
	uint64_t count = rate * take_duration(&argument) / NANOSECONDS_PER_SECOND;
	uint64_t start = now();
	char name[32];

	for (uint64_t i = 1; i <= count; i++) {
		sleep_until(start + i * NANOSECONDS_PER_SECOND / rate);
		snprintf(name, sizeof(name), "missing-%" PRIu64, i);
		if (access(name, F_OK) == 0)
			errx(1, "%s exists", name);
	}
}

/* Paced, so that it leaves an emulated machine time for the recorder. */
void step_churn(struct workload *workload, char *argument)
{
	uint64_t end = now() + take_duration(&argument);

	while (now() < end) {
		for (int i = 0; i < CHURN_BATCH; i++)
			close(open_eventfd());
		sleep_until(now() + CHURN_PAUSE_NANOSECONDS);
	}
}

void step_loop(struct workload *workload, char *argument)
{
	size_t count = take_count(&argument);
	char datagram[64] = "";
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), "make a socket pair");
	uint64_t start = now();
	for (size_t i = 0; i < count; i++) {
		close(open_eventfd());
		close(must(open("/dev/null", O_RDONLY), "open /dev/null"));
		must(send(ends[0], datagram, sizeof(datagram), 0), "send");
		must(recv(ends[1], datagram, sizeof(datagram), 0), "receive");
	}
	printf("%" PRIu64 "\n", now() - start);
	close(ends[0]);
	close(ends[1]);
}
