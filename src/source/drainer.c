/* SPDX-License-Identifier: MIT */
#include "source/drainer.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/units.h"
#include "host/files.h"
#include "source/merge_queue.h"

#define MAX_READERS 2

/* A filling ring is drained at once, but tiny rounds would make tiny chunks. */
#define SHORTEST_ROUND (10 * MILLISECOND)
/* However long a round is, the rings are drained this often. */
#define LONGEST_WAIT SECOND
/* The load that is being traced must not keep the rings from being emptied. */
#define NICENESS (-15)

struct drainer {
	struct sink *sink;
	struct ring_reader *readers[MAX_READERS];
	unsigned int n_readers;
	uint64_t round;
	int stop_fd;
	GThread *thread;
};

static uint64_t drain(const struct drainer *drainer)
{
	uint64_t watermark = UINT64_MAX;

	for (unsigned int i = 0; i < drainer->n_readers; i++) {
		uint64_t time = drainer->readers[i]->drain(drainer->readers[i]);

		watermark = MIN(watermark, time);
	}
	return watermark;
}

static void end_round(const struct drainer *drainer, uint64_t watermark)
{
	for (unsigned int i = 0; i < drainer->n_readers; i++)
		drainer->readers[i]->flush(drainer->readers[i]);
	sink_watermark(drainer->sink, watermark);
}

static void *run(void *data)
{
	const struct drainer *drainer = data;
	struct pollfd fds[MAX_READERS + 1] = { { .fd = drainer->stop_fd, .events = POLLIN } };
	uint64_t shortest = drainer->round > LONGEST_WAIT ? drainer->round : SHORTEST_ROUND;
	uint64_t round_start = host_now();

	setpriority(PRIO_PROCESS, gettid(), NICENESS);
	for (unsigned int i = 0; i < drainer->n_readers; i++)
		fds[i + 1] = (struct pollfd){ .fd = drainer->readers[i]->fd, .events = POLLIN };
	while (poll(fds, drainer->n_readers + 1,
		    (int)(MIN(drainer->round, LONGEST_WAIT) / MILLISECOND)) < 0 ||
	       !fds[0].revents) {
		uint64_t watermark = drain(drainer);

		if (host_now() - round_start >= shortest) {
			end_round(drainer, watermark);
			round_start = host_now();
		}
	}
	for (unsigned int i = 0; i < drainer->n_readers; i++)
		drainer->readers[i]->stop(drainer->readers[i]);
	drain(drainer);
	end_round(drainer, PRODUCER_DONE);
	return NULL;
}

struct drainer *drainer_new(struct sink *sink, uint64_t round)
{
	struct drainer *drainer = g_new0(struct drainer, 1);

	drainer->sink = sink;
	drainer->round = round;
	drainer->stop_fd = eventfd(0, EFD_CLOEXEC);
	return drainer;
}

void drainer_free(struct drainer *drainer)
{
	if (!drainer)
		return;
	if (drainer->thread)
		g_thread_join(drainer->thread);
	for (unsigned int i = 0; i < drainer->n_readers; i++)
		drainer->readers[i]->free(drainer->readers[i]);
	close(drainer->stop_fd);
	g_free(drainer);
}

struct sink *drainer_sink(const struct drainer *drainer)
{
	return drainer->sink;
}

void drainer_add(struct drainer *drainer, struct ring_reader *reader)
{
	g_assert(drainer->n_readers < MAX_READERS);
	drainer->readers[drainer->n_readers++] = reader;
}

uint64_t drainer_perf_bytes(const struct drainer *drainer)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < drainer->n_readers; i++)
		bytes += drainer->readers[i]->perf_bytes;
	return bytes;
}

void drainer_start(struct drainer *drainer)
{
	for (unsigned int i = 0; i < drainer->n_readers; i++)
		drainer->readers[i]->start(drainer->readers[i]);
	drainer->thread = g_thread_new("kmem-drain", run, drainer);
}

void drainer_stop(struct drainer *drainer)
{
	eventfd_write(drainer->stop_fd, 1);
}
