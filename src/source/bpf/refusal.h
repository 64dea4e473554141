/* SPDX-License-Identifier: MIT */
/* Says whose fault it is that a BPF program was refused: kmem's, a policy's, or the kernel's. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets @error and returns false. @reason is an errno, and @log the verifier's, or "". */
bool refusal_explain(GError **error, int reason, bool hooks, const char *log);
