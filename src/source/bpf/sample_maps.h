/* SPDX-License-Identifier: MIT */
/* The recorder's side of the table of live samples, which the programs go on changing. */
#pragma once

#include "source/culler.h"

struct sample_maps {
	struct sample_table table;
	int fd;
	/* These two are shared with the programs. */
	__u64 *filter;
	__u64 *count;
};

/* @fd is the table's map. */
struct sample_maps sample_maps_of(int fd, __u64 *filter, __u64 *count);

/* Culls the table if it is due. @sink gets the notes. */
void sample_maps_cull(struct sample_maps *maps, struct sink *sink);

/* The programs must be idle. */
void sample_maps_clear(struct sample_maps *maps);
