/* SPDX-License-Identifier: MIT */
/*
 * A thread that unwinds the copies of applications' stacks, and gives BPF the rules that it needed
 * for them. No event waits for it: it sends the frames of each copy after the events that have its
 * ticket, and source/user/tickets.h puts the two together.
 */
#pragma once

#include "source/request.h"
#include "source/user/stack_copies.h"

struct unwinder;

/* Fails if this build or this process cannot have user stacks. */
bool unwinder_check(GError **error);

/* Takes @copies, and starts the thread. It sends its notes to @sink, which must never wait. */
struct unwinder *unwinder_new(struct stack_copies *copies, const struct source_request *request,
			      struct sink *sink, GError **error);
void unwinder_free(struct unwinder *unwinder);

/* The kernel's pages that its perf rings take. */
uint64_t unwinder_perf_bytes(const struct unwinder *unwinder);

/* Waits, for some seconds at most, until the copies that have been made are unwound. */
void unwinder_finish(struct unwinder *unwinder);
