/* SPDX-License-Identifier: MIT */
/*
 * Reads successive captures of one boot as if they were one. They share a clock, the kernel's
 * addresses and the cgroups' ids. What each run of kmem numbered for itself is numbered anew.
 */
#pragma once

#include "capture/reader.h"

typedef struct capture_series CaptureSeries;

/* Takes @reader, its first capture. */
CaptureSeries *capture_series_new(CaptureReader *reader);
void capture_series_free(CaptureSeries *series);

/* Takes the one capture in @single. With @continues_run, one run wrote it and the one before. */
void capture_series_append(CaptureSeries *series, CaptureSeries *single, bool continues_run);

/* These are as for a single reader. The definitions come first. */
bool capture_series_definitions(CaptureSeries *series, struct sink *sink, GError **error);
bool capture_series_events(CaptureSeries *series, struct sink *sink, GError **error);
uint64_t capture_series_size(const CaptureSeries *series);
double capture_series_progress(const CaptureSeries *series);
