/* SPDX-License-Identifier: MIT */
/*
 * What traced memory is for. The page allocator serves everybody, so for its blocks the calling
 * function has to tell.
 */
#pragma once

#include "model/attribution.h"

/* KIND_UNTOLD for user memory, and for a domain that has no kind. */
enum kind kinds_find(const struct catalog *catalog, const struct attribution *attribution);

/* Whether it counts in ALL_DOMAIN: it is the kernel's, and no other domain has the same bytes. */
bool kinds_counts_in_all(const struct catalog *catalog, const struct attribution *attribution);

/* Whether it holds a network packet. A socket's cgroup pays for those while they wait in it. */
bool kinds_is_packet(const struct catalog *catalog, const struct attribution *attribution);

/* Whether it is a slab's pointers to its objects' payers, which those pay for with each object. */
bool kinds_is_payer_vector(const struct catalog *catalog, const struct attribution *attribution);
