/* SPDX-License-Identifier: MIT */
#include "host/identity.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/units.h"
#include "config.h"
#include "host/files.h"

/* Two readings of one clock that are this close have had no preemption between them. */
#define READING_TIME MILLISECOND

struct note identity_clock(uint64_t time)
{
	uint64_t before, wall;
	time_t seconds;
	struct tm local = { .tm_zone = "" };

	do {
		before = host_now();
		wall = g_get_real_time() * 1000;
	} while (host_now() - before > READING_TIME);
	seconds = (time_t)(wall / SECOND);
	tzset();
	localtime_r(&seconds, &local);
	return *NOTE(NOTE_CLOCK, clock, time, wall - (before - time), 0, local.tm_gmtoff,
		     g_intern_string(local.tm_zone));
}

void identity_note(uint64_t start, uint64_t flags, const char *source, struct sink *sink)
{
	const struct note clock = identity_clock(start);
	uint64_t wall = clock.clock.wall;
	g_autofree char *boot = host_read("/proc/sys/kernel/random/boot_id");
	struct utsname names;

	uname(&names);
	sink_note(sink, NOTE(NOTE_RECORDING, recording, start, wall / SECOND, getpagesize(),
			     sysconf(_SC_NPROCESSORS_ONLN), flags | RECORDING_ZONE, names.nodename,
			     names.release, source, wall % SECOND, clock.clock.utc_offset));
	sink_note(sink, &clock);
	sink_fact(sink, "recorder", "kmem " KMEM_VERSION);
	sink_fact(sink, "architecture", "%s", names.machine);
	if (boot)
		sink_fact(sink, FACT_BOOT, "%s", g_strstrip(boot));
}
