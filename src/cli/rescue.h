/* SPDX-License-Identifier: MIT */
/* Gives the terminal back when the process ends without closing the screen. */
#pragma once

#include <termios.h>

/* Call it after newterm(). Until rescue_disarm(), exit() and all fatal signals restore @modes. */
void rescue_arm(const struct termios *modes);
void rescue_disarm(void);

/*
 * Restores the terminal, if the rescue is armed. Call it before _exit(), and before the last
 * message. Unlike endwin(), it is safe in any thread, in a signal handler, without free memory and
 * on a stalled terminal.
 */
void rescue_terminal(void);
