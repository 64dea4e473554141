/* SPDX-License-Identifier: MIT */
/* Starts a parser, as parser/protocol.h describes it, and asks it questions within a time limit. */
#pragma once

#include "parser/protocol.h"

struct parser_process;

/* NULL if it could not open the file. */
struct parser_process *parser_process_start(const struct parser_task *task);
void parser_process_end(struct parser_process *parser);

/* False if it has died, or took too long. It must then be ended. */
bool parser_process_ask(const struct parser_process *parser, uint64_t offset,
			struct parser_answer *answer);
