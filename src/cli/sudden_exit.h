/* SPDX-License-Identifier: MIT */
/* Handles a sudden end of the process: gives the terminal back, and says why. */
#pragma once

#include <termios.h>

/* Turns GLib's aborts, above all for lack of memory, into a message and EXIT_FAILED. */
void sudden_exit_catch_aborts(void);

/* Call it after newterm(). Until sudden_exit_disarm(), exit() and all fatal signals restore @modes.
 */
void sudden_exit_arm(const struct termios *modes);
void sudden_exit_disarm(void);

/*
 * Restores the terminal, if that is armed. Call it before _exit(), and before the last
 * message. Unlike endwin(), it is safe in any thread, in a signal handler, without free memory and
 * on a stalled terminal.
 */
void sudden_exit_restore_terminal(void);
