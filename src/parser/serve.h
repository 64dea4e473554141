/* SPDX-License-Identifier: MIT */
/* The process that protocol.h describes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails if this kmem was built without what the parser needs. */
bool parser_is_built(GError **error);

/* Returns once kmem has closed the socket. False if the task could not be done. */
bool parser_serve(int socket);
