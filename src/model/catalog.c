/* SPDX-License-Identifier: MIT */
#include "model/catalog.h"

#include "model/clock_setting.h"
#include "model/user_frame.h"

/* More of these than a real recording has would only slow each lookup. */
#define MAX_LIST_LENGTH 4096
#define MAX_LISTED_CPUS 8

static void cgroup_free(void *data)
{
	struct cgroup *cgroup = data;

	container_path_clear(&cgroup->container);
	g_free(cgroup->path);
	g_free(cgroup);
}

static void cache_free(void *data)
{
	struct listed_cache *cache = data;

	g_free(cache->at[PHASE_START]);
	g_free(cache->at[PHASE_END]);
	g_free(cache);
}

static void take_note(struct sink *sink, const struct note *note)
{
	catalog_apply((struct catalog *)sink, note);
}

struct catalog *catalog_new(void)
{
	struct catalog *catalog = g_new0(struct catalog, 1);

	catalog->sink.note = take_note;
	catalog->recording = note_copy(NOTE(NOTE_RECORDING, recording, .page_size = 4096));
	catalog->facts = g_ptr_array_new_with_free_func(g_free);
	catalog->warnings = g_ptr_array_new_with_free_func(g_free);
	catalog->gfp_flags = g_ptr_array_new_with_free_func(g_free);
	catalog->selections = g_ptr_array_new_with_free_func(g_free);
	catalog->gaps = g_ptr_array_new_with_free_func(g_free);

	catalog->slab_changes = g_ptr_array_new_with_free_func(g_free);
	catalog->oom_kills = g_ptr_array_new_with_free_func(g_free);
	catalog->clocks = g_ptr_array_new_with_free_func(g_free);
	catalog->labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	catalog->stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	catalog->symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	catalog->losses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	catalog->containers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	catalog->cgroups = g_hash_table_new_full(NULL, NULL, NULL, cgroup_free);
	catalog->pod_uids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	catalog->pod_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	catalog->selected_paths = g_hash_table_new(g_str_hash, g_str_equal);
	catalog->unused_stacks = g_hash_table_new(NULL, NULL);
	catalog->unused_frames = g_hash_table_new(NULL, NULL);
	catalog->caches = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, cache_free);
	catalog->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	catalog->history = history_new();
	catalog->source_lines =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		domain_free(catalog->domains[i]);
	for (size_t i = 0; i < LIMIT_TYPES; i++) {
		if (catalog->types[i])
			g_free(catalog->types[i]->name);
		g_free(catalog->types[i]);
	}
	g_ptr_array_unref(catalog->facts);
	g_ptr_array_unref(catalog->warnings);
	g_ptr_array_unref(catalog->gfp_flags);
	g_ptr_array_unref(catalog->selections);
	g_ptr_array_unref(catalog->gaps);
	g_free(catalog->free_pages[PHASE_START]);
	g_free(catalog->free_pages[PHASE_END]);
	g_ptr_array_unref(catalog->slab_changes);
	g_ptr_array_unref(catalog->oom_kills);
	g_ptr_array_unref(catalog->clocks);
	g_hash_table_unref(catalog->labels);
	g_hash_table_unref(catalog->stacks);
	g_hash_table_unref(catalog->symbols);
	g_hash_table_unref(catalog->losses);
	g_hash_table_unref(catalog->containers);
	g_hash_table_unref(catalog->cgroups);
	g_hash_table_unref(catalog->pod_uids);
	g_hash_table_unref(catalog->pod_names);
	g_hash_table_unref(catalog->selected_paths);
	g_hash_table_unref(catalog->unused_stacks);
	g_hash_table_unref(catalog->unused_frames);
	g_hash_table_unref(catalog->caches);
	g_hash_table_unref(catalog->binaries);
	g_hash_table_unref(catalog->source_lines);
	snapshot_free(catalog->snapshot);
	history_free(catalog->history);
	snapshot_free(catalog->first_snapshot);
	domain_free(catalog->all);
	g_free(catalog->recording);
	g_free(catalog);
}

static void define_clock(const struct catalog *catalog, const struct note *note)
{
	unsigned int count = catalog->clocks->len;
	const struct note *last = count ? catalog->clocks->pdata[count - 1] : NULL;

	if (!note->clock.wall ||
	    (last && (note->clock.time < last->clock.time || !clock_setting_was_set(last, note))))
		return;
	if (last && note->clock.time == last->clock.time)
		g_ptr_array_set_size(catalog->clocks, (int)count - 1);
	g_ptr_array_add(catalog->clocks, note_copy(note));
}

static void define_recording(struct catalog *catalog, const struct note *note)
{
	const struct note clock = clock_setting_of_recording(note);
	uint64_t page_size = note->recording.page_size;

	define_clock(catalog, &clock);
	g_free(catalog->recording);
	catalog->recording = note_copy(note);
	if (page_size < 1024 || page_size > 1 << 20)
		catalog->recording->recording.page_size = 4096;
}

static void define_domain(struct catalog *catalog, const struct note *note)
{
	struct domain *domain;

	if (note->domain.id >= LIMIT_DOMAINS || catalog->domains[note->domain.id])
		return;
	catalog->domains[note->domain.id] = domain = domain_new(note);
	if (domain->kind == KIND_UNTOLD)
		return;
	if (!catalog->all)
		catalog->all = domain_new_sum();
	domain_add_part(catalog->all, domain);
}

static void define_type(struct catalog *catalog, const struct note *note)
{
	uint64_t id = note->event_type.id;
	uint64_t domain = note->event_type.domain;

	if (id >= LIMIT_TYPES || catalog->types[id] || domain >= LIMIT_DOMAINS ||
	    !catalog->domains[domain])
		return;
	catalog->types[id] = g_new(struct event_type, 1);
	catalog->types[id]->domain = catalog->domains[domain];
	catalog->types[id]->name = g_strdup(note->event_type.name);
}

/* A pod's name is known once both the cgroup and the names of one of its containers are. */
static void name_pod_of(struct catalog *catalog, const char *id)
{
	const struct note *names = g_hash_table_lookup(catalog->containers, id);
	const char *uid = g_hash_table_lookup(catalog->pod_uids, id);

	if (names && uid && *names->container.pod)
		g_hash_table_insert(catalog->pod_names, g_strdup(uid),
				    g_strdup(names->container.pod));
}

/* Only the outermost container counts, as its tenant chooses the paths below it. */
static void place_in_pod(struct catalog *catalog, const struct container_path *container)
{
	if (!container->id || !container->pod_uid || container->outer)
		return;
	g_hash_table_insert(catalog->pod_uids, g_strdup(container->id),
			    g_strdup(container->pod_uid));
	name_pod_of(catalog, container->id);
}

static void define_cgroup(struct catalog *catalog, const struct note *note)
{
	struct cgroup *cgroup = catalog_cgroup(catalog, note->cgroup.key);

	if (!cgroup)
		return;
	if (note->type == NOTE_CGROUP_GONE)
		cgroup->gone = MAX(note->cgroup.time, 1);
	else
		cgroup->born = MAX(note->cgroup.time, cgroup->born);
	if (cgroup->path || note->cgroup.path[0] != '/')
		return;
	cgroup->path = g_strdup(note->cgroup.path);
	container_path_parse(cgroup->path, &cgroup->container);
	place_in_pod(catalog, &cgroup->container);
}

static void append(GPtrArray *list, const struct note *note)
{
	if (list->len < MAX_LIST_LENGTH)
		g_ptr_array_add(list, note_copy(note));
}

/* Whatever else is dropped from a full list, a report must still hear that data is missing. */
static void add_warning(const struct catalog *catalog, const struct note *note)
{
	if (note->warning.incomplete && catalog->warnings->len == MAX_LIST_LENGTH)
		g_ptr_array_set_size(catalog->warnings, MAX_LIST_LENGTH - 1);
	append(catalog->warnings, note);
}

static void count_loss(struct catalog *catalog, const struct note *note)
{
	void *key = loss_key(note);
	const struct note *known = g_hash_table_lookup(catalog->losses, key);
	uint64_t before = known ? known->loss.count : 0;

	if (note->loss.cause >= N_LOSS_CAUSES)
		sink_warn(&catalog->sink, true,
			  "events are missing, for a cause that only a newer kmem can name");
	if (note->loss.cause >= N_LOSS_CAUSES || note->loss.count <= before)
		return;
	catalog->loss[note->loss.cause] += note->loss.count - before;
	g_hash_table_insert(catalog->losses, key, note_copy(note));
}

static void add_selection(struct catalog *catalog, const struct note *note)
{
	struct note *copy;

	if (g_hash_table_contains(catalog->selected_paths, note->selection.path))
		return;
	copy = note_copy(note);
	g_ptr_array_add(catalog->selections, copy);
	g_hash_table_add(catalog->selected_paths, (char *)copy->selection.path);
}

static void define_charging(struct catalog *catalog, const struct note *note)
{
	enum charging told = note->memory_controller.charges ? CHARGING_ON : CHARGING_OFF;
	bool agrees = catalog->charging == CHARGING_UNTOLD || catalog->charging == told;

	catalog->charging = agrees ? told : CHARGING_UNKNOWN;
	catalog->memory_hierarchy = note->memory_controller.hierarchy % LIMIT_HIERARCHIES;
}

static void define_cache(struct catalog *catalog, const struct note *note)
{
	struct listed_cache *cache = g_hash_table_lookup(catalog->caches, note->slab_cache.name);
	uint64_t phase = note->slab_cache.phase;
	struct note *copy;

	if (phase >= N_PHASES || (cache && cache->at[phase]))
		return;
	copy = note_copy(note);
	if (!cache)
		g_hash_table_insert(catalog->caches, (char *)copy->slab_cache.name,
				    cache = g_new0(struct listed_cache, 1));
	cache->at[phase] = copy;
	cache->last = cache->at[PHASE_END] ? cache->at[PHASE_END] : copy;
	catalog->has_merged_caches |= *copy->slab_cache.aliases != '\0';
}

static void add_to_snapshot(struct catalog *catalog, const struct note *note)
{
	uint64_t number = note->snapshot.number;
	struct cgroup *cgroup = note_has_payer(note) ? g_hash_table_lookup(catalog->cgroups,
									   KEY(note->paid.cgroup)) :
						       NULL;
	bool is_new_header;

	if (cgroup)
		cgroup->wanted_until = number + SNAPSHOTS_REMEMBERED;
	if (catalog->snapshot && catalog->snapshot->number < number) {
		if (!catalog->first_snapshot)
			catalog->first_snapshot = g_steal_pointer(&catalog->snapshot);
		g_clear_pointer(&catalog->snapshot, snapshot_free);
	}
	if (!catalog->snapshot)
		catalog->snapshot = snapshot_new(number);
	if (catalog->snapshot->number != number)
		return;
	is_new_header = note->type == NOTE_SNAPSHOT && !catalog->snapshot->header;
	snapshot_add(catalog->snapshot, note);
	/* The header comes after the holdings and the holders. */
	if (is_new_header)
		history_add(catalog->history, catalog->snapshot);
}

/* The first definition stays, because its strings may be in use. */
static void define(GHashTable *table, uint64_t id, const struct note *note)
{
	if (!g_hash_table_contains(table, KEY(id)))
		g_hash_table_insert(table, KEY(id), note_copy(note));
}

/* A stack is defined again if the application's frames come after the kernel's. */
static void define_stack(const struct catalog *catalog, const struct note *note)
{
	const struct note *known = catalog_stack(catalog, note->stack.id);

	if (!known || known->stack.depth < note->stack.depth)
		g_hash_table_insert(catalog->stacks, KEY((uint32_t)note->stack.id),
				    note_copy(note));
}

static void define_symbol(const struct catalog *catalog, const struct note *note)
{
	uint64_t address = note->symbol.address;
	GArray *lines = is_user_frame(address) && !catalog_symbol(catalog, address) ?
				user_frame_parse_lines(note->symbol.lines) :
				NULL;

	if (lines)
		g_hash_table_insert(catalog->source_lines, KEY(address), lines);
	define(catalog->symbols, address, note);
	g_hash_table_remove(catalog->unused_frames, KEY(address));
}

void catalog_apply(struct catalog *catalog, const struct note *note)
{
	struct note *copy;

	switch (note->type) {
	case NOTE_RECORDING:
		define_recording(catalog, note);
		break;
	case NOTE_FACT:
		append(catalog->facts, note);
		break;
	case NOTE_WARNING:
		add_warning(catalog, note);
		break;
	case NOTE_DOMAIN:
		define_domain(catalog, note);
		break;
	case NOTE_EVENT_TYPE:
		define_type(catalog, note);
		break;
	case NOTE_GFP_FLAG:
		append(catalog->gfp_flags, note);
		gfp_masks_learn(&catalog->gfp, note->gfp_flag.name, note->gfp_flag.mask);
		break;
	case NOTE_LABEL:
		define(catalog->labels, note->label.id, note);
		break;
	case NOTE_STACK:
		define_stack(catalog, note);
		break;
	case NOTE_SYMBOL:
		define_symbol(catalog, note);
		break;
	case NOTE_CGROUP:
	case NOTE_CGROUP_GONE:
		define_cgroup(catalog, note);
		break;
	case NOTE_CONTAINER:
		copy = note_copy(note);
		g_hash_table_replace(catalog->containers, (char *)copy->container.id, copy);
		name_pod_of(catalog, copy->container.id);
		break;
	case NOTE_BINARY:
		copy = note_copy(note);
		g_hash_table_replace(catalog->binaries, (char *)copy->binary.module, copy);
		break;
	case NOTE_SELECTION:
		add_selection(catalog, note);
		break;
	case NOTE_MEMORY_CONTROLLER:
		define_charging(catalog, note);
		break;
	case NOTE_STACK_UNUSED:
		g_hash_table_insert(catalog->unused_stacks, KEY(note->stack_unused.id),
				    KEY(note->stack_unused.time));
		break;
	case NOTE_FRAME_UNUSED:
		g_hash_table_add(catalog->unused_frames, KEY(note->frame_unused.address));
		break;
	case NOTE_LOSS:
		count_loss(catalog, note);
		break;
	case NOTE_GAP:
		append(catalog->gaps, note);
		break;
	case NOTE_OOM_KILL:
		g_ptr_array_add(catalog->oom_kills, note_copy(note));
		break;
	case NOTE_CLOCK:
		define_clock(catalog, note);
		break;
	case NOTE_SLAB_CHANGE:
		g_ptr_array_add(catalog->slab_changes, note_copy(note));
		break;
	case NOTE_SLAB_CACHE:
		define_cache(catalog, note);
		break;
	case NOTE_FREE_PAGES:
		if (note->free_pages.phase < N_PHASES &&
		    !catalog->free_pages[note->free_pages.phase])
			catalog->free_pages[note->free_pages.phase] = note_copy(note);
		break;
	default:
		if (note_is_of_snapshot(note))
			add_to_snapshot(catalog, note);
	}
}

const struct domain *catalog_domain(const struct catalog *catalog, const char *name)
{
	if (!name)
		return NULL;
	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		if (catalog->domains[i] && g_ascii_strcasecmp(catalog->domains[i]->name, name) == 0)
			return catalog->domains[i];
	return g_ascii_strcasecmp(name, ALL_DOMAIN) == 0 ? catalog->all : NULL;
}

const struct domain *catalog_domain_of_kind(const struct catalog *catalog, enum kind kind)
{
	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		if (catalog->domains[i] && catalog->domains[i]->kind == kind)
			return catalog->domains[i];
	return NULL;
}

const char *catalog_fact(const struct catalog *catalog, const char *name)
{
	for (unsigned int i = 0; i < catalog->facts->len; i++) {
		const struct note *note = catalog->facts->pdata[i];

		if (g_str_equal(note->fact.name, name))
			return note->fact.value;
	}
	return NULL;
}

const char *catalog_label(const struct catalog *catalog, uint32_t id)
{
	const struct note *note = g_hash_table_lookup(catalog->labels, KEY(id));

	return note ? note->label.text : NULL;
}

const struct note *catalog_stack(const struct catalog *catalog, uint32_t id)
{
	return g_hash_table_lookup(catalog->stacks, KEY(id));
}

const struct note *catalog_symbol(const struct catalog *catalog, uint64_t address)
{
	return g_hash_table_lookup(catalog->symbols, KEY(address));
}

const GArray *catalog_source_lines(const struct catalog *catalog, uint64_t address)
{
	return g_hash_table_lookup(catalog->source_lines, KEY(address));
}

const struct note *catalog_cache(const struct catalog *catalog, const char *name)
{
	const struct listed_cache *cache = name ? g_hash_table_lookup(catalog->caches, name) : NULL;

	return cache ? cache->last : NULL;
}

const char *catalog_aliases(const struct catalog *catalog, const char *cache)
{
	const struct note *note = catalog_cache(catalog, cache);

	return note && *note->slab_cache.aliases ? note->slab_cache.aliases : NULL;
}

bool catalog_is_of_same_boot(const struct catalog *catalog, const struct catalog *other)
{
	const char *boot = catalog_fact(catalog, FACT_BOOT);

	return boot && g_strcmp0(boot, catalog_fact(other, FACT_BOOT)) == 0;
}

bool catalog_tells_change(const struct catalog *catalog)
{
	return catalog->first_snapshot && catalog->first_snapshot->header &&
	       catalog->snapshot->header;
}

bool catalog_has_history(const struct catalog *catalog)
{
	return catalog->history->snapshots > (catalog_is_snapshot_only(catalog) ? 1 : 2);
}

bool catalog_is_snapshot_only(const struct catalog *catalog)
{
	/* This is kmem watch in its first interval. Every sample would have a stack. */
	if (catalog_fact(catalog, FACT_RUN) && !g_hash_table_size(catalog->stacks) &&
	    !catalog_tells_change(catalog))
		return catalog->snapshot;
	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		if (catalog->domains[i])
			return false;
	return catalog->snapshot;
}

struct cgroup *catalog_cgroup(struct catalog *catalog, uint64_t key)
{
	struct cgroup *cgroup = g_hash_table_lookup(catalog->cgroups, KEY(key));

	if (cgroup || !key)
		return cgroup;
	cgroup = g_new0(struct cgroup, 1);
	cgroup->key = key;
	g_hash_table_insert(catalog->cgroups, KEY(key), cgroup);
	return cgroup;
}

static gboolean is_unreferenced(void *id, void *container, void *referenced)
{
	return !g_hash_table_contains(referenced, id);
}

static void add_cgroup_keys(GHashTable *set, const GPtrArray *notes)
{
	for (unsigned int i = 0; i < notes->len; i++) {
		const struct note *note = notes->pdata[i];

		if (note_has_payer(note))
			g_hash_table_add(set, KEY(note->paid.cgroup));
		else if (note->type == NOTE_OOM_KILL)
			g_hash_table_add(set, KEY(note->oom_kill.cgroup));
	}
}

static void add_track_key(void *track, void *same, void *set)
{
	g_hash_table_add(set, KEY(((const struct history_track *)track)->cgroup));
}

static GHashTable *cgroup_keys_in_notes(const struct catalog *catalog)
{
	GHashTable *set = g_hash_table_new(NULL, NULL);

	g_hash_table_foreach(catalog->history->tracks, add_track_key, set);
	add_cgroup_keys(set, catalog->oom_kills);
	if (catalog->snapshot)
		add_cgroup_keys(set, catalog->snapshot->notes);
	if (catalog->first_snapshot)
		add_cgroup_keys(set, catalog->first_snapshot->notes);
	return set;
}

void catalog_forget_cgroups(struct catalog *catalog, uint64_t time, GHashTable *in_use)
{
	g_autoptr(GHashTable) noted = cgroup_keys_in_notes(catalog);
	g_autoptr(GHashTable) referenced = g_hash_table_new(g_str_hash, g_str_equal);
	uint64_t last_snapshot = catalog->snapshot ? catalog->snapshot->number : 0;
	struct cgroup *cgroup;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup)) {
		if (cgroup->gone && cgroup->gone < time && cgroup->wanted_until <= last_snapshot &&
		    !g_hash_table_contains(noted, KEY(cgroup->key)) &&
		    !(in_use && g_hash_table_contains(in_use, cgroup))) {
			g_hash_table_iter_remove(&iter);
			continue;
		}
		for (const struct container_path *level = &cgroup->container; level;
		     level = level->outer) {
			if (level->id)
				g_hash_table_add(referenced, level->id);
			if (level->pod_uid)
				g_hash_table_add(referenced, level->pod_uid);
		}
	}
	g_hash_table_foreach_remove(catalog->pod_uids, is_unreferenced, referenced);
	g_hash_table_foreach_remove(catalog->pod_names, is_unreferenced, referenced);
	g_hash_table_foreach_remove(catalog->containers, is_unreferenced, referenced);
}

static void add_user_frames(void *id, void *note, void *set)
{
	const struct note *stack = note;

	for (size_t i = stack_kernel_depth(stack); i < stack->stack.depth; i++)
		g_hash_table_add(set, KEY(stack->stack.frames[i]));
}

static void forget_frames(const struct catalog *catalog)
{
	g_autoptr(GHashTable) in_use = g_hash_table_new(NULL, NULL);
	GHashTableIter iter;
	void *frame;

	g_hash_table_foreach(catalog->stacks, add_user_frames, in_use);
	g_hash_table_iter_init(&iter, catalog->unused_frames);
	while (g_hash_table_iter_next(&iter, &frame, NULL)) {
		if (g_hash_table_contains(in_use, frame))
			continue;
		g_hash_table_remove(catalog->symbols, frame);
		g_hash_table_remove(catalog->source_lines, frame);
		g_hash_table_iter_remove(&iter);
	}
}

void catalog_forget_stacks(struct catalog *catalog, uint64_t time, GHashTable *in_use)
{
	GHashTableIter iter;
	void *id, *since;

	g_hash_table_iter_init(&iter, catalog->unused_stacks);
	while (g_hash_table_iter_next(&iter, &id, &since)) {
		if (GPOINTER_TO_SIZE(since) < time && !g_hash_table_contains(in_use, id)) {
			g_hash_table_remove(catalog->stacks, id);
			g_hash_table_iter_remove(&iter);
		}
	}
	if (g_hash_table_size(catalog->unused_frames))
		forget_frames(catalog);
}

static int compare_losses(const void *left, const void *right)
{
	const struct note *a = left;
	const struct note *b = right;

	if (a->loss.cpu != b->loss.cpu)
		return a->loss.cpu < b->loss.cpu ? -1 : 1;
	return (int)a->loss.cause - (int)b->loss.cause;
}

GList *catalog_losses(const struct catalog *catalog)
{
	return g_list_sort(g_hash_table_get_values(catalog->losses), compare_losses);
}

char *catalog_lossy_cpus(const struct catalog *catalog)
{
	g_autoptr(GList) losses = catalog_losses(catalog);
	GString *where = g_string_new(NULL);
	unsigned int count = 0;

	for (const GList *item = losses; item; item = item->next) {
		const struct note *note = item->data;

		if (note->loss.cause == LOSS_RING_FULL && note->loss.cpu != LOSS_ANY_CPU &&
		    count++ < MAX_LISTED_CPUS)
			g_string_append_printf(
				where, "%sCPU %" G_GUINT64_FORMAT ": %" G_GUINT64_FORMAT,
				where->len ? ", " : " (", note->loss.cpu, note->loss.count);
	}
	if (count)
		g_string_append(where, count > MAX_LISTED_CPUS ? ", ...)" : ")");
	return g_string_free(where, FALSE);
}

enum charging catalog_charging(const struct catalog *catalog)
{
	/* This capture says nothing of the controller, and has figures but none of a cgroup. */
	if (catalog->charging == CHARGING_UNTOLD &&
	    (catalog->free_pages[PHASE_START] || g_hash_table_size(catalog->caches)))
		return CHARGING_UNKNOWN;
	return catalog->charging;
}

bool catalog_selects(const struct catalog *catalog, const struct cgroup *cgroup)
{
	g_autofree char *path = NULL;

	if (!catalog->selections->len)
		return true;
	if (!cgroup || !cgroup->path)
		return false;
	path = g_strdup(cgroup->path);
	while (!g_hash_table_contains(catalog->selected_paths, path))
		if (!cgroup_path_go_up(path))
			return false;
	return true;
}

/* Every task that a person starts is in a login session, which therefore says little. */
static int rank(const struct cgroup *cgroup)
{
	const char *name = cgroup->container.name;

	switch (cgroup->container.kind) {
	case CONTAINER_ROOT:
		return 0;
	case CONTAINER_GUEST:
		return 3;
	default:
		return g_str_has_prefix(name, "session-") || g_str_equal(name, "init.scope") ? 1 :
											       2;
	}
}

const struct cgroup *cgroup_prefer(const struct cgroup *first, const struct cgroup *second)
{
	if (!first || !second)
		return first ? first : second;
	if (!first->path || !second->path)
		return first;
	return rank(second) > rank(first) ? second : first;
}

bool cgroup_path_within(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return strncmp(path, ancestor, length) == 0 &&
	       (length == 1 || path[length] == '/' || !path[length]);
}

bool cgroup_path_go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || !slash[1])
		return false;
	slash[slash == path] = '\0';
	return true;
}
