/* SPDX-License-Identifier: MIT */
/* Tells whether the running kernel, or a table of symbols, is the kernel of a perf.data. */
#pragma once

#include "decode/binding.h"
#include "model/symbols.h"
#include "source/perfdata/metadata.h"

#define N_LANDMARKS 2
#define LANDMARK_ADDRESSES 8

/*
 * Addresses whose function is known without symbols: a sample of kmem:kfree has the address at
 * which the tracepoint fired, and that is in kfree().
 */
struct landmarks {
	unsigned int samples_seen;
	struct landmark {
		const struct binding *binding;		/* NULL if the file lacks the tracepoint */
		uint64_t addresses[LANDMARK_ADDRESSES]; /* 0 where unused */
	} all[N_LANDMARKS];
};

/* @bindings must outlive @landmarks. */
void landmarks_init(struct landmarks *landmarks, const Bindings *bindings);

/* Looks at the first samples of a file only. @run is whole samples of one @format. */
void landmarks_add(struct landmarks *landmarks, const struct record_format *format,
		   struct cursor run);

/* Whether the file is provably from the build of the kernel that is running. */
bool kernel_is_running(const struct perf_metadata *metadata);

/* Whether the running kernel has its modules where the recorded one had them. */
bool kernel_modules_are_in_place(const struct perf_metadata *metadata);

/* Fails if @symbols, which are already relocated, are from another build. */
bool kernel_check_symbols(const struct perf_metadata *metadata, const struct landmarks *landmarks,
			  const Symbols *symbols, GError **error);
