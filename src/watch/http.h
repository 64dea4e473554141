/* SPDX-License-Identifier: MIT */
/*
 * A read-only HTTP server, in the caller's thread. It never waits for a client, and it bounds their
 * number, their time, and the memory and the CPU time that they can cost.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct http_page {
	const char *path;
	const char *content_type;
	/* It gets the page's index. If it fails, the error is the answer, with the status 503. */
	bool (*write)(FILE *out, unsigned int page, void *data, GError **error);
};

typedef struct http_server HttpServer;

/*
 * @address is ADDRESS:PORT, :PORT for all addresses of IPv4 and IPv6, or PORT on loopback. @pages
 * ends with NULL.
 */
HttpServer *http_server_open(const char *address, const struct http_page *pages, void *data,
			     GError **error);
void http_server_free(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_free)

/* With the port that it got. */
const char *http_server_url(const HttpServer *server);

/* Input on this means that http_server_run() has work. */
int http_server_fd(const HttpServer *server);

/* Does what can be done without waiting. Returns whether it should be called again at once. */
bool http_server_run(HttpServer *server);
