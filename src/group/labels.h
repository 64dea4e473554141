/* SPDX-License-Identifier: MIT */
/*
 * The labels that say whose memory it is, in Prometheus and pprof. In a pod, "namespace", "pod" and
 * "container" are as Kubernetes spells them, so that they join with those of other exporters.
 * Elsewhere there is no namespace, and the other two are the keys of the same names.
 */
#pragma once

#include "query/keys.h"

/* Adds the keys for namespace, pod, container and image to @list, and returns it. */
GPtrArray *labels_append(GPtrArray *list);
