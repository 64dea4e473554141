/* SPDX-License-Identifier: MIT */
#include "cli/signals.h"

#include <glib.h>
#include <signal.h>
#include <sys/signalfd.h>

static sigset_t ending_signals(void)
{
	static const int always[] = { SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
		sigaddset(&set, always[i]);
	/* Under nohup, SIGHUP is ignored on purpose, and kmem leaves it so. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

static sigset_t handled_signals(void)
{
	sigset_t set = ending_signals();

	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGWINCH);
	return set;
}

int signals_open(void)
{
	sigset_t set = handled_signals();

	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

void signals_block(void)
{
	sigset_t set = handled_signals();

	sigprocmask(SIG_BLOCK, &set, NULL);
}

void signals_unblock(void)
{
	sigset_t set = handled_signals();

	/* A script's background jobs start with these two ignored, but `kill -INT $!` must work. */
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

bool signals_end_is_pending(void)
{
	sigset_t set = ending_signals();
	sigset_t pending;

	sigpending(&pending);
	sigandset(&set, &set, &pending);
	return !sigisemptyset(&set);
}
