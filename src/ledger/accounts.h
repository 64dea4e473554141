/* SPDX-License-Identifier: MIT */
/* Finds the account for an origin, and opens one where there is none. */
#pragma once

#include "query/query.h"

struct accounts {
	GPtrArray *by_index; /* has holes, and NULL at 0 */
	GHashTable *by_origin;
	GHashTable *gauges; /* by name */
	GArray *holes;
	struct gauge unwatched;
	struct origin mask;
	uint64_t bytes; /* an estimate of what they will take, up to the printed report */
	const Query *query;
	const struct lexicon *lexicon;
};

/* @query and @lexicon must outlive it. */
void accounts_init(struct accounts *accounts, const Query *query, const struct lexicon *lexicon);
void accounts_clear(struct accounts *accounts);

struct account *accounts_get(struct accounts *accounts, const struct origin *origin);

/* It must hold nothing. */
void accounts_close(struct accounts *accounts, struct account *account);
