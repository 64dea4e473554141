/* SPDX-License-Identifier: MIT */
/* Finds a container's name, pod and image in the files that its engine keeps. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct container_names {
	char *name;  /* "namespace/pod/name" in Kubernetes */
	char *pod;   /* "namespace/pod", or NULL */
	char *image; /* or NULL */
};

/*
 * Looks for the container with the full id @id under @root ("/" on a real host). Returns false if
 * no engine knows it yet. The caller releases @names with container_names_clear().
 */
bool container_names_find(const char *root, const char *id, struct container_names *names);
void container_names_clear(struct container_names *names);
