/* SPDX-License-Identifier: MIT */
#include "session/session.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/say.h"
#include "cli/signals.h"
#include "host/descriptors.h"
#include "host/files.h"
#include "session/child.h"
#include "session/live_filters.h"

#define STEP (20 * MILLISECOND)

Session *session_new(const struct tracing_options *tracing, struct tracer_options settings,
		     char **command, GError **error)
{
	g_autoptr(Session) session = g_new0(Session, 1);

	session->signal_fd = signals_open();
	session->step = STEP;
	session->options = settings;
	session->options.wants_end = signals_end_is_pending;
	if (!tracing_options_parse(tracing, &session->options, &session->duration, error) ||
	    !child_find(command, error))
		return NULL;
	session->options.decoders = session->decoders =
		tracing_options_load_decoders(tracing, error);
	if (!session->decoders ||
	    !live_filters_prepare(&session->options, &session->prefilter, error))
		return NULL;
	return g_steal_pointer(&session);
}

static void count_duration_from(Session *session, uint64_t start)
{
	watchdog_set_deadline(session->watchdog, session->duration ? start + session->duration : 0);
}

bool session_attach(Session *session, GError **error)
{
	signals_block();
	session->descriptors = descriptors_raise_limit();
	session->tracer = tracer_open(&session->options, error);
	if (!session->tracer)
		return false;
	/* The output can stall before the recording starts, as a FIFO without a reader does. */
	session->watchdog = watchdog_new();
	count_duration_from(session, host_now());
	if (tracer_fallback_reason(session->tracer))
		say("using perf, not BPF: %s", tracer_fallback_reason(session->tracer));
	return true;
}

bool session_start(Session *session, struct sink *sink, char **command, bool command_to_stderr,
		   GError **error)
{
	const struct child_setup setup = { command_to_stderr, session->descriptors };

	signal(SIGPIPE, SIG_IGN);
	/* tracer_start() waits for the kernel's symbols, which must not count as a stall. */
	watchdog_set_deadline(session->watchdog, 0);
	tracer_start(session->tracer, sink);
	session->start = host_now();
	count_duration_from(session, session->start);
	if (!*command)
		return true;
	session->child = child_start(command, setup, error);
	watchdog_set_child(session->watchdog, session->child);
	if (!session->child)
		tracer_stop(session->tracer);
	return session->child;
}

void session_end(Session *session, const char *cause)
{
	if (!session->ended_by)
		session->ended_by = cause;
	watchdog_set_deadline(session->watchdog, host_now());
}

bool session_step(Session *session, int fd)
{
	struct pollfd fds[] = { { .fd = session->signal_fd, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	uint64_t elapsed = host_now() - session->start;
	uint64_t left = session->duration ? session->duration - MIN(session->duration, elapsed) :
					    session->step;
	struct signalfd_siginfo signal_info;

	ppoll(fds, G_N_ELEMENTS(fds),
	      &(struct timespec){ .tv_nsec = (long)MIN(left, session->step) }, NULL);
	while (read(session->signal_fd, &signal_info, sizeof(signal_info)) > 0) {
		if (signal_info.ssi_signo == SIGWINCH)
			session->resized = true;
		else if (signal_info.ssi_signo != SIGCHLD)
			session_end(session, "a signal");
	}
	if (fds[1].revents & (POLLHUP | POLLERR))
		session_end(session, "the terminal");
	if (!session->ended_by && child_has_ended(session->child, &session->status))
		session_end(session, "the command");
	if (session->duration && host_now() - session->start >= session->duration)
		session_end(session, "-d");
	if (!session->ended_by)
		tracer_pump(session->tracer);
	return !session->ended_by;
}

void session_free(Session *session)
{
	if (!session)
		return;
	child_terminate(session->child);
	watchdog_free(session->watchdog);
	child_reap(session->child);
	tracer_free(session->tracer);
	decoders_free(session->decoders);
	close(session->signal_fd);
	g_free(session);
}

Outfile *session_open_output(const char *path, bool capture, GError **error)
{
	Outfile *outfile;

	/* Opening a FIFO waits for its reader, and Ctrl-C must be able to end that. */
	signals_unblock();
	outfile = capture ? outfile_open_capture(path, error) : outfile_open(path, 0644, error);
	signals_block();
	return outfile;
}
