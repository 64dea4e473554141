/* SPDX-License-Identifier: MIT */
/*
 * A tenant's binary is parsed by a process of its own, "kmem parse-binary", which has no
 * privileges. These are the messages on its standard input, a socket. It is sent one task, and
 * answers with one byte if it could open the file. After that, it answers each offset that it is
 * sent.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/unwind_rule.h"

#define PARSER_COMMAND "parse-binary"
#define BUILD_ID_TEXT 129

struct parser_task {
	uint32_t pid;		 /* of a process that has the file mapped, or had */
	uint32_t inner_pid, uid; /* of that process */
	uint32_t root_mount;
	uint64_t root_inode;
	uint64_t start, end; /* of that mapping */
	/* The file must have this build id, or if that is "", this inode number. */
	char build_id[BUILD_ID_TEXT];
	uint64_t inode;
	uint64_t memory_bytes; /* that the parser may take */
	bool wants_lines;
	/* The file is the process's perf map, and an address stands in place of each offset. */
	bool is_perf_map;
	char path[PATH_MAX];
};

/* What is not known is "". model/user_frame.h has the form of @lines. */
struct parser_answer {
	struct unwind_rule rule;
	char build_id[BUILD_ID_TEXT];
	char name[512];
	char lines[2048];
};
