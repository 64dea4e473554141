/* SPDX-License-Identifier: MIT */
/*
 * A pass is made of jobs. The first reads the system's stores, the second lists /home, and then one
 * for each home reads that user's stores, beside one for the engines inside containers. A thread
 * that touches a dead file system cannot be recalled, so it is left behind, with a reference to the
 * search. Its job is not started again until it returns, which makes a stuck home cost one thread
 * however many passes follow.
 */
#include "host/names/names.h"

#include "base/error.h"
#include "base/tables.h"
#include "host/access.h"
#include "host/confinement.h"
#include "host/rootfs.h"
#include "model/container.h"

/* The other homes are still read as long as fewer than this many are stuck. */
#define HOME_THREADS 16
/* A search has stalled when it has neither found a name nor finished a store for this long. */
#define STALL_TIME G_TIME_SPAN_SECOND

#define LOCK_UNTIL_RETURN(search) \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(search)->lock)

struct job {
	struct name_search *search; /* the job holds a reference */
	char *path;
	void (*run)(struct job *job);
	char *reading; /* the directory that it is in, or NULL */
	bool again;    /* it must run once more, for a pass that began after it did */
};

struct name_search {
	char *root;
	/* The system has a thread to itself, which stuck homes cannot use up. */
	GThreadPool *system_pool;
	GThreadPool *home_pool;

	GMutex lock; /* guards what follows, and each job's @reading and @again */
	GCond changed;
	GHashTable *jobs;    /* from path to job, for those that are queued or running */
	GHashTable *missing; /* from id to the number of the first pass that looks for it */
	GPtrArray *found;    /* the notes that have not been collected */
	size_t passes_started;
	size_t system_pass_begun, system_pass_done;
	gint64 last_progress;
	char *unreadable; /* about the first of the system's files that could not be read, or NULL
			   */
	bool abandoned;
};

static void search_clear(void *data)
{
	struct name_search *search = data;

	g_ptr_array_unref(search->found);
	g_hash_table_unref(search->missing);
	g_hash_table_unref(search->jobs);
	g_cond_clear(&search->changed);
	g_mutex_clear(&search->lock);
	g_free(search->unreadable);
	g_free(search->root);
}

static void queue_job(struct name_search *search, GThreadPool *pool, const char *path,
		      void (*run)(struct job *job))
{
	LOCK_UNTIL_RETURN(search);
	struct job *job = g_hash_table_lookup(search->jobs, path);

	if (job) {
		job->again = true;
	} else if (!search->abandoned) {
		job = g_new(struct job, 1);
		*job = (struct job){ g_atomic_rc_box_acquire(search), g_strdup(path), run,
				     .again = true };
		g_hash_table_insert(search->jobs, job->path, job);
		g_thread_pool_push(pool, job, NULL);
	}
}

/* Returns whether @job must run. If not, it is no longer among the search's jobs. */
static bool claim_job(struct job *job)
{
	struct name_search *search = job->search;
	LOCK_UNTIL_RETURN(search);

	g_clear_pointer(&job->reading, g_free);
	if (job->again && !search->abandoned) {
		job->again = false;
		return true;
	}
	g_hash_table_remove(search->jobs, job->path);
	g_cond_signal(&search->changed);
	return false;
}

static void work(void *data, void *unused)
{
	struct job *job = data;

	while (claim_job(job))
		job->run(job);
	g_atomic_rc_box_release_full(job->search, search_clear);
	g_free(job->path);
	g_free(job);
}

static bool is_wanted_in_pass(const struct name_search *search, const char *id, size_t pass)
{
	size_t first_pass = table_number(search->missing, id);

	return first_pass && first_pass <= pass;
}

/* An id that is added during a pass waits for the next, as this one has left the better stores. */
static bool is_wanted_from_system(const char *id, void *data)
{
	struct name_search *search = data;
	LOCK_UNTIL_RETURN(search);

	return is_wanted_in_pass(search, id, search->system_pass_begun);
}

/* A user's files must not rename a container that the system knows, so they get the second look. */
static bool is_wanted_from_home(const char *id, void *data)
{
	struct name_search *search = data;
	LOCK_UNTIL_RETURN(search);

	return is_wanted_in_pass(search, id, search->system_pass_done);
}

static void keep_names(const struct note *names, void *data)
{
	struct name_search *search = data;
	LOCK_UNTIL_RETURN(search);

	if (!g_hash_table_remove(search->missing, names->container.id))
		return;
	g_ptr_array_add(search->found, note_copy(names));
	search->last_progress = g_get_monotonic_time();
	g_cond_signal(&search->changed);
}

static void enter_directory(struct job *job, const char *path)
{
	LOCK_UNTIL_RETURN(job->search);

	g_free(job->reading);
	job->reading = g_build_filename(job->search->root, path, NULL);
}

static void read_store(struct job *job, const char *base, const struct store *store,
		       const struct store_visitor *visitor, GError **error)
{
	const char *root = job->search->root;
	g_autoptr(GPtrArray) paths = NULL;

	enter_directory(job, base);
	paths = store_locate(store, root, base, error);
	for (unsigned int i = 0; i < paths->len; i++) {
		enter_directory(job, paths->pdata[i]);
		if (!store_read(store, root, paths->pdata[i], visitor) && !*error)
			fail(error, "cannot read %s: Permission denied\n%s", job->reading,
			     access_remedy("CAP_DAC_READ_SEARCH"));
	}
}

static void read_stores(struct job *job, const char *base, const struct store *stores,
			bool (*wants)(const char *id, void *data))
{
	struct name_search *search = job->search;

	for (const struct store *store = stores; store->directory; store++) {
		g_autoptr(GError) error = NULL;

		read_store(job, base, store, &(struct store_visitor){ wants, keep_names, search },
			   &error);
		g_mutex_lock(&search->lock);
		/* A closed home is no sign that it has a store. */
		if (error && stores == system_stores && !search->unreadable)
			search->unreadable = g_strdup(error->message);
		search->last_progress = g_get_monotonic_time();
		g_mutex_unlock(&search->lock);
	}
}

static void read_home(struct job *job)
{
	read_stores(job, job->path, home_stores, is_wanted_from_home);
}

static void read_nested(struct job *job)
{
	read_stores(job, "/", nested_stores, is_wanted_from_home);
}

static void list_homes(struct job *job)
{
	g_autoptr(GDir) homes = NULL;

	enter_directory(job, job->path);
	homes = rootfs_list(job->search->root, job->path);
	for (const char *entry; homes && (entry = g_dir_read_name(homes));) {
		g_autofree char *home = g_build_filename(job->path, entry, NULL);

		queue_job(job->search, job->search->home_pool, home, read_home);
	}
}

static void read_system(struct job *job)
{
	struct name_search *search = job->search;
	bool any_missing;

	g_mutex_lock(&search->lock);
	search->system_pass_begun = search->passes_started;
	g_mutex_unlock(&search->lock);

	read_stores(job, "/", system_stores, is_wanted_from_system);
	read_stores(job, "/root", home_stores, is_wanted_from_system);

	g_mutex_lock(&search->lock);
	search->system_pass_done = search->system_pass_begun;
	any_missing = g_hash_table_size(search->missing);
	g_mutex_unlock(&search->lock);
	if (!any_missing)
		return;
	queue_job(search, search->home_pool, "/var/lib", read_nested);
	queue_job(search, search->home_pool, "/home", list_homes);
}

struct name_search *name_search_new(const char *root)
{
	struct name_search *search = g_atomic_rc_box_new0(struct name_search);

	search->root = g_strdup(root);
	search->system_pool = g_thread_pool_new(work, NULL, 1, FALSE, NULL);
	search->home_pool = g_thread_pool_new(work, NULL, HOME_THREADS, FALSE, NULL);
	g_mutex_init(&search->lock);
	g_cond_init(&search->changed);
	search->jobs = g_hash_table_new(g_str_hash, g_str_equal);
	search->missing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	search->found = g_ptr_array_new_with_free_func(g_free);
	return search;
}

void name_search_free(struct name_search *search)
{
	g_mutex_lock(&search->lock);
	search->abandoned = true;
	g_mutex_unlock(&search->lock);
	g_thread_pool_free(search->system_pool, FALSE, FALSE);
	g_thread_pool_free(search->home_pool, FALSE, FALSE);
	g_atomic_rc_box_release_full(search, search_clear);
}

void name_search_add(struct name_search *search, const char *id)
{
	LOCK_UNTIL_RETURN(search);

	if (!g_hash_table_contains(search->missing, id))
		g_hash_table_insert(search->missing, g_strdup(id),
				    GSIZE_TO_POINTER(search->passes_started + 1));
}

void name_search_add_path(struct name_search *search, const char *path)
{
	struct container_path container;

	container_path_parse(path, &container);
	for (const struct container_path *level = &container; level; level = level->outer)
		if (level->id)
			name_search_add(search, level->id);
	container_path_clear(&container);
}

void name_search_remove(struct name_search *search, const char *id)
{
	LOCK_UNTIL_RETURN(search);

	g_hash_table_remove(search->missing, id);
}

void name_search_start(struct name_search *search)
{
	g_mutex_lock(&search->lock);
	search->passes_started++;
	search->last_progress = g_get_monotonic_time();
	g_mutex_unlock(&search->lock);
	queue_job(search, search->system_pool, "/", read_system);
}

static bool is_worth_waiting(const struct name_search *search)
{
	return search->system_pass_done < search->passes_started ||
	       (g_hash_table_size(search->jobs) && g_hash_table_size(search->missing));
}

void name_search_collect(struct name_search *search, GTimeSpan timeout, struct sink *sink)
{
	gint64 deadline = g_get_monotonic_time() + timeout;
	g_autoptr(GPtrArray) found = NULL;

	g_mutex_lock(&search->lock);
	while (is_worth_waiting(search)) {
		gint64 until = MIN(deadline, search->last_progress + STALL_TIME);

		if (g_get_monotonic_time() >= until)
			break;
		g_cond_wait_until(&search->changed, &search->lock, until);
	}
	found = search->found;
	search->found = g_ptr_array_new_with_free_func(g_free);
	g_mutex_unlock(&search->lock);
	for (unsigned int i = 0; i < found->len; i++)
		sink_note(sink, found->pdata[i]);
}

static gboolean is_reading(void *path, void *job, void *unused)
{
	return ((const struct job *)job)->reading != NULL;
}

bool name_search_check(struct name_search *search, GError **error)
{
	LOCK_UNTIL_RETURN(search);
	const struct job *stuck = g_hash_table_find(search->jobs, is_reading, NULL);

	if (search->unreadable)
		return fail(error, "%s", search->unreadable);
	if (stuck && is_worth_waiting(search))
		return fail(error,
			    "reading %s takes too long\n"
			    "Repair or unmount the file system that it is on.",
			    stuck->reading);
	if (g_hash_table_size(search->missing) && g_str_equal(search->root, "/") &&
	    confinement_is_container())
		return fail(error, "this container cannot see the engines' files\n" MOUNT_THE_ROOT);
	return true;
}
