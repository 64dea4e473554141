/* SPDX-License-Identifier: MIT */
/* What a reader of the overview must not miss, and what its figures leave unexplained. */
#pragma once

#include "views/overview/verdict.h"

/*
 * People get findings above the table, and hints below it. Programs get both in the table "advice".
 * Returns the command that looks into an OOM kill which kernel memory may have caused, or NULL.
 */
const char *advice_give(const struct overview *overview, const struct verdict verdicts[VERDICTS]);
