/* SPDX-License-Identifier: MIT */
#include "source/live/selector.h"

#include "base/units.h"
#include "model/naming.h"

/* kmem top counts an event once the watermark has passed it, so that waits this long for a name. */
#define LONGEST_HOLD (2 * SECOND)
/* By this time the namer has given up. */
#define LONGEST_WAIT (60 * SECOND)
#define FORGET_INTERVAL (10 * SECOND)

struct selector {
	struct sink sink;
	struct selector_setup setup;
	struct catalog *catalog; /* of cgroups, their names and the selection alone */
	GHashTable *undecided;	 /* the new cgroups that wait for a name, and since when */
	uint64_t watermark;
	uint64_t last_forgotten;
	bool warned;
};

static void select_path(const struct selector *selector, const char *path)
{
	const struct note *note = NOTE(NOTE_SELECTION, selection, path);

	catalog_apply(selector->catalog, note);
	sink_note(selector->sink.next, note);
}

/* False if it takes a name that is not known yet. */
static bool decide(const struct selector *selector, const struct cgroup *cgroup)
{
	const Selection *selection = selector->setup.selection;

	if (catalog_selects(selector->catalog, cgroup))
		return true;
	if (selection_names(selection, selector->catalog, cgroup))
		select_path(selector, cgroup->path);
	else if (selection->needs_engines && naming_awaits_engine(selector->catalog, cgroup))
		return false;
	else
		selector->setup.reject(cgroup->key, selector->setup.data);
	return true;
}

static gboolean decide_again(void *cgroup, void *since, void *selector)
{
	return decide(selector, cgroup);
}

static void take_cgroup(struct selector *selector, const struct note *note)
{
	uint64_t key = note->cgroup.key;
	struct cgroup *cgroup = catalog_cgroup(selector->catalog, key);

	if (cgroup && cgroup->path &&
	    key > selector->setup.selection->newest[CGROUP_KEY_HIERARCHY(key)] &&
	    !decide(selector, cgroup))
		g_hash_table_insert(selector->undecided, cgroup, KEY(selector->watermark));
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct selector *selector = (struct selector *)sink;

	sink_note(sink->next, note);
	if (note->type == NOTE_CGROUP || note->type == NOTE_CGROUP_GONE ||
	    note->type == NOTE_CONTAINER)
		catalog_apply(selector->catalog, note);
	if (note->type == NOTE_CGROUP)
		take_cgroup(selector, note);
	else if (note->type == NOTE_CONTAINER)
		g_hash_table_foreach_remove(selector->undecided, decide_again, selector);
	else if (note->type == NOTE_RECORDING)
		selector->watermark = note->recording.start;
}

static bool may_be_selected(const struct shape *shape, void *data)
{
	const struct selector *selector = data;
	const struct cgroup *cgroup;

	if (shape->kind == KMEM_FREE || shape->payer || !thinning_weight(shape->thinning) ||
	    (int)CGROUP_KEY_HIERARCHY(shape->cgroup) != selector->setup.filter_hierarchy)
		return true;
	cgroup = catalog_cgroup(selector->catalog, shape->cgroup);
	return !cgroup || !cgroup->path || catalog_selects(selector->catalog, cgroup) ||
	       g_hash_table_contains(selector->undecided, cgroup);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct selector *selector = (struct selector *)sink;

	batch_filter(batch, 0, UINT64_MAX, may_be_selected, selector);
	if (batch->n_events)
		sink_batch(sink->next, batch);
	else
		batch_free(batch);
}

static void give_up_on(struct selector *selector, const struct cgroup *cgroup)
{
	if (!selector->warned)
		sink_warn(
			selector->sink.next, false,
			"-G cannot tell whether the new container %s is a restart, because its name "
			"was not found, and leaves out any such\n"
			"Give -G the path of the parent cgroup.",
			cgroup->container.name);
	selector->warned = true;
	selector->setup.reject(cgroup->key, selector->setup.data);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct selector *selector = (struct selector *)sink;
	uint64_t held = time;
	GHashTableIter iter;
	void *cgroup, *value;

	g_hash_table_iter_init(&iter, selector->undecided);
	while (g_hash_table_iter_next(&iter, &cgroup, &value)) {
		uint64_t since = GPOINTER_TO_SIZE(value);

		if (time < since + LONGEST_HOLD) {
			held = MIN(held, since);
		} else if (time > since + LONGEST_WAIT) {
			give_up_on(selector, cgroup);
			g_hash_table_iter_remove(&iter);
		}
	}
	if (time > selector->last_forgotten + FORGET_INTERVAL) {
		catalog_forget_cgroups(selector->catalog, selector->last_forgotten,
				       selector->undecided);
		selector->last_forgotten = time;
	}
	selector->watermark = time;
	sink_watermark(sink->next, held);
}

static void finish(struct sink *sink)
{
	struct selector *selector = (struct selector *)sink;
	GHashTableIter iter;
	void *cgroup;

	g_hash_table_iter_init(&iter, selector->undecided);
	while (g_hash_table_iter_next(&iter, &cgroup, NULL))
		give_up_on(selector, cgroup);
	g_hash_table_remove_all(selector->undecided);
}

static void free_stage(struct sink *sink)
{
	struct selector *selector = (struct selector *)sink;

	g_hash_table_unref(selector->undecided);
	catalog_free(selector->catalog);
	g_free(selector);
}

struct sink *selector_new(const struct selector_setup *setup, struct sink *next)
{
	struct selector *selector = g_new(struct selector, 1);
	const GArray *cgroups = setup->selection->cgroups;

	*selector = (struct selector){
		.sink = { take_note, take_batch, take_watermark, next, finish, free_stage },
		.setup = *setup,
		.catalog = catalog_new(),
		.undecided = g_hash_table_new(NULL, NULL),
	};
	for (unsigned int i = 0; i < cgroups->len; i++)
		select_path(selector, g_array_index(cgroups, struct selected_cgroup, i).path);
	return &selector->sink;
}
