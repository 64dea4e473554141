/* SPDX-License-Identifier: MIT */
/*
 * Keeps account of the rules that BPF has been given, and of the frames that they stand for, so
 * that each frame is defined before it is used, and given up when no rule can have it any more.
 */
#pragma once

#include "source/user/code_cache.h"
#include "source/user/stack_copies.h"

struct rule_book;

/* The frames' notes go to @sink. */
struct rule_book *rule_book_new(struct stack_copies *copies, struct sink *sink);
void rule_book_free(struct rule_book *book);

/* Defines the frame of @code, and returns its rule. That for NULL ends the stack with no frame. */
struct frame_rule rule_book_define(struct rule_book *book, const struct code *code);

/* Gives it to BPF, unless that has it. */
void rule_book_add(struct rule_book *book, uint32_t pid, struct rule_key key,
		   struct frame_rule rule);

/* Takes back the rules of a process for addresses at which it has mapped other code. */
void rule_book_withdraw(struct rule_book *book, uint32_t pid, uint64_t start, uint64_t end);

/* Forgets the rules and the frames that were last added before @time. */
void rule_book_forget(struct rule_book *book, uint64_t time);
