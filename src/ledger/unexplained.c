/* SPDX-License-Identifier: MIT */
#include "ledger/unexplained.h"

struct account {
	const struct cgroup *cgroup;
	uint64_t paid_by;
	bool exited;
	uint64_t held, claimed;
	uint64_t left;
};

static struct account *account_of(GHashTable *accounts, const struct row *row)
{
	const struct account wanted = { row->attribution.cgroup, row->attribution.paid_by,
					row->exited };

	return pairs_get(accounts, &wanted);
}

static void add_rest(void *key, void *value, void *rows)
{
	const struct account *account = value;
	struct row row = {
		.counters.held_bytes = account->left,
		.known = KNOWN_HELD_BYTES,
		.exited = account->exited,
		.attribution = { .cgroup = account->cgroup,
				 .part = PART_HOLDERS,
				 .paid_by = account->paid_by },
	};

	for (size_t i = 0; i < PART_TEXTS; i++)
		row.attribution.texts[i] =
			i == part_index(PART_HOLDERS, "object") ? UNEXPLAINED : "";
	if (account->held)
		g_array_append_val(rows, row);
}

void unexplained_add(GArray *rows)
{
	g_autoptr(GHashTable) accounts = pairs_new(g_free);

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);

		if (row->attribution.part == PART_HOLDERS) {
			account_of(accounts, row)->claimed += row->counters.held_bytes;
		} else if (row->attribution.part == PART_HOLDINGS) {
			struct account *account = account_of(accounts, row);

			account->left = account->held += row->counters.held_bytes;
		}
	}
	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = &g_array_index(rows, struct row, i);
		struct account *account =
			row->attribution.part == PART_HOLDERS ? account_of(accounts, row) : NULL;
		uint64_t *bytes = &row->counters.held_bytes;

		if (!account)
			continue;
		if (account->claimed > account->held)
			*bytes = (uint64_t)MIN((double)*bytes * (double)account->held /
						       (double)account->claimed,
					       0x1p63);
		*bytes = MIN(*bytes, account->left);
		account->left -= *bytes;
	}
	g_hash_table_foreach(accounts, add_rest, rows);
}
