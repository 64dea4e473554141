/* SPDX-License-Identifier: MIT */
/* What the overview of a recording leaves unexplained, and the commands that would explain it. */
#pragma once

#include "views/overview/suspects.h"

/* Gives people hints and the next command. Programs get the table "advice". */
void advice_give(const struct report *report, const struct suspects *suspects);
