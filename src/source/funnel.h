/* SPDX-License-Identifier: MIT */
/*
 * Carries the output of many threads to one. It holds a bounded amount: past that the producers
 * wait, their rings fill, and the kernel counts the loss.
 */
#pragma once

#include "model/sink.h"

/* A producer's last watermark. */
#define FUNNEL_DONE UINT64_MAX

struct funnel;

struct funnel *funnel_new(void);
void funnel_free(struct funnel *funnel);

/* A sink for one more thread, whose watermarks hold back the funnel's. The funnel owns it. */
struct sink *funnel_add_producer(struct funnel *funnel);

/* A sink for notes alone, which any thread may use and which never waits. */
struct sink *funnel_notes(struct funnel *funnel);

/*
 * Gives @sink what has arrived, after waiting up to @wait nanoseconds for something. Returns false
 * once every producer is done.
 */
bool funnel_pour(struct funnel *funnel, struct sink *sink, uint64_t wait);
