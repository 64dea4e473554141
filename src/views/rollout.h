/* SPDX-License-Identifier: MIT */
/* Notices that a release has renamed containers between the two sides of a diff. */
#pragma once

#include "group/report.h"

/* Suggests the key workload if so, and if the rows go by a name that has changed. */
void rollout_suggest(const struct report *report);
