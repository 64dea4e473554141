/* SPDX-License-Identifier: MIT */
/* Handles a sudden end of the process: gives the terminal back, and says why. */
#pragma once

#include <termios.h>

/* Turns GLib's aborts, above all for lack of memory, into a message and EXIT_FAILED. */
void rescue_catch_aborts(void);

/* Call it after newterm(). Until rescue_disarm(), exit() and all fatal signals restore @modes. */
void rescue_arm(const struct termios *modes);
void rescue_disarm(void);

/*
 * Restores the terminal, if the rescue is armed. Call it before _exit(), and before the last
 * message. Unlike endwin(), it is safe in any thread, in a signal handler, without free memory and
 * on a stalled terminal.
 */
void rescue_terminal(void);
