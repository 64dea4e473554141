/* SPDX-License-Identifier: MIT */
#include "watch/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "host/files.h"

/* Past this many clients, each new one ends the oldest, so that idlers cannot keep others out. */
#define MAX_CLIENTS 64
#define LONGEST_REQUEST (30 * SECOND)
#define IDLE_SECONDS 10U
/* A page is drawn again only after this many times as long as drawing it took. */
#define REST_FACTOR 10
/* While slow clients keep this much of older pages in memory, the oldest of them are ended. */
#define MAX_STALE_BYTES (8U << 20)
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define ADDRESS_REMEDY "Write it like 127.0.0.1:9917, [::1]:9917, or :9917 for all addresses."

struct client {
	int fd;
	uint64_t since;
	GBytes *body; /* what it is being sent, or NULL */
	bool is_ending;
};

struct drawn_page {
	GBytes *body;
	uint64_t fresh_until;
};

struct http_server {
	struct MHD_Daemon *daemon;
	char *url;
	const struct http_page *pages;
	struct drawn_page *drawn; /* one for each page */
	unsigned int n_pages;
	void *data;
	GQueue clients; /* the oldest comes first */
};

static bool is_current(const HttpServer *server, const GBytes *body)
{
	for (unsigned int i = 0; i < server->n_pages; i++)
		if (server->drawn[i].body == body)
			return true;
	return false;
}

/* The library notices that the socket has been shut down, and closes it. */
static void keep_to_bounds(const HttpServer *server)
{
	uint64_t now = host_now();
	unsigned int count = 0;
	size_t stale_bytes = 0;

	for (const GList *item = server->clients.tail; item; item = item->prev) {
		struct client *client = item->data;
		bool is_stale = client->body && !is_current(server, client->body);

		if (client->is_ending)
			continue;
		stale_bytes += is_stale ? g_bytes_get_size(client->body) : 0;
		client->is_ending = ++count > MAX_CLIENTS ||
				    now - client->since > LONGEST_REQUEST ||
				    (is_stale && stale_bytes > MAX_STALE_BYTES);
		if (client->is_ending)
			shutdown(client->fd, SHUT_RDWR);
	}
}

static void note_connection(void *data, struct MHD_Connection *connection, void **context,
			    enum MHD_ConnectionNotificationCode code)
{
	HttpServer *server = data;
	struct client *client = *context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*context = client = g_new0(struct client, 1);
		client->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				     ->connect_fd;
		client->since = host_now();
		g_queue_push_tail(&server->clients, client);
		keep_to_bounds(server);
		return;
	}
	g_queue_remove(&server->clients, client);
	g_bytes_unref(client->body);
	g_free(client);
}

/* Takes @body. Each connection has one request, so the client can keep the body until it closes. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *content_type, GBytes *body)
{
	struct client *client =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;
	struct MHD_Response *response = MHD_create_response_from_buffer(
		g_bytes_get_size(body), (void *)g_bytes_get_data(body, NULL),
		MHD_RESPMEM_PERSISTENT);
	enum MHD_Result result;

	g_bytes_unref(client->body);
	client->body = body;
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status,
			      const char *reason)
{
	return respond(connection, status, PLAIN_TEXT,
		       g_string_free_to_bytes(g_string_append_c(g_string_new(reason), '\n')));
}

static bool draw(HttpServer *server, unsigned int index, GError **error)
{
	struct drawn_page *drawn = &server->drawn[index];
	uint64_t start = host_now();
	char *text = NULL;
	size_t size = 0;
	FILE *out;
	bool written;

	if (drawn->body && start < drawn->fresh_until)
		return true;
	g_clear_pointer(&drawn->body, g_bytes_unref);
	out = open_memstream(&text, &size);
	if (!out)
		return fail_errno(error, NULL, "cannot draw the page");
	written = server->pages[index].write(out, index, server->data, error);
	fclose(out);
	drawn->body = g_bytes_new_with_free_func(text, size, free, text);
	drawn->fresh_until = written ? start + REST_FACTOR * (host_now() - start) : 0;
	return written;
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **context)
{
	g_autoptr(GString) known = g_string_new("There is no such page. These exist:");
	g_autoptr(GError) error = NULL;
	HttpServer *server = data;

	if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "kmem is read-only. Use GET.");
	for (unsigned int i = 0; i < server->n_pages; i++) {
		g_string_append_printf(known, " %s", server->pages[i].path);
		if (!g_str_equal(path, server->pages[i].path))
			continue;
		if (!draw(server, i, &error))
			return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, error->message);
		return respond(connection, MHD_HTTP_OK, server->pages[i].content_type,
			       g_bytes_ref(server->drawn[i].body));
	}
	return refuse(connection, MHD_HTTP_NOT_FOUND, known->str);
}

static struct addrinfo *resolve(const char *address, GError **error)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^\\s*(?:http://)?(?:(?|\\[([^]]+)\\]|([^][:/\\s]*))(:))?(\\d{1,5})/?\\s*$",
		G_REGEX_RAW, 0, NULL);
	g_auto(GStrv) parts = g_regex_split(form, address, 0);
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	struct addrinfo *found = NULL;
	const char *host;
	int status;

	/* What comes before the match and after it is among the parts. */
	if (g_strv_length(parts) != 5 || g_ascii_strtoull(parts[3], NULL, 10) > UINT16_MAX) {
		fail_usage(error, "--listen: '%s' is no address with a port\n" ADDRESS_REMEDY,
			   address);
		return NULL;
	}
	host = *parts[2] ? parts[1] : "127.0.0.1";
	status = getaddrinfo(*host ? host : NULL, parts[3], &hints, &found);
	if (status)
		fail_usage(error, "--listen: cannot find '%s': %s\n" ADDRESS_REMEDY, host,
			   gai_strerror(status));
	return found;
}

/* Whatever net.ipv6.bindv6only says, IPv6's wildcard is to take IPv4 too. */
static int open_listener(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int yes = 1, no = 0;
	int cause;

	if (fd < 0)
		return -1;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0 &&
	    (address->ai_family != AF_INET6 ||
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no)) == 0) &&
	    bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

static bool is_ipv6_wildcard(const struct addrinfo *address)
{
	const struct sockaddr_in6 *ipv6 = (const void *)address->ai_addr;

	return address->ai_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&ipv6->sin6_addr);
}

/* Takes IPv6's wildcard if that is among @found, and else the first address that this host has. */
static int open_best(const struct addrinfo *found)
{
	int fd = -1;

	for (int wildcards = 1; wildcards >= 0; wildcards--) {
		for (const struct addrinfo *each = found; each; each = each->ai_next) {
			if (is_ipv6_wildcard(each) != wildcards)
				continue;
			fd = open_listener(each);
			if (fd >= 0 || (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL))
				return fd;
		}
	}
	return fd;
}

static int listen_on(const char *address, GError **error)
{
	struct addrinfo *found = resolve(address, error);
	int fd;

	if (!found)
		return -1;
	fd = open_best(found);
	if (fd < 0)
		fail_errno(error,
			   errno == EADDRINUSE ?
				   "End what listens there, or give --listen another port." :
				   "Give --listen an address of this host, and a port above 1023.",
			   "cannot listen on %s", address);
	freeaddrinfo(found);
	return fd;
}

static char *url_of(int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "";
	char port[NI_MAXSERV] = "0";

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return g_uri_join(G_URI_FLAGS_NONE, "http", NULL, host,
			  (int)g_ascii_strtoull(port, NULL, 10), "/", NULL, NULL);
}

HttpServer *http_server_open(const char *address, const struct http_page *pages, void *data,
			     GError **error)
{
	g_autoptr(HttpServer) server = g_new0(HttpServer, 1);
	int fd = listen_on(address, error);

	if (fd < 0)
		return NULL;
	while (pages[server->n_pages].path)
		server->n_pages++;
	server->pages = pages;
	server->drawn = g_new0(struct drawn_page, server->n_pages + 1);
	server->data = data;
	server->url = url_of(fd);
	server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
					  MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
					  2U * MAX_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT,
					  IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
					  note_connection, server, MHD_OPTION_END);
	if (server->daemon)
		return g_steal_pointer(&server);
	fail_errno(error, NULL, "cannot serve HTTP on %s", address);
	return NULL;
}

void http_server_free(HttpServer *server)
{
	if (!server)
		return;
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	for (unsigned int i = 0; i < server->n_pages; i++)
		g_bytes_unref(server->drawn[i].body);
	g_free(server->drawn);
	g_free(server->url);
	g_free(server);
}

const char *http_server_url(const HttpServer *server)
{
	return server->url;
}

int http_server_fd(const HttpServer *server)
{
	return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

bool http_server_run(HttpServer *server)
{
	MHD_UNSIGNED_LONG_LONG milliseconds;

	MHD_run(server->daemon);
	keep_to_bounds(server);
	for (unsigned int i = 0; !server->clients.length && i < server->n_pages; i++)
		if (host_now() >= server->drawn[i].fresh_until)
			g_clear_pointer(&server->drawn[i].body, g_bytes_unref);
	return MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES && !milliseconds;
}
