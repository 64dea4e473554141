/* SPDX-License-Identifier: MIT */
/*
 * What a cgroup's container, pod and image are called. A tenant chooses the path below its own
 * container, so what lies there is always named after the outer container first.
 */
#pragma once

#include "model/catalog.h"

/* As with systemctl, people may leave this out of a name. */
#define SERVICE_SUFFIX ".service"

/* A result lasts for as long as the catalog and @buffer stay as they are. */

/* From its engine, or else from the path, which it needs. One inside another is "outer/inner". */
const char *naming_container(const struct catalog *catalog, const struct cgroup *cgroup,
			     GString *buffer);

/* These return NULL if there is none. */
const char *naming_pod(const struct catalog *catalog, const struct cgroup *cgroup, GString *buffer);
/* That of a cgroup which is under a pod's, but in none of its containers. */
const char *naming_bare_pod(const struct catalog *catalog, const struct cgroup *cgroup);
const char *naming_image(const struct catalog *catalog, const struct cgroup *cgroup);

/*
 * What stays the same when a release replaces a container: "namespace/pod" without the suffixes
 * that Kubernetes generates, or else the image without its tag.
 */
const char *naming_workload(const struct catalog *catalog, const struct cgroup *cgroup,
			    GString *buffer);

/* The length of @image without its tag and its digest. */
size_t naming_untagged_length(const char *image);

/* Whether @text is the id of the container around @cgroup, or at least 12 of its first digits. */
bool naming_is_id(const struct cgroup *cgroup, const char *text);

/* Whether the path has a container's id whose engine has not yet told its name. */
bool naming_awaits_engine(const struct catalog *catalog, const struct cgroup *cgroup);
