/* SPDX-License-Identifier: MIT */
/* Runs jobs on several threads, and hands them back in the order in which they came. */
#pragma once

struct relay_client {
	/* On any thread. *@workspace is NULL at first, and then what its last job left in it. */
	void (*work)(void *job, void **workspace, void *data);
	/* On the thread that submits. It takes the job. */
	void (*retire)(void *job, void *data);
	void (*free_workspace)(void *workspace);
	void *data;
	unsigned int threads;
	unsigned int backlog; /* past this many jobs, submitting waits */
};

struct relay;

struct relay *relay_new(const struct relay_client *client);
/* Retires the remaining jobs first. */
void relay_free(struct relay *relay);

/* Also retires the jobs that are done. */
void relay_submit(struct relay *relay, void *job);

/* Likewise, for a job that is not worth another thread: it only waits its turn to be retired. */
void relay_pass(struct relay *relay, void *job);

/* Waits for all jobs, and retires them. */
void relay_finish(struct relay *relay);
