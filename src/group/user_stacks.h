/* SPDX-License-Identifier: MIT */
/* Says how much of a report the application's frames cover. */
#pragma once

#include "group/report.h"

/* Adds that share to the summary, and warns if the query asks for frames that are not there. */
void user_stacks_summarize(const struct report *report);
