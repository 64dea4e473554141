/* SPDX-License-Identifier: MIT */
#include "host/tracing.h"

#include <fcntl.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/error.h"
#include "host/access.h"

bool tracing_open(GError **error)
{
	const char *directory;
	g_autofree char *probe = NULL;

	tracefs_set_loglevel(TEP_LOG_NONE);
	directory = tracefs_tracing_dir();
	if (!directory)
		return fail(error,
			    "tracefs is not mounted, and kmem cannot mount it\n"
			    "%s Or first: mount -t tracefs nodev /sys/kernel/tracing",
			    access_remedy("CAP_SYS_ADMIN"));
	probe = g_build_filename(directory, "events", "header_page", NULL);
	if (faccessat(AT_FDCWD, probe, R_OK, AT_EACCESS) < 0)
		return fail_errno(error, access_remedy("CAP_PERFMON and CAP_DAC_READ_SEARCH"),
				  "cannot read tracefs at %s", directory);
	return true;
}

char *tracing_read_format(const char *tracepoint, void *unused)
{
	g_auto(GStrv) parts = g_strsplit(tracepoint, ":", 2);

	if (g_strv_length(parts) != 2 || strchr(tracepoint, '/'))
		return NULL;
	return tracefs_event_file_read(NULL, parts[0], parts[1], "format", NULL);
}
