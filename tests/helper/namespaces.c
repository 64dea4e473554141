/* SPDX-License-Identifier: MIT */
#include "workload.h"

#include <fcntl.h>
#include <mqueue.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_NETWORK "/proc/self/ns/net"

enum {
	SEMAPHORES_IN_A_SET = 60,
	QUEUE_MESSAGES = 10,
	QUEUE_MESSAGE_BYTES = 4000,
};

static int open_own_network(void)
{
	return must(open(OWN_NETWORK, O_RDONLY | O_CLOEXEC), "open the network namespace");
}

static void return_to(int network)
{
	must(setns(network, CLONE_NEWNET), "return to the first network namespace");
	close(network);
}

void step_networks(struct workload *workload, char *argument)
{
	int first = open_own_network();

	for (size_t left = take_count(&argument); left; left--) {
		must(unshare(CLONE_NEWNET), "make a network namespace");
		keep_descriptor(workload, open_own_network());
	}
	return_to(first);
}

void step_bound_networks(struct workload *workload, char *argument)
{
	const char *directory = take_text(&argument);
	int first = open_own_network();
	char path[PATH_MAX];

	for (size_t left = take_count(&argument); left; left--) {
		format_path(path, "%s/network-%zu", directory, left);
		close(must(creat(path, 0600), "make a mount point"));
		must(unshare(CLONE_NEWNET), "make a network namespace");
		must(mount(OWN_NETWORK, path, NULL, MS_BIND, NULL), "bind the namespace");
	}
	return_to(first);
}

/* The mount points exist already, as the step `files` makes them. */
void step_mounts(struct workload *workload, char *argument)
{
	const char *directory = take_text(&argument);
	char path[PATH_MAX];

	for (size_t left = take_count(&argument); left; left--) {
		format_path(path, "%s/file-%zu", directory, left);
		must(mount("/dev/null", path, NULL, MS_BIND, NULL), "mount");
	}
}

void step_semaphores(struct workload *workload, char *argument)
{
	for (size_t left = take_count(&argument); left; left--)
		must(semget(IPC_PRIVATE, SEMAPHORES_IN_A_SET, 0600), "make a set of semaphores");
}

void step_posix_queues(struct workload *workload, char *argument)
{
	static const char message[QUEUE_MESSAGE_BYTES];
	struct mq_attr size = { .mq_maxmsg = QUEUE_MESSAGES, .mq_msgsize = sizeof(message) };
	char name[PATH_MAX];

	must(setrlimit(RLIMIT_MSGQUEUE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }),
	     "lift the limit on queues");
	for (size_t left = take_count(&argument); left; left--) {
		format_path(name, "/queue-%zu", left);
		mqd_t queue = must(mq_open(name, O_WRONLY | O_CREAT, 0600, &size), "make a queue");
		for (int i = 0; i < QUEUE_MESSAGES; i++)
			must(mq_send(queue, message, sizeof(message), 0), "queue a message");
		mq_close(queue);
	}
}
