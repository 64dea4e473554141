/* SPDX-License-Identifier: MIT */
/* Runs jobs on several threads, and hands them back in the order in which they came. */
#pragma once

struct thread_pool_client {
	/* On any thread. *@workspace is NULL at first, and then what its last job left in it. */
	void (*work)(void *job, void **workspace, void *data);
	/* On the thread that submits. It takes the job. */
	void (*retire)(void *job, void *data);
	void (*free_workspace)(void *workspace);
	void *data;
	unsigned int threads;
	unsigned int backlog; /* past this many jobs, submitting waits */
};

struct thread_pool;

struct thread_pool *thread_pool_new(const struct thread_pool_client *client);
/* Retires the remaining jobs first. */
void thread_pool_free(struct thread_pool *pool);

/* Also retires the jobs that are done. */
void thread_pool_submit(struct thread_pool *pool, void *job);

/* Likewise, for a job that is not worth another thread: it only waits its turn to be retired. */
void thread_pool_pass(struct thread_pool *pool, void *job);

/* Waits for all jobs, and retires them. */
void thread_pool_finish(struct thread_pool *pool);
