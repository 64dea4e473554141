/* SPDX-License-Identifier: MIT */
#include "source/user/code_cache.h"

#include <inttypes.h>

#include "base/units.h"
#include "host/files.h"
#include "model/catalog.h"
#include "model/user_frame.h"
#include "source/user/parser_process.h"

#define MOST_PARSERS 8
#define MOST_ANSWERS 32768
/* A parser keeps its file open, and with it the filesystem of a container that may have ended. */
#define PARSER_IDLE_TIME (10 * SECOND)
#define RETRY_TIME SECOND

/* What is asked of a file's next parser. Each one that dies or stalls moves it down a step. */
enum effort {
	WITH_LINES,
	WITHOUT_LINES,
	GIVEN_UP,
};

struct file {
	struct code_cache *cache;
	GHashTable *answers; /* struct code, by offset */
	struct parser_process *parser;
	enum effort effort;
	uint64_t next_try; /* after it could not be opened */
	uint64_t last_use, last_question;
};

struct code_cache {
	uint64_t parser_bytes;
	GHashTable *files;
	GQueue running; /* the files that have a parser, with the one that was asked last in front
			 */
	unsigned int n_answers;
	struct code *passing; /* an answer that is not remembered */
};

static void code_free(void *code)
{
	if (code)
		g_free(((struct code *)code)->symbol);
	g_free(code);
}

static void end_parser(struct file *file)
{
	g_queue_remove(&file->cache->running, file);
	g_clear_pointer(&file->parser, parser_process_end);
}

static void file_free(void *data)
{
	struct file *file = data;

	end_parser(file);
	file->cache->n_answers -= g_hash_table_size(file->answers);
	g_hash_table_unref(file->answers);
	g_free(file);
}

struct code_cache *code_cache_new(uint64_t parser_bytes)
{
	struct code_cache *cache = g_new0(struct code_cache, 1);

	cache->parser_bytes = parser_bytes;
	cache->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
	return cache;
}

void code_cache_free(struct code_cache *cache)
{
	if (!cache)
		return;
	g_hash_table_unref(cache->files);
	code_free(cache->passing);
	g_free(cache);
}

static bool is_generated(const struct mapping *mapping)
{
	return g_str_equal(mapping->path, GENERATED_CODE);
}

static char *identify(const struct stack_copy *copy, const struct mapping *mapping)
{
	if (is_generated(mapping))
		return g_strdup_printf("%" PRIx64, (uint64_t)copy->image);
	return g_strdup_printf("%u %" PRIu64 " %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s",
			       copy->root_mount, (uint64_t)copy->root_inode, mapping->build_id,
			       mapping->device, mapping->inode, mapping->generation, mapping->path);
}

static struct file *file_of(struct code_cache *cache, const struct stack_copy *copy,
			    const struct mapping *mapping)
{
	g_autofree char *identity = identify(copy, mapping);
	struct file *file = g_hash_table_lookup(cache->files, identity);

	if (!file) {
		file = g_new0(struct file, 1);
		file->cache = cache;
		file->answers = g_hash_table_new_full(NULL, NULL, NULL, code_free);
		/* The vDSO is the kernel's, and has no file. */
		file->effort =
			*mapping->path == '/' || is_generated(mapping) ? WITH_LINES : GIVEN_UP;
		g_hash_table_insert(cache->files, g_steal_pointer(&identity), file);
	}
	file->last_use = host_now();
	return file;
}

static void start_parser(struct file *file, const struct stack_copy *copy,
			 const struct mapping *mapping)
{
	struct parser_task task = {
		.pid = copy->pid,
		.inner_pid = copy->inner_pid,
		.uid = copy->uid,
		.root_mount = copy->root_mount,
		.root_inode = copy->root_inode,
		.start = mapping->start,
		.end = mapping->end,
		.inode = mapping->inode,
		.memory_bytes = file->cache->parser_bytes,
		.wants_lines = file->effort == WITH_LINES,
		.is_perf_map = is_generated(mapping),
	};
	uint64_t start = host_now();

	g_strlcpy(task.build_id, mapping->build_id, sizeof(task.build_id));
	g_strlcpy(task.path, mapping->path, sizeof(task.path));
	if (file->cache->running.length == MOST_PARSERS)
		end_parser(g_queue_peek_tail(&file->cache->running));
	file->parser = parser_process_start(&task);
	/* A file that fails slowly is tried less often, so that it cannot hold up the others. */
	if (!file->parser)
		file->next_try = host_now() + MAX(RETRY_TIME, 10 * (host_now() - start));
}

static bool ask(struct file *file, const struct stack_copy *copy, const struct mapping *mapping,
		uint64_t offset, struct parser_answer *answer)
{
	while (file->effort != GIVEN_UP && host_now() >= file->next_try) {
		if (!file->parser)
			start_parser(file, copy, mapping);
		if (!file->parser)
			return false;
		file->last_question = host_now();
		g_queue_remove(&file->cache->running, file);
		g_queue_push_head(&file->cache->running, file);
		if (parser_process_ask(file->parser, offset, answer))
			return true;
		end_parser(file);
		file->effort++;
	}
	return false;
}

static struct code *describe(const struct mapping *mapping, uint64_t offset,
			     const struct parser_answer *answer)
{
	struct code *code = g_new(struct code, 1);

	code->rule = answer->rule;
	code->symbol = user_frame_define(&(struct user_place){
		mapping->path, *mapping->build_id ? mapping->build_id : answer->build_id, offset,
		answer->name, answer->lines });
	return code;
}

const struct code *code_cache_find(struct code_cache *cache, const struct stack_copy *copy,
				   const struct mapping *mapping, uint64_t address)
{
	uint64_t offset =
		is_generated(mapping) ? address : address - mapping->start + mapping->offset;
	struct parser_answer answer;
	struct file *file;
	struct code *code;

	if (cache->n_answers >= MOST_ANSWERS)
		g_hash_table_remove_all(cache->files);
	file = file_of(cache, copy, mapping);
	code = g_hash_table_lookup(file->answers, KEY(offset));
	if (code)
		return code;
	if (ask(file, copy, mapping, offset, &answer)) {
		code = describe(mapping, offset, &answer);
		g_hash_table_insert(file->answers, KEY(offset), code);
		cache->n_answers++;
		return code;
	}
	/* Generated code and the vDSO keep frame pointers. In a file, that would be a guess. */
	answer = (struct parser_answer){ 0 };
	if (*mapping->path != '/')
		answer.rule = UNWIND_BY_FRAME_POINTER;
	code_free(cache->passing);
	return cache->passing = describe(mapping, offset, &answer);
}

void code_cache_forget(struct code_cache *cache, uint64_t time)
{
	GHashTableIter iter;
	struct file *file;

	g_hash_table_iter_init(&iter, cache->files);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&file)) {
		if (file->last_use < time)
			g_hash_table_iter_remove(&iter);
		else if (file->parser && host_now() - file->last_question > PARSER_IDLE_TIME)
			end_parser(file);
	}
}
