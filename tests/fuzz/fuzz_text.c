/* SPDX-License-Identifier: MIT */
/* Takes each input as what a user types, as the kernel's log, and as a table of mounts. */
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "host/files.h"
#include "host/memory/oom_log.h"
#include "host/mounts.h"
#include "recording.h"
#include "report.h"

static void fuzz_log(char **lines)
{
	struct oom_log *log;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) < 0)
		g_error("cannot make a pair of sockets");
	for (; *lines && write(ends[1], *lines, strlen(*lines)) >= 0; lines++)
		;
	close(ends[1]);
	log = oom_log_new(ends[0]);
	for (uint64_t pid = 0; pid < 3; pid++)
		g_free(oom_log_take(log, pid));
	oom_log_free(log);
}

static void fuzz_mounts(char **lines)
{
	GHashTable *mounts = mounts_new(lines);
	const char *point = NULL;
	g_autofree char *path = mounts_full_path(mounts, 1, "/a/b", &point);

	g_assert(!path == !point);
	g_strfreev(mounts_layers(mounts, 1));
	g_hash_table_unref(mounts);
}

/* The first line is given to --filter, and the second to --time. */
static void fuzz_options(char **lines)
{
	static GByteArray *capture;
	g_autoptr(ReportJob) job = NULL;

	if (!capture)
		capture = recording_sample_capture("web");
	job = report_open(capture->data, capture->len, 1, NULL, NULL);
	if (query_parse_filters(job->query, (char *[]){ lines[0], NULL }, NULL) &&
	    time_range_parse(&job->range, lines[1], NULL, NULL) &&
	    report_job_analyse(job, &view_rows, NULL))
		g_string_free(report_print(job, (struct view_options){ .command = "kmem" }, "table",
					   &(struct style){ 80 }),
			      TRUE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) lines = size && *text ? g_strsplit(text, "\n", -1) : NULL;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (!lines)
		return 0;
	fuzz_log(lines);
	/* The kernel writes a backslash in a mount's path as \134, so none ends a field. */
	if (!strstr(text, "\\ "))
		fuzz_mounts(lines);
	host_figure(text, "slab");
	fuzz_options(lines);
	return 0;
}
