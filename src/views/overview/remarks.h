/* SPDX-License-Identifier: MIT */
/* What the overview says of the whole host, and of what its captures lack. */
#pragma once

#include "views/overview/study.h"

/* Adds those lines above and below the tables. Comes after the advice. */
void remarks_add(const struct overview *overview);
