/* SPDX-License-Identifier: MIT */
#include "cli/sudden_exit.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

#include "cli/say.h"

#define WRITE_TIMEOUT_MS 200

/* This is global because a signal handler has no other way to reach it. */
static struct {
	atomic_bool armed;
	struct termios modes;
	char sequence[256]; /* leaves the full screen, and shows the cursor */
	size_t length;
} saved;

void sudden_exit_restore_terminal(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO, .events = POLLOUT };

	if (!atomic_exchange(&saved.armed, false))
		return;
	tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
	if (poll(&output, 1, WRITE_TIMEOUT_MS) == 1)
		(void)!write(STDOUT_FILENO, saved.sequence, saved.length);
}

G_GNUC_NORETURN static void exit_out_of_memory(void)
{
	static const char message[] =
		"kmem: out of memory\n      Use fewer keys, a shorter --time, or a machine with more room.\n";

	sudden_exit_restore_terminal();
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILED);
}

static void sudden_exit_and_die(int number)
{
	/* Out of memory, GLib's slice allocator aborts without logging an error. */
	if (number == SIGABRT && errno == ENOMEM)
		exit_out_of_memory();
	sudden_exit_restore_terminal();
	raise(number);
}

static const struct sigaction on_fatal_signal = {
	.sa_handler = sudden_exit_and_die,
	.sa_flags = SA_RESETHAND,
};

static void on_fatal_log(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
	if (strstr(message, "failed to allocate"))
		exit_out_of_memory();
	sudden_exit_restore_terminal();
	fprintf(stderr, "kmem: %s\n", message);
	_exit(EXIT_FAILED);
}

void sudden_exit_catch_aborts(void)
{
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_log, NULL);
	g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_log, NULL);
	sigaction(SIGABRT, &on_fatal_signal, NULL);
}

static bool is_fatal(int number)
{
	switch (number) {
	case SIGCHLD:
	case SIGCONT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGURG:
	case SIGWINCH:
		return false;
	default:
		return true;
	}
}

static void catch_fatal_signals(void)
{
	struct sigaction previous;

	for (int number = 1; number < NSIG; number++)
		if (is_fatal(number) && sigaction(number, NULL, &previous) == 0 &&
		    previous.sa_handler != SIG_IGN)
			sigaction(number, &on_fatal_signal, NULL);
}

static int append(int byte)
{
	if (saved.length < sizeof(saved.sequence))
		saved.sequence[saved.length++] = (char)byte;
	return byte;
}

void sudden_exit_arm(const struct termios *modes)
{
	/* tputs() skips a capability that the terminal lacks. */
	saved.length = 0;
	tputs(exit_attribute_mode, 1, append);
	tputs(cursor_normal, 1, append);
	tputs(keypad_local, 1, append);
	tputs(exit_ca_mode, 1, append);
	saved.modes = *modes;
	saved.armed = true;
	catch_fatal_signals();
	atexit(sudden_exit_restore_terminal);
}

void sudden_exit_disarm(void)
{
	saved.armed = false;
}
