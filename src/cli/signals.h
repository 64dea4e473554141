/* SPDX-License-Identifier: MIT */
/* The signals that a session handles. They are blocked in all threads, and read from a signalfd. */
#pragma once

#include <stdbool.h>

/* Returns a descriptor for the signals that end a session, and for SIGCHLD and SIGWINCH. */
int signals_open(void);

/* Blocks them in this thread, and in the threads that it starts from now on. */
void signals_block(void);

/* Until the next signals_block(), a signal that would end the session kills the process. */
void signals_unblock(void);

/* Whether a signal that ends the session has arrived, and has not been read. */
bool signals_end_is_pending(void);
