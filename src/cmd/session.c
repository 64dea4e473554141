/* SPDX-License-Identifier: MIT */
#include "cmd/session.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/child.h"
#include "cmd/cmd.h"
#include "cmd/signals.h"
#include "host/descriptors.h"
#include "host/files.h"
#include "model/units.h"

#define STEP (20 * MILLISECOND)
#define LARGEST_RING (1U << 30)

void tracing_options_add(Options *options, struct tracing_options *o, bool selection)
{
	if (selection)
		options_add(options,
			    (struct option_entry[]){
				    OPTION_FLAG("stacks", 'g', &o->stacks,
						"record each allocation's kernel stack"),
				    OPTION_LIST("cgroup", 'G', &o->cgroups, "CGROUP",
						"only allocations in this cgroup or container"),
				    OPTION_TEXT("cpu", 'C', &o->cpus, "CPUS",
						"only allocations on these CPUs, such as 0-3,8"),
				    OPTION_LIST("event", 'e', &o->decoders.names, "DECODER",
						"add a decoder, or count the tracepoint SYS:EVENT"),
				    OPTION_FLAG("no-slab", 0, &o->decoders.no_slab,
						"leave out the slab"),
				    OPTION_LIST("plugin", 0, &o->decoders.files, "FILE",
						"add this plugin's decoder"),
				    OPTION_FLAG("page", 0, &o->page, "as in perf: -e page"),
				    OPTION_FLAG("slab", 0, &o->ignored, NULL),
				    { NULL },
			    });
	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("duration", 'd', &o->duration, "SECONDS",
						 "end after this long"),
				     OPTION_TEXT("source", 0, &o->source, "auto|bpf|perf",
						 "how to trace (BPF if possible)"),
				     OPTION_TEXT("ring-size", 'm', &o->ring, "SIZE",
						 "the ring of each CPU, such as 64M"),
				     OPTION_FLAG("all-cpus", 'a', &o->ignored, NULL),
				     OPTION_FLAG("all-cgroups", 0, &o->ignored, NULL),
				     OPTION_FLAG("namespaces", 0, &o->ignored, NULL),
				     { NULL },
			     });
}

static bool parse_ring(const char *text, uint64_t *bytes, GError **error)
{
	if (!parse_size("-m", text, bytes, error))
		return false;
	/* As in perf, a small bare number counts pages. */
	if (text && *bytes < (uint64_t)getpagesize() && !text[strspn(text, "0123456789")])
		*bytes *= getpagesize();
	return *bytes <= LARGEST_RING ||
	       fail_usage(error, "-m: a ring of %s is too large\nThe limit is 1G for each CPU.",
			  text);
}

static Decoders *load_decoders(const struct tracing_options *tracing, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	struct decoder_choice choice = tracing->decoders;
	g_auto(GStrv) names = NULL;

	if (tracing->page) {
		for (char **name = choice.names; name && *name; name++)
			g_strv_builder_add(builder, *name);
		g_strv_builder_add(builder, "page");
		choice.names = names = g_strv_builder_end(builder);
	}
	return decoders_load(&choice, false, error);
}

Session *session_new(const struct tracing_options *tracing, struct live_options live,
		     char **command, GError **error)
{
	g_autoptr(Session) session = g_new0(Session, 1);
	unsigned int source = SOURCE_AUTO;

	session->signal_fd = signals_open();
	if (!parse_choice("--source", tracing->source, "auto|bpf|perf", &source, error) ||
	    !parse_ring(tracing->ring, &live.ring_bytes, error) ||
	    !parse_period("-d", tracing->duration, SECOND, &session->duration, error) ||
	    !child_find(command, error))
		return NULL;
	live.decoders = session->decoders = load_decoders(tracing, error);
	if (!live.decoders)
		return NULL;
	live.source = source;
	live.stacks = tracing->stacks;
	live.cgroups = tracing->cgroups;
	live.cpus = tracing->cpus;
	session->options = live;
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
	session->live = live_open(&session->options, error);
	if (!session->live)
		return false;
	/* The output can stall before the recording starts, as a FIFO without a reader does. */
	session->watchdog = watchdog_new();
	count_duration_from(session, host_now());
	if (live_fallback_reason(session->live))
		say("using perf, not BPF: %s", live_fallback_reason(session->live));
	return true;
}

bool session_start(Session *session, struct sink *sink, char **command, bool command_to_stderr,
		   GError **error)
{
	const struct child_setup setup = { command_to_stderr, session->descriptors };

	signal(SIGPIPE, SIG_IGN);
	/* live_start() waits for the kernel's symbols, which must not count as a stall. */
	watchdog_set_deadline(session->watchdog, 0);
	live_start(session->live, sink);
	session->start = host_now();
	count_duration_from(session, session->start);
	if (!*command)
		return true;
	session->child = child_start(command, setup, error);
	watchdog_set_child(session->watchdog, session->child);
	if (!session->child)
		live_stop(session->live);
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
	uint64_t left =
		session->duration ? session->duration - MIN(session->duration, elapsed) : STEP;
	struct signalfd_siginfo signal_info;

	ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ .tv_nsec = (long)MIN(left, STEP) }, NULL);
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
		live_pump(session->live);
	return !session->ended_by;
}

void session_free(Session *session)
{
	if (!session)
		return;
	child_terminate(session->child);
	watchdog_free(session->watchdog);
	child_reap(session->child);
	live_free(session->live);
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
