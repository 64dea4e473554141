/* SPDX-License-Identifier: MIT */
#include "parser/serve.h"

#include <sys/socket.h>

#include "parser/binary.h"
#include "parser/find_file.h"
#include "parser/perf_map.h"
#include "parser/sandbox.h"

bool parser_is_built(GError **error)
{
	return true;
}

static bool is_answered(int socket, const void *answer, size_t size)
{
	return send(socket, answer, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool has_question(int socket, uint64_t *offset)
{
	return recv(socket, offset, sizeof(*offset), 0) == sizeof(*offset);
}

static bool serve_perf_map(int socket, int fd)
{
	g_autoptr(PerfMap) map = perf_map_new(fd);
	struct parser_answer answer = { UNWIND_BY_FRAME_POINTER };
	uint64_t address;

	while (has_question(socket, &address)) {
		g_strlcpy(answer.name, perf_map_find(map, address), sizeof(answer.name));
		if (!is_answered(socket, &answer, sizeof(answer)))
			return false;
	}
	return true;
}

static bool serve_binary(int socket, int fd, const struct parser_task *task)
{
	g_autoptr(Binary) binary = binary_open(fd, task->wants_lines);
	uint64_t offset;

	if (!binary || !g_str_has_prefix(binary_build_id(binary), task->build_id))
		return false;
	while (has_question(socket, &offset)) {
		struct parser_answer answer = { 0 };

		binary_describe(binary, offset, &answer);
		if (!is_answered(socket, &answer, sizeof(answer)))
			return false;
	}
	return true;
}

bool parser_serve(int socket)
{
	struct parser_task task;
	int fd;

	if (recv(socket, &task, sizeof(task), 0) != sizeof(task))
		return false;
	task.path[sizeof(task.path) - 1] = task.build_id[sizeof(task.build_id) - 1] = '\0';
	fd = task.is_perf_map ? find_perf_map(&task) : find_binary(&task);
	if (fd < 0 || !sandbox_enter(fd, task.memory_bytes) || !is_answered(socket, "", 1))
		return false;
	return task.is_perf_map ? serve_perf_map(socket, fd) : serve_binary(socket, fd, &task);
}
