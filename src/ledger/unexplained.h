/* SPDX-License-Identifier: MIT */
/* Makes the holders of each payer add up to its holdings, which are the kernel's own figures. */
#pragma once

#include "model/row.h"

/*
 * Adds a holder's row to @rows for what each payer's holders leave. Where they have more than there
 * is, because the kernel went on during the walk, each gives up its share.
 */
void unexplained_add(GArray *rows);
