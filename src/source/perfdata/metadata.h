/* SPDX-License-Identifier: MIT */
/* What a perf.data says about itself: its events, their formats, and the machine it came from. */
#pragma once

#include "source/perf/records.h"
#include "source/perfdata/cmdline.h"

#define MAX_VDSOS 16
#define BUILD_ID_SIZE 20

/* The numbers of perf's header features. */
enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_DIR_FORMAT = 24,
};

struct perf_attribute {
	struct record_format format;
	uint64_t config;
	size_t n_ids; /* one for each CPU and task that it was opened on */
	bool tracepoint;
	bool dummy;			 /* it has no samples */
	bool sampled;			 /* it has some of the hits only */
	bool overwritten;		 /* its ring kept the newest samples only */
	bool copies_stacks;		 /* of the applications, as --call-graph dwarf does */
	bool user_only;			 /* it has no hits in the kernel */
	struct perf_attribute *original; /* an earlier event of the same tracepoint, or NULL */
	bool has_samples;		 /* known only if the file is not uniform */
};

struct perf_module {
	uint64_t address; /* or 0 */
	char build_id[2 * BUILD_ID_SIZE + 1];
};

struct perf_metadata {
	GPtrArray *attributes;
	GHashTable *by_id;
	GHashTable *by_tracepoint; /* the first event of each */
	bool uniform;		   /* every sample is to be decoded, with this layout: */
	const struct perf_attribute *first_tracepoint;
	GHashTable *formats; /* by "system:event" */
	uint64_t page_size;
	uint64_t cpus;
	char *host, *kernel, *version, *architecture;
	char *build_id; /* the kernel's, in hex, or NULL */
	char *anchor;	/* a symbol, and where it was */
	uint64_t anchor_address;
	uint64_t kernel_end;	    /* of its mapping */
	GHashTable *modules;	    /* struct perf_module, by name */
	GHashTable *user_build_ids; /* by the path of the binary */
	struct {
		uint32_t pid;
		uint64_t address;
	} vdsos[MAX_VDSOS]; /* of the first processes that perf lists, which are the oldest */
	size_t n_vdsos;
	struct perf_cmdline cmdline;
	bool pipe;
};

void metadata_init(struct perf_metadata *metadata);
void metadata_clear(struct perf_metadata *metadata);

/* Each returns false for malformed input. */
bool metadata_add_attribute(struct perf_metadata *metadata, struct cursor attribute,
			    struct cursor ids);
bool metadata_add_feature(struct perf_metadata *metadata, uint64_t feature, struct cursor data);
bool metadata_add_build_id(struct perf_metadata *metadata, const struct record *record);
bool metadata_add_mapping(struct perf_metadata *metadata, const struct record *record);

/* The event that @record belongs to. NULL if the file has declared none. */
struct perf_attribute *metadata_attribute(const struct perf_metadata *metadata,
					  const struct record *record);

/* A format_reader. */
char *metadata_read_format(const char *tracepoint, void *metadata);
