/* SPDX-License-Identifier: MIT */
/*
 * The COMMAND of record and stat. It is reaped last of all, so that any thread may use its pid
 * until then. A @pid of 0 means that there is no command.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>

struct child_setup {
	bool to_stderr; /* its standard output goes there */
	struct rlimit
		descriptors; /* as kmem got them: select() fails on a descriptor above 1,023 */
};

/* Fails if @command names a program that is not there. An empty command passes. */
bool child_find(char **command, GError **error);

/* Returns the pid, or 0. */
GPid child_start(char **command, struct child_setup setup, GError **error);

/* If it has, and @status is not NULL, that gets the exit status as a shell would give it. */
bool child_has_ended(GPid pid, int *status);

/* Sends SIGTERM, waits a moment, and warns if the command still runs. */
void child_terminate(GPid pid);

void child_reap(GPid pid);
