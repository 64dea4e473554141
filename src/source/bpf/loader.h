/* SPDX-License-Identifier: MIT */
/* Loads and attaches one of the built-in BPF objects, and counts what its programs miss. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "source/bpf/shared.h"
#include "source/bpf/source.h"

/* One place in the kernel, and the copies of the program for it. */
struct attach_point {
	struct bpf_program *copies[N_COPIES];
	const char *function;	/* for a hook; NULL for a tracepoint */
	bool often_interrupted; /* so that it needs a stand-in on every host */
	bool optional;		/* a kernel may lack the function */
	bool unwanted;
};

#define COPIES_OF(skeleton, name)                                                                  \
	{                                                                                          \
		(skeleton)->progs.name##_0, (skeleton)->progs.name##_1, (skeleton)->progs.name##_2 \
	}

/* The parts of an opened skeleton that the loader works on. */
struct bpf_parts {
	struct bpf_object_skeleton *skeleton;
	struct bpf_config *config;
	struct bpf_program *self_test;
	struct bpf_map *task_marks;
	const __s64 *rescued;
	struct attach_point points[N_EVENT_SLOTS + 1]; /* ends with an empty one */
};

#define BPF_PARTS(opened, ...)                          \
	((struct bpf_parts){ (opened)->skeleton,        \
			     &(opened)->rodata->config, \
			     (opened)->progs.self_test, \
			     (opened)->maps.task_marks, \
			     &(opened)->bss->rescued,   \
			     { __VA_ARGS__ } })

struct bpf_client {
	struct bpf_config config;      /* the loader adds what it learns of the kernel */
	const char *legacy_controller; /* the name of config.legacy_controller, or NULL */
	/* Opens the skeleton, which the client owns, and sizes its maps. It may be called again. */
	bool (*open)(const struct bpf_object_open_opts *options, struct bpf_parts *parts,
		     void *data);
	void *data;
};

/* Keeps libbpf's own messages off the terminal, unless KMEM_BPF_DEBUG is set. */
void loader_quiet_libbpf(void);

/*
 * Fills in @source, whose loader must be freed even if this fails. The programs are attached when
 * it returns, and must be idle until the client starts them.
 */
bool loader_open(struct bpf_source *source, const struct bpf_client *client, GError **error);
/* Detaches the programs. Comes before the skeleton is destroyed. */
void loader_free(struct loader *loader);

/* Takes the programs out of the kernel's paths, and puts them back. */
void loader_detach(struct loader *loader);
bool loader_reattach(struct loader *loader, GError **error);

/* Counts missed events from now on. */
void loader_reset_misses(struct loader *loader);

/* The events that no copy of a program has seen. If that has grown, it takes some milliseconds. */
uint64_t loader_misses(struct bpf_source *source);
