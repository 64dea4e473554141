/* SPDX-License-Identifier: MIT */
/* The life of a live run of record, top, stat or watch: it attaches, starts, steps, and ends. */
#pragma once

#include <sys/resource.h>

#include "cli/outfile.h"
#include "session/tracing_options.h"
#include "session/watchdog.h"
#include "source/live/tracer.h"

typedef struct session {
	Decoders *decoders;
	struct tracer_options options;
	struct prefilter prefilter;
	Tracer *tracer;
	int signal_fd;
	struct rlimit descriptors; /* the limits that kmem started with */
	uint64_t duration;	   /* 0 is no limit */
	uint64_t step;		   /* the longest that session_step() waits; under a second */
	uint64_t start;
	GPid child;	      /* 0 if there is none */
	int status;	      /* the child's, if it ended by itself */
	const char *ended_by; /* NULL while it runs */
	bool resized;
	Watchdog *watchdog;
} Session;

/*
 * Checks the options, and loads the decoders. @settings holds what the subcommand itself decides.
 */
Session *session_new(const struct tracing_options *tracing, struct tracer_options settings,
		     char **command, GError **error);
/* Sends SIGTERM to a command that still runs, and warns if that does not end it. */
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Attaches to the kernel, and says so if that falls back to perf. */
bool session_attach(Session *session, GError **error);

/* Opens the output, after session_attach(). A signal can interrupt the wait for a FIFO. */
Outfile *session_open_output(const char *path, bool capture, GError **error);

/* Starts the recording, and then the command. Unless this fails, tracer_stop() must follow. */
bool session_start(Session *session, struct sink *sink, char **command, bool command_to_stderr,
		   GError **error);

/* Makes the next session_step() return false. The first @cause stays in ended_by. */
void session_end(Session *session, const char *cause);

/*
 * Waits a moment, or until there is input on @fd unless that is -1, and then feeds the sink.
 * Returns false once the session has ended.
 */
bool session_step(Session *session, int fd);
