/* SPDX-License-Identifier: MIT */
/*
 * The stage through which a live recording leaves its sources. It keeps the events to one span of
 * time, as CPUs start and stop a moment apart, and has new containers named.
 */
#pragma once

#include "model/sink.h"

struct gate;

/* Names go to @notes, from another thread. */
struct gate *gate_new(struct sink *next, struct sink *notes);
void gate_free(struct gate *gate);

struct sink *gate_sink(struct gate *gate);

void gate_open(struct gate *gate, uint64_t time);
void gate_close(struct gate *gate, uint64_t time);

/* Waits for a last attempt at the missing names. */
void gate_finish_names(struct gate *gate);
