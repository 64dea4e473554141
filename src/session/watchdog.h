/* SPDX-License-Identifier: MIT */
/*
 * Ends the process when a session should be over, but the main thread is blocked on its output: a
 * pipe that nobody reads, a stopped terminal, or a disk that does not answer.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct watchdog Watchdog;

/* Watches the calling thread. Call it after signals_block(). */
Watchdog *watchdog_new(void);
void watchdog_free(Watchdog *watchdog);

/* The session should be over from @time on, by the clock of host_now(). 0 is never. */
void watchdog_set_deadline(Watchdog *watchdog, uint64_t time);

/* The session should also be over once this command has ended. */
void watchdog_set_child(Watchdog *watchdog, GPid child);
