/* SPDX-License-Identifier: MIT */
#include "host/identity.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/units.h"
#include "config.h"
#include "host/files.h"

void identity_note(uint64_t start, uint64_t flags, const char *source, struct sink *sink)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	uint64_t wall = g_get_real_time() * 1000 - (host_now() - start);
	g_autofree char *boot = host_read("/proc/sys/kernel/random/boot_id");
	struct utsname names;

	uname(&names);
	sink_note(sink, NOTE(NOTE_RECORDING, recording, start, wall / SECOND, getpagesize(),
			     sysconf(_SC_NPROCESSORS_ONLN), flags | RECORDING_ZONE, names.nodename,
			     names.release, source, wall % SECOND,
			     g_date_time_get_utc_offset(now) / G_TIME_SPAN_SECOND));
	sink_fact(sink, "recorder", "kmem " KMEM_VERSION);
	sink_fact(sink, "architecture", "%s", names.machine);
	if (boot)
		sink_fact(sink, FACT_BOOT, "%s", g_strstrip(boot));
}
