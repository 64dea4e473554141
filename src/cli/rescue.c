/* SPDX-License-Identifier: MIT */
#include "cli/rescue.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <term.h>
#include <unistd.h>

#define WRITE_TIMEOUT_MS 200

/* This is global because a signal handler has no other way to reach it. */
static struct {
	atomic_bool armed;
	struct termios modes;
	char sequence[256]; /* leaves the full screen, and shows the cursor */
	size_t length;
} saved;

void rescue_terminal(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO, .events = POLLOUT };

	if (!atomic_exchange(&saved.armed, false))
		return;
	tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
	if (poll(&output, 1, WRITE_TIMEOUT_MS) == 1)
		(void)!write(STDOUT_FILENO, saved.sequence, saved.length);
}

static void rescue_and_die(int number)
{
	rescue_terminal();
	raise(number);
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
	const struct sigaction action = { .sa_handler = rescue_and_die, .sa_flags = SA_RESETHAND };
	struct sigaction previous;

	for (int number = 1; number < NSIG; number++)
		if (is_fatal(number) && sigaction(number, NULL, &previous) == 0 &&
		    previous.sa_handler != SIG_IGN)
			sigaction(number, &action, NULL);
}

static int append(int byte)
{
	if (saved.length < sizeof(saved.sequence))
		saved.sequence[saved.length++] = (char)byte;
	return byte;
}

void rescue_arm(const struct termios *modes)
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
	atexit(rescue_terminal);
}

void rescue_disarm(void)
{
	saved.armed = false;
}
