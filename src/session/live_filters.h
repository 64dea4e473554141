/* SPDX-License-Identifier: MIT */
/* Checks the --filter of record and top against this kernel, and makes a prefilter of them. */
#pragma once

#include "query/query.h"
#include "source/live/tracer.h"

/*
 * Points options->prefilter at @room, if the kernel can apply any part of options->filters. Fails
 * for a cache, a size or a function that this kernel does not have.
 */
bool live_filters_prepare(struct tracer_options *options, struct prefilter *room, GError **error);

/* Fails if @query needs what only a report on a capture has. */
bool live_filters_check_keys(const Query *query, GError **error);
