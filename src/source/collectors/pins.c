/* SPDX-License-Identifier: MIT */
/* The user pages that keep removed cgroups from being freed, by their filesystem. */
#include "base/tables.h"
#include "source/scan/filesystems.h"
#include "source/scan/payers.h"
#include "source/snapshot/collector.h"

struct pin {
	uint64_t parent; /* the id of the cgroup that they were removed from */
	const char *filesystem;
	uint64_t bytes;
	GHashTable *cgroups; /* a set */
};

struct pins {
	const Scan *scan;
	GHashTable *all; /* a set of struct pin */
};

static void pin_free(void *data)
{
	g_hash_table_unref(((struct pin *)data)->cgroups);
	g_free(data);
}

static void *begin(Scan *scan)
{
	const struct pins pins = { scan, pairs_new(pin_free) };

	return g_memdup2(&pins, sizeof(pins));
}

static void pins_free(void *pins)
{
	g_hash_table_unref(((struct pins *)pins)->all);
	g_free(pins);
}

static void visit_run(void *state, const struct page_run *run)
{
	static const char anonymous[] = "[anon]", unknown[] = UNKNOWN;
	const struct pins *pins = state;
	struct pin wanted = { .filesystem = anonymous };
	struct pin *pin;

	if ((run->use != USE_ANON && run->use != USE_CACHE && run->use != USE_SHMEM) ||
	    !pins->scan->target->layout.page.pins_memcg)
		return;
	wanted.parent = payers_parent_of_dying(pins->scan->payers, run->charge);
	if (!wanted.parent)
		return;
	if (run->use != USE_ANON)
		wanted.filesystem = filesystems_of_mapping(pins->scan->filesystems, run->mapping);
	if (!wanted.filesystem)
		wanted.filesystem = unknown;
	pin = pairs_get(pins->all, &wanted);
	if (!pin->cgroups)
		pin->cgroups = g_hash_table_new(NULL, NULL);
	g_hash_table_add(pin->cgroups, GSIZE_TO_POINTER(run->charge));
	pin->bytes += run->bytes;
}

static void note(void *pins, struct accounts *accounts)
{
	g_autoptr(GList) all = pins ? g_hash_table_get_keys(((struct pins *)pins)->all) : NULL;

	for (const GList *item = all; item; item = item->next) {
		const struct pin *pin = item->data;
		const struct charge *parent = accounts_trusted(accounts, pin->parent);

		if (parent)
			sink_note(accounts->sink,
				  PART_NOTE(PART_PINS, { accounts->snapshot }, { parent->key },
					    { PAYER_EXITED }, { pin->bytes },
					    { g_hash_table_size(pin->cgroups) },
					    { .text = pin->filesystem }));
	}
}

const struct collector collector_pins = { { begin, visit_run, .free = pins_free }, note };
