/* SPDX-License-Identifier: MIT */
/* Compares two recordings, row by row, by the words that the keys give. */
#pragma once

#include "views/view.h"

/* It needs two analyses: the old one, and then the new. */
extern const struct view view_diff;
