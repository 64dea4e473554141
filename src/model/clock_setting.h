/* SPDX-License-Identifier: MIT */
/* One setting of the host's clocks, which is a NOTE_CLOCK. */
#pragma once

#include "model/note.h"

/* What the clocks show at @time, if they keep to @setting. */
struct note clock_setting_advance(const struct note *setting, uint64_t time);

/* Whether the clocks, left to themselves, do not get from @setting to @later. */
bool clock_setting_was_set(const struct note *setting, const struct note *later);

/* The setting that a NOTE_RECORDING has in it. Its wall is 0 if there is none. */
struct note clock_setting_of_recording(const struct note *recording);
