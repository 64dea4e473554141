/* SPDX-License-Identifier: MIT */
/* The perf source: samples the decoders' tracepoints on a range of CPUs. */
#pragma once

#include "source/drainer.h"
#include "source/perf/samples.h"
#include "source/request.h"

/* What @request and @rules point to must outlive the reader. */
struct ring_reader *perf_events_reader(const struct source_request *request,
				       const struct sample_rules *rules, struct cpu_range cpus,
				       struct sink *sink, GError **error);
