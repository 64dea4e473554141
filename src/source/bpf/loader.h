/* SPDX-License-Identifier: MIT */
/* Loads and attaches one of the built-in BPF objects. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "source/bpf/shared.h"

struct bpf_image {
	const char *bytes;
	size_t size;
	struct bpf_config config;      /* the loader adds what BTF says */
	const char *legacy_controller; /* the name of config.legacy_controller, or NULL */
	/* Sets up the maps of the opened object. */
	void (*size_maps)(struct bpf_object *object, void *data);
	/* Optional: fills them, before any program runs. Returns a negative errno. */
	int (*fill_maps)(struct bpf_object *object, void *data);
	void *data;
};

struct loaded_bpf {
	struct bpf_object *object;
	GPtrArray *links;
	/* Why the programs called hook_* are not attached, or NULL if they are. */
	char *hooks_refused;
};

struct loaded_bpf *loader_load(struct bpf_image *image, GError **error);
void loader_free(struct loaded_bpf *loaded);

struct bpf_map *loader_map(struct bpf_object *object, const char *name);

/* How often the kernel skipped a program, other than a stand-in, because it was already running. */
uint64_t loader_misses(const struct loaded_bpf *loaded);
