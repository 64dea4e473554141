/* SPDX-License-Identifier: MIT */
/*
 * The stage through which a live recording leaves its sources. It keeps the events to one span of
 * time, as CPUs start and stop a moment apart, and has new containers named.
 */
#pragma once

#include "model/sink.h"

struct span_filter {
	struct sink sink;
	uint64_t start, stop;	 /* the caller sets each as soon as it is known */
	struct namer *namer;	 /* the caller may free it early, to wait for the last names */
	struct catalog *catalog; /* of cgroups alone */
	uint64_t last_forgotten;
};

/* Names go to @notes, from another thread. */
struct span_filter *span_filter_new(struct sink *next, struct sink *notes, const char *rootfs);
