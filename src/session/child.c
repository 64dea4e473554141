/* SPDX-License-Identifier: MIT */
#include "session/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/say.h"

#define GRACE_US (2 * G_TIME_SPAN_SECOND)
#define STEP_US (10 * G_TIME_SPAN_MILLISECOND)

bool child_find(char **command, GError **error)
{
	g_autofree char *program = *command ? g_find_program_in_path(*command) : NULL;

	return !*command || program ||
	       fail(error, "cannot run '%s': there is no such program\nCheck its name, and PATH.",
		    *command);
}

/* Runs between fork and exec, and undoes what kmem has changed for its own sake. */
static void prepare(void *data)
{
	const struct child_setup *setup = data;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	setrlimit(RLIMIT_NOFILE, &setup->descriptors);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (setup->to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
}

GPid child_start(char **command, struct child_setup setup, GError **error)
{
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
	g_autoptr(GError) failure = NULL;
	GPid pid;

	/* If SIGCHLD were ignored, the kernel would reap the command, and its status be lost. */
	signal(SIGCHLD, SIG_DFL);
	if (g_spawn_async(NULL, command, NULL, flags, prepare, &setup, &pid, &failure))
		return pid;
	fail(error, "cannot run '%s': %s", *command, failure->message);
	return 0;
}

bool child_has_ended(GPid pid, int *status)
{
	siginfo_t info = { 0 };

	if (!pid || waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
		return false;
	if (status)
		*status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
	return true;
}

void child_terminate(GPid pid)
{
	gint64 deadline = g_get_monotonic_time() + GRACE_US;

	if (!pid)
		return;
	kill(pid, SIGTERM);
	while (!child_has_ended(pid, NULL) && g_get_monotonic_time() < deadline)
		g_usleep(STEP_US);
	/* It gets no SIGKILL, because it may be a server that is still saving its data. */
	if (!child_has_ended(pid, NULL))
		say("warning: the command, pid %d, still runs after SIGTERM\n"
		    "If it does not end by itself, run: kill -KILL %d",
		    pid, pid);
}

void child_reap(GPid pid)
{
	if (pid)
		waitpid(pid, NULL, WNOHANG);
}
