/* SPDX-License-Identifier: MIT */
/* The largest users of vmalloc, and the largest BPF maps. */
#pragma once

#include "model/sink.h"

/* Gives @sink the notes of the snapshot with that number. It takes root to read either. */
void details_note(uint64_t snapshot, struct sink *sink);
