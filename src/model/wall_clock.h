/* SPDX-License-Identifier: MIT */
/* A recording's times, as the clock on its host's wall showed them. */
#pragma once

#include "model/catalog.h"

/* NULL if the capture has no date. It is in UTC if the capture has no zone. The caller frees it. */
GDateTime *wall_clock_at(const struct catalog *catalog, uint64_t time);
