/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording that never ends as a series of captures that each stand alone. If a write
 * fails, it says so, and tries a new capture after the next snapshot.
 */
#pragma once

#include "capture/excerpt.h"
#include "watch/capture_dir.h"

typedef struct flight_recorder FlightRecorder;

/* Takes @dir. It passes everything on to @next, which must feed the catalog of @source. */
FlightRecorder *flight_recorder_new(CaptureDir *dir, struct excerpt_source source,
				    struct sink *next);
/* Ends the current capture. */
void flight_recorder_free(FlightRecorder *recorder);

struct sink *flight_recorder_sink(FlightRecorder *recorder);

/* How many captures could not be written, or not to their end. */
uint64_t flight_recorder_failures(const FlightRecorder *recorder);
