/* SPDX-License-Identifier: MIT */
/*
 * Copies batches of kernel memory for the scan. With millions of dentries that is most of its work,
 * so large batches are shared among threads. They come back in order, on the scan's own thread.
 */
#pragma once

#include "source/kernel/kernel_memory.h"

#define COPIER_BATCH_READS 192

/* A client's batch begins with this. */
struct copy_batch {
	struct kernel_read reads[COPIER_BATCH_READS]; /* the copier says where they go */
	unsigned int count;
	size_t bytes;
	/* Private. */
	uint8_t *buffer;
	size_t capacity;
};

struct copier_client {
	struct kernel_memory *memory;
	unsigned int threads; /* with fewer than two, the caller's thread copies everything */
	size_t batch_size;    /* of the client's structure */
	void (*take)(const struct copy_batch *batch, void *data);
	void *data;
};

struct copier;

struct copier *copier_new(struct copier_client client);
/* The batches that were submitted are taken first. */
void copier_free(struct copier *copier);

/* The batch that is being filled. */
struct copy_batch *copier_batch(struct copier *copier);
void copier_submit(struct copier *copier);
