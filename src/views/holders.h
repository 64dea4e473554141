/* SPDX-License-Identifier: MIT */
/* The overview of a snapshot: who holds the kernel's memory, in one screen of 80 by 24. */
#pragma once

#include "views/report.h"

void holders_draw(struct report *report);
