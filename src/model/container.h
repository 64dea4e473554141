/* SPDX-License-Identifier: MIT */
/* What a cgroup's path alone says about the container, VM or unit that it belongs to. */
#pragma once

#include <glib.h>

enum container_kind {
	CONTAINER_ROOT,	 /* "/" */
	CONTAINER_UNIT,	 /* a systemd service, scope or slice */
	CONTAINER_PLAIN, /* any other cgroup */
	CONTAINER_GUEST, /* a container or a VM */
};

struct container_path {
	enum container_kind kind;
	char *id;      /* the engine's id in full, or NULL if the path has none */
	char *pod_uid; /* with dashes, or NULL outside Kubernetes */
	char *name;    /* short id, machine or unit name, else the path itself; never NULL */
	/* The container around this one, or NULL. Its tenant chose the rest of the path. */
	struct container_path *outer;
};

/* The container that no other one surrounds. It may be @container itself. */
const struct container_path *container_path_outermost(const struct container_path *container);

/* Fills @result, which the caller releases with container_path_clear(). */
void container_path_parse(const char *path, struct container_path *result);
void container_path_clear(struct container_path *result);
