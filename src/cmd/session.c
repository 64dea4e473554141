/* SPDX-License-Identifier: MIT */
#include "cmd/session.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "host/files.h"
#include "model/units.h"

#define STEP (20 * MILLISECOND)
#define LARGEST_RING (1U << 30)
#define GRACE_STEPS 100
#define PATIENCE_SECONDS 20

void tracing_options_add(Options *options, struct tracing_options *o, bool selection)
{
	if (selection)
		options_add(options,
			    (GOptionEntry[]){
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
	options_add(options, (GOptionEntry[]){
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

static sigset_t handled_signals(void)
{
	static const int numbers[] = { SIGINT,	SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
				       SIGUSR2, SIGALRM, SIGCHLD, SIGWINCH };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction inherited;

		/* nohup means it. A shell also ignores SIGINT for a background job, and does not.
		 */
		sigaction(numbers[i], NULL, &inherited);
		if (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
			sigaddset(&set, numbers[i]);
	}
	return set;
}

static void hold_signals(int how)
{
	sigset_t set = handled_signals();

	sigprocmask(how, &set, NULL);
}

static bool find_command(char **command, GError **error)
{
	g_autofree char *program = *command ? g_find_program_in_path(*command) : NULL;

	return !*command || program ||
	       fail(error, "cannot run '%s': there is no such program\nCheck its name, and PATH.",
		    *command);
}

Session *session_new(const struct tracing_options *tracing, struct live_options live,
		     char **command, GError **error)
{
	g_autoptr(Session) session = g_new0(Session, 1);
	sigset_t set = handled_signals();
	unsigned int source = SOURCE_AUTO;

	session->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (!parse_choice("--source", tracing->source, "auto|bpf|perf", &source, error) ||
	    !parse_ring(tracing->ring, &live.ring_bytes, error) ||
	    !parse_period("-d", tracing->duration, SECOND, &session->duration, error) ||
	    !find_command(command, error))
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

bool session_attach(Session *session, GError **error)
{
	/* Threads inherit this, so that the signals all arrive at the descriptor. */
	hold_signals(SIG_BLOCK);
	session->live = live_open(&session->options, error);
	if (session->live && live_fallback_reason(session->live))
		say("using perf, not BPF: %s", live_fallback_reason(session->live));
	return session->live;
}

static void prepare_child(void *to_stderr)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* The main thread reads the signals, and cannot while it is stuck writing to a pipe or a disk. */
static void *watch_for_stall(void *dismissal)
{
	unsigned int ignored = 0;
	sigset_t pending;

	while (!g_async_queue_timeout_pop(dismissal, G_TIME_SPAN_SECOND)) {
		sigpending(&pending);
		ignored = sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ?
				  ignored + 1 :
				  0;
		if (ignored == PATIENCE_SECONDS) {
			say("the output has stalled, so kmem ends without finishing it\nWhat was written is readable.");
			_exit(EXIT_FAILED);
		}
	}
	return NULL;
}

bool session_start(Session *session, struct sink *sink, char **command, bool command_to_stderr,
		   GError **error)
{
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
	g_autoptr(GError) failure = NULL;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	live_start(session->live, sink);
	session->start = host_now();
	session->dismissal = g_async_queue_new();
	session->watchdog = g_thread_new("kmem-watchdog", watch_for_stall, session->dismissal);
	if (!*command ||
	    g_spawn_async(NULL, command, NULL, flags, prepare_child,
			  GINT_TO_POINTER(command_to_stderr), &session->child, &failure))
		return true;
	live_stop(session->live);
	return fail(error, "cannot run '%s': %s", *command, failure->message);
}

static bool reap(Session *session)
{
	int status;

	if (!session->child || waitpid(session->child, &status, WNOHANG) != session->child)
		return false;
	session->child = 0;
	session->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return true;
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
			session->ended_by = "a signal";
	}
	if (fds[1].revents & (POLLHUP | POLLERR))
		session->ended_by = "the terminal";
	if (!session->ended_by && reap(session))
		session->ended_by = "the command";
	if (!session->ended_by && session->duration &&
	    host_now() - session->start >= session->duration)
		session->ended_by = "-d";
	if (!session->ended_by)
		live_pump(session->live);
	return !session->ended_by;
}

void session_free(Session *session)
{
	if (!session)
		return;
	if (session->watchdog) {
		g_async_queue_push(session->dismissal, session);
		g_thread_join(session->watchdog);
		g_async_queue_unref(session->dismissal);
	}
	if (session->child)
		kill(session->child, SIGTERM);
	live_free(session->live);
	for (int step = 0; session->child && !reap(session) && step < GRACE_STEPS; step++)
		g_usleep(STEP / 1000);
	decoders_free(session->decoders);
	close(session->signal_fd);
	g_free(session);
}

Outfile *session_open_output(const char *path, bool capture, GError **error)
{
	Outfile *outfile;

	/* Opening a FIFO waits for its reader, and Ctrl-C must be able to end that. */
	hold_signals(SIG_UNBLOCK);
	outfile = capture ? outfile_open_capture(path, error) : outfile_open(path, 0644, error);
	hold_signals(SIG_BLOCK);
	return outfile;
}
