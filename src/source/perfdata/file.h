/* SPDX-License-Identifier: MIT */
/* Walks through a perf.data, as a file or from pipe mode, compressed or not. */
#pragma once

#include "source/perfdata/metadata.h"

/* perf's own record types, beyond the kernel's. */
enum {
	RECORD_ATTRIBUTE = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

struct perf_file_client {
	struct perf_metadata *metadata; /* filled in as the file reveals it */
	/*
	 * These get runs of whole samples, and each other record but metadata. False ends the walk.
	 * A run lies in @bytes, and lasts for as long as a reference to that.
	 */
	bool (*samples)(void *data, GBytes *bytes, struct cursor run, GError **error);
	bool (*record)(void *data, const struct record *record, GError **error);
	void *data;
	uint64_t unread; /* the result: bytes at the end of the data that make no whole record */
};

/* Whether a file that starts with @size bytes of @head comes from perf. */
bool perf_file_recognize(const void *head, size_t size);

/* @fd must be seekable. */
bool perf_file_walk(int fd, struct perf_file_client *client, GError **error);
