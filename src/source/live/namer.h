/* SPDX-License-Identifier: MIT */
/* Looks up containers' names on a thread of its own, so that a slow disk never stalls a ring. */
#pragma once

#include "model/sink.h"

struct namer;

/* Names go to @sink, from that thread. */
struct namer *namer_new(const char *rootfs, struct sink *sink);

/* Makes a last attempt at the names that are still missing, with a deadline. */
void namer_free(struct namer *namer);

/* An engine may write its files after it made the cgroup, so a failed lookup is tried again. */
void namer_request(struct namer *namer, const char *container_id);
