/* SPDX-License-Identifier: MIT */
/* For people, puts a container's name beside a cgroup's path that has only its id. */
#pragma once

#include "group/report.h"

/* Comes after the tables are filled. It leaves alone those that have the key container. */
void cgroup_names_add(const struct report *report);
