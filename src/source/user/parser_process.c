/* SPDX-License-Identifier: MIT */
#include "source/user/parser_process.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 5000

struct parser_process {
	GPid pid;
	int socket;
};

/* The bundle starts kmem through a loader, whose words come before kmem's own name. */
static GPtrArray *command_line(void)
{
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *line = NULL;
	size_t size = 0;

	g_file_get_contents("/proc/self/cmdline", &line, &size, NULL);
	g_ptr_array_add(words, g_strdup("/proc/self/exe"));
	for (size_t at = 0; at < size; at += strlen(line + at) + 1) {
		g_ptr_array_add(words, g_strdup(line + at));
		if (g_str_equal(line + at, program_invocation_name))
			break;
	}
	g_ptr_array_add(words, g_strdup(PARSER_COMMAND));
	g_ptr_array_add(words, NULL);
	return words;
}

/* It gets nothing of kmem's environment except where the libraries are. */
static bool spawn(int socket, GPid *pid)
{
	const GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
				  G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
	g_autofree char *libraries =
		g_strconcat("LD_LIBRARY_PATH=", g_getenv("LD_LIBRARY_PATH"), NULL);
	g_autoptr(GPtrArray) words = command_line();

	return g_spawn_async_with_fds(NULL, (char **)words->pdata, (char *[]){ libraries, NULL },
				      flags, NULL, NULL, pid, socket, -1, -1, NULL);
}

static bool exchange(const struct parser_process *parser, const void *question, size_t size,
		     void *answer, size_t answer_size)
{
	struct pollfd readable = { .fd = parser->socket, .events = POLLIN };

	return send(parser->socket, question, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size &&
	       TEMP_FAILURE_RETRY(poll(&readable, 1, PATIENCE_MS)) > 0 &&
	       recv(parser->socket, answer, answer_size, MSG_DONTWAIT) == (ssize_t)answer_size;
}

struct parser_process *parser_process_start(const struct parser_task *task)
{
	struct parser_process *parser;
	int sockets[2];
	char is_ready;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return NULL;
	parser = g_new0(struct parser_process, 1);
	parser->socket = sockets[0];
	if (!spawn(sockets[1], &parser->pid))
		parser->pid = 0;
	close(sockets[1]);
	if (exchange(parser, task, sizeof(*task), &is_ready, sizeof(is_ready)))
		return parser;
	parser_process_end(parser);
	return NULL;
}

static void *reap(void *pid)
{
	waitpid(GPOINTER_TO_INT(pid), NULL, 0);
	return NULL;
}

void parser_process_end(struct parser_process *parser)
{
	if (!parser)
		return;
	/* A tenant's FUSE filesystem can keep even a killed process waiting. */
	if (parser->pid) {
		kill(parser->pid, SIGKILL);
		g_thread_unref(g_thread_new("kmem-reap", reap, GINT_TO_POINTER(parser->pid)));
	}
	close(parser->socket);
	g_free(parser);
}

bool parser_process_ask(const struct parser_process *parser, uint64_t offset,
			struct parser_answer *answer)
{
	bool is_answered = exchange(parser, &offset, sizeof(offset), answer, sizeof(*answer));

	answer->build_id[sizeof(answer->build_id) - 1] = '\0';
	answer->name[sizeof(answer->name) - 1] = '\0';
	answer->lines[sizeof(answer->lines) - 1] = '\0';
	return is_answered;
}
