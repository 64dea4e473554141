/* SPDX-License-Identifier: MIT */
/*
 * The stage through which a live recording leaves its sources. It keeps the events to one span of
 * time, as CPUs start and stop a moment apart, and has new containers named.
 */
#pragma once

#include "model/sink.h"

struct span_filter;

/* Names go to @notes, from another thread. */
struct span_filter *span_filter_new(struct sink *next, struct sink *notes, const char *rootfs);
void span_filter_free(struct span_filter *filter);

struct sink *span_filter_sink(struct span_filter *filter);

void span_filter_start(struct span_filter *filter, uint64_t time);
void span_filter_stop(struct span_filter *filter, uint64_t time);

/* Waits for a last attempt at the missing names. */
void span_filter_finish_names(struct span_filter *filter);
