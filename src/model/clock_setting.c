/* SPDX-License-Identifier: MIT */
#include "model/clock_setting.h"

#include "base/units.h"

/* Two readings of the same setting differ by less than this. */
#define TOLERANCE (50 * MILLISECOND)

struct note clock_setting_advance(const struct note *setting, uint64_t time)
{
	struct note advanced = *setting;

	advanced.clock.time = time;
	advanced.clock.wall += time - setting->clock.time;
	advanced.clock.log += setting->clock.log ? time - setting->clock.time : 0;
	return advanced;
}

static bool differ(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) >= TOLERANCE;
}

bool clock_setting_was_set(const struct note *setting, const struct note *later)
{
	const struct note expected = clock_setting_advance(setting, later->clock.time);

	return differ(expected.clock.wall, later->clock.wall) ||
	       expected.clock.utc_offset != later->clock.utc_offset ||
	       (later->clock.log && differ(expected.clock.log, later->clock.log)) ||
	       (*later->clock.zone && !g_str_equal(expected.clock.zone, later->clock.zone));
}

struct note clock_setting_of_recording(const struct note *recording)
{
	uint64_t seconds = recording->recording.wall_seconds;

	return *NOTE(NOTE_CLOCK, clock, recording->recording.start,
		     seconds && seconds < UINT64_MAX / SECOND ?
			     seconds * SECOND + recording->recording.wall_nanoseconds % SECOND :
			     0,
		     0, recording->recording.utc_offset, "");
}
