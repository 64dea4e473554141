/* SPDX-License-Identifier: MIT */
/* Bounds on what a file may claim. Each is far above any real need; docs/format.md lists them. */
#pragma once

#define LIMIT_CPUS 8192
#define LIMIT_CHUNK_BYTES (16U << 20)
#define LIMIT_BATCH_EVENTS 65536
#define LIMIT_STACK_DEPTH 1024
#define LIMIT_STRING 8192
#define LIMIT_DOMAINS 64
#define LIMIT_TYPES 2048
#define LIMIT_HIERARCHIES 16
#define LIMIT_RECORDED_FILTERS 64
/* Decoded events that wait for a watermark. Past this, the oldest are released early. */
#define LIMIT_PENDING_BYTES (448U << 20)
/* How much larger than its file a capture's definitions may be, and what any file is granted. */
#define LIMIT_EXPANSION 256
#define LIMIT_FREE_BYTES (128U << 20)
/* The same for the live objects and the rows of a report on it. */
#define LIMIT_REPORT_EXPANSION 4096
#define LIMIT_REPORT_FREE_BYTES (256U << 20)
