/* SPDX-License-Identifier: MIT */
/*
 * One perf ring for each CPU of a range, shared by that CPU's events. It follows CPUs that come and
 * go, and keeps count of what did not fit.
 */
#pragma once

#include "host/cpus.h"
#include "source/perf/records.h"

struct ring_event {
	struct perf_event_attr attr; /* the type, the config and the flags that are its own */
	const char *name;
	const char *filter;	    /* or NULL */
	const struct cpu_set *cpus; /* NULL is all */
};

struct rings_request {
	const GArray *events; /* of struct ring_event; copied */
	uint64_t sample_type;
	unsigned int first_cpu;
	unsigned int n_cpus;
	size_t bytes;	 /* a power of two */
	bool may_shrink; /* if that much cannot be locked */
	enum loss_cause cause;
	struct sink *sink; /* for notes of loss */
	void (*record)(void *data, unsigned int cpu, const struct record *record);
	/* @cpu has come online, and went unrecorded from about @start until @stop. */
	void (*gap)(void *data, unsigned int cpu, uint64_t start, uint64_t stop);
	void *data;
};

struct rings;

/* The events are off at first. */
struct rings *rings_open(const struct rings_request *request, GError **error);
void rings_free(struct rings *rings);

/* Whether this process may open a host-wide event with @sample_type. If not, errno says why. */
bool rings_probe(uint64_t sample_type);

int rings_fd(const struct rings *rings);
/* Of the rings that are mapped now. */
uint64_t rings_bytes(const struct rings *rings);
void rings_enable(struct rings *rings, bool on);

/* Hands over every record that is there. No record older than the result can come later. */
uint64_t rings_drain(struct rings *rings);

/* Sends a note for each ring whose loss has grown. True if there was one. */
bool rings_report_loss(struct rings *rings);
