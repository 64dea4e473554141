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

static void pin_free(void *data)
{
	g_hash_table_unref(((struct pin *)data)->cgroups);
	g_free(data);
}

/* Its state is a set of struct pin. */
static void *begin(Scan *scan)
{
	return pairs_new(pin_free);
}

static void visit_run(void *pins, const struct page_run *run)
{
	static const char anonymous[] = "[anon]", unknown[] = UNKNOWN;
	struct pin wanted = { .filesystem = anonymous };
	struct pin *pin;

	if ((run->use != USE_ANON && run->use != USE_CACHE && run->use != USE_SHMEM) ||
	    !run->scan->target->layout.page.pins_memcg)
		return;
	wanted.parent = payers_parent_of_dying(run->scan->payers, run->charge);
	if (!wanted.parent)
		return;
	if (run->use != USE_ANON)
		wanted.filesystem = filesystems_of_mapping(run->scan->filesystems, run->mapping);
	if (!wanted.filesystem)
		wanted.filesystem = unknown;
	pin = pairs_get(pins, &wanted);
	if (!pin->cgroups)
		pin->cgroups = g_hash_table_new(NULL, NULL);
	g_hash_table_add(pin->cgroups, GSIZE_TO_POINTER(run->charge));
	pin->bytes += run->bytes;
}

static void note(void *pins, struct accounts *accounts)
{
	g_autoptr(GList) all = g_hash_table_get_keys(pins);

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

const struct collector collector_pins = {
	{ begin, visit_run, .free = (GDestroyNotify)g_hash_table_unref }, note
};
