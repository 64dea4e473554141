/* SPDX-License-Identifier: MIT */
#include "source/perf/sideband.h"

#include <signal.h>

#include "base/units.h"
#include "decode/fields.h"
#include "host/access.h"
#include "host/files.h"
#include "host/procs.h"
#include "host/tracing.h"
#include "source/perf/own_work.h"
#include "source/perf/rings.h"
#include "source/perf/victims.h"

#define RESCAN_INTERVAL SECOND
#define POLL_INTERVAL (3 * SECOND)
#define ONLY_SIGKILL "sig == " G_STRINGIFY(SIGKILL)

enum {
	MKDIR,
	RMDIR,
	ATTACH,
	SIGNAL_SENT,
	SIGNAL_TAKEN,
	OOM_VICTIM,
	N_TRACEPOINTS
};

struct tracepoint {
	int id; /* -1 if it is not in use */
	struct field root, cgroup, path, pid, comm, signal, code;
};

struct sideband {
	struct ring_reader reader;
	struct sideband_request request;
	struct sink *sink;
	struct record_format format;
	struct rings *rings;
	struct own_work own_work;
	struct tracepoint tracepoints[N_TRACEPOINTS];
	struct victims *victims; /* or NULL */
	GHashTable *cgroups;	 /* the paths of those that exist, as far as is known, by key */
	bool stale;		 /* records were missed since the last scan */
	bool stopped;
	uint64_t last_scan;
};

static void take_cgroup(const struct sideband *sideband, uint64_t key, uint64_t time,
			const char *path)
{
	if (sideband->request.hierarchies->all[CGROUP_KEY_HIERARCHY(key)].mount)
		g_hash_table_insert(sideband->cgroups, GSIZE_TO_POINTER(key), g_strdup(path));
	sink_note(sideband->sink, NOTE(NOTE_CGROUP, cgroup, key, time, path));
}

static void take_removal(const struct sideband *sideband, uint64_t key, uint64_t time,
			 const char *path)
{
	g_hash_table_remove(sideband->cgroups, GSIZE_TO_POINTER(key));
	if (sideband->victims)
		victims_forget_cgroup(sideband->victims, key, path);
	sink_note(sideband->sink, NOTE(NOTE_CGROUP_GONE, cgroup, key, time, path));
}

static void take_cgroup_event(const struct sideband *sideband, int which, struct sample *sample)
{
	const struct tracepoint *point = &sideband->tracepoints[which];
	int hierarchy = hierarchies_index(sideband->request.hierarchies,
					  field_number(&point->root, &sample->raw));
	uint64_t id = field_number(&point->cgroup, &sample->raw);
	const char *path = field_text(&point->path, &sample->raw);
	uint64_t key;

	if (hierarchy < 0 || !path)
		return;
	key = CGROUP_KEY(hierarchy, id);
	if (which == MKDIR)
		take_cgroup(sideband, key, sample->time, path);
	else if (which == RMDIR)
		take_removal(sideband, key, sample->time, path);
	else if (sideband->request.tracked_hierarchies & 1U << hierarchy)
		sink_note(sideband->sink,
			  NOTE(NOTE_MEMBERSHIP, task, sample->time, 0,
			       field_number(&point->pid, &sample->raw), .cgroup = key));
}

static void take_kill_event(const struct sideband *sideband, int which, unsigned int cpu,
			    struct sample *sample)
{
	const struct tracepoint *point = &sideband->tracepoints[which];
	uint32_t pid = field_number(&point->pid, &sample->raw);

	if (which == OOM_VICTIM)
		victims_marked(sideband->victims, cpu, sample->tid, pid, sample->time);
	else if (field_number(&point->signal, &sample->raw) != SIGKILL)
		return;
	else if (which == SIGNAL_TAKEN)
		victims_dying(sideband->victims, sample->tid, sample->cgroup);
	else if (field_number(&point->code, &sample->raw) == SI_KERNEL)
		victims_signalled(sideband->victims, cpu, sample->tid, pid,
				  field_text(&point->comm, &sample->raw));
}

static void take_record(void *data, unsigned int cpu, const struct record *record)
{
	struct sideband *sideband = data;
	struct sample sample;
	struct cursor common;
	int id;

	if (record->type != PERF_RECORD_SAMPLE) {
		record_to_note(&sideband->format, record, &sideband->own_work.sink);
		return;
	}
	if (!record_parse_sample(&sideband->format, &record->body, &sample))
		return;
	common = sample.raw;
	id = cursor_u16(&common);
	for (int which = 0; which < N_TRACEPOINTS; which++) {
		if (sideband->tracepoints[which].id != id)
			continue;
		if (which <= ATTACH)
			take_cgroup_event(sideband, which, &sample);
		else
			take_kill_event(sideband, which, cpu, &sample);
	}
}

static void take_gap(void *data, unsigned int cpu, uint64_t start, uint64_t stop)
{
	((struct sideband *)data)->stale = true;
}

static void take_found_cgroup(uint64_t key, const char *path, void *sideband)
{
	take_cgroup(sideband, key, 0, path);
}

/*
 * The record of a cgroup's removal may be among the lost ones, so those that are gone are told too.
 */
static void scan_cgroups(struct sideband *sideband, uint64_t time)
{
	const struct hierarchies *hierarchies = sideband->request.hierarchies;
	g_autoptr(GHashTable) before = sideband->cgroups;
	GHashTableIter iter;
	void *key, *path;

	sideband->cgroups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++)
		hierarchies_walk(hierarchies, hierarchy, take_found_cgroup, sideband);
	if (!before)
		return;
	g_hash_table_iter_init(&iter, before);
	while (g_hash_table_iter_next(&iter, &key, &path))
		if (!g_hash_table_contains(sideband->cgroups, key))
			take_removal(sideband, GPOINTER_TO_SIZE(key), time, path);
}

static unsigned int scan(struct sideband *sideband, uint64_t time)
{
	const struct sideband_request *request = &sideband->request;

	sideband->stale = false;
	sideband->last_scan = time;
	scan_cgroups(sideband, time);
	if (!request->tasks && !request->tracked_hierarchies)
		return 0;
	return procs_describe(request->hierarchies, request->tracked_hierarchies,
			      request->namespaces, time, sideband->sink);
}

static void start(struct ring_reader *reader)
{
	struct sideband *sideband = (struct sideband *)reader;
	unsigned int forbidden;

	/* Enabling comes first, so that nothing falls between the scan and the records. */
	rings_enable(sideband->rings, true);
	forbidden = scan(sideband, 0);
	if (!forbidden)
		return;
	/*
	 * A security module may close a few tasks even to root, and nothing can be done about that.
	 */
	sink_fact(sideband->sink, "tasks with hidden namespaces", "%u", forbidden);
	if (!access_has_capability(CAP_SYS_PTRACE))
		sink_warn(
			sideband->sink, false,
			"the namespaces of %u running tasks are unknown: reading them takes CAP_SYS_PTRACE",
			forbidden);
}

static void stop(struct ring_reader *reader)
{
	struct sideband *sideband = (struct sideband *)reader;

	rings_enable(sideband->rings, false);
	sideband->stopped = true;
}

static uint64_t drain(struct ring_reader *reader)
{
	const struct sideband *sideband = (struct sideband *)reader;
	uint64_t watermark = rings_drain(sideband->rings);

	if (!sideband->victims)
		return watermark;
	while (victims_look_up(sideband->victims))
		rings_drain(sideband->rings);
	victims_flush(sideband->victims, sideband->cgroups, sideband->sink);
	return watermark;
}

static void flush(struct ring_reader *reader)
{
	struct sideband *sideband = (struct sideband *)reader;
	uint64_t now = host_now();

	sideband->stale |= rings_report_loss(sideband->rings) ||
			   (sideband->request.polls && now - sideband->last_scan > POLL_INTERVAL);
	if (sideband->stale && (sideband->stopped || now - sideband->last_scan > RESCAN_INTERVAL))
		scan(sideband, now);
}

static void release(struct ring_reader *reader)
{
	struct sideband *sideband = (struct sideband *)reader;

	rings_free(sideband->rings);
	victims_free(sideband->victims);
	g_clear_pointer(&sideband->cgroups, g_hash_table_unref);
	g_free(sideband);
}

static bool want_tracepoint(struct sideband *sideband, int which, GArray *events, GError **error)
{
	static const struct {
		const char *name, *root, *cgroup, *path, *filter;
	} known[N_TRACEPOINTS] = {
		[MKDIR] = { "cgroup:cgroup_mkdir", "root", "id", "path" },
		[RMDIR] = { "cgroup:cgroup_rmdir", "root", "id", "path" },
		[ATTACH] = { "cgroup:cgroup_attach_task", "dst_root", "dst_id", "dst_path" },
		[SIGNAL_SENT] = { "signal:signal_generate", "", "", "", ONLY_SIGKILL },
		[SIGNAL_TAKEN] = { "signal:signal_deliver", "", "", "", ONLY_SIGKILL },
		[OOM_VICTIM] = { OOM_TRACEPOINT, "", "", "" },
	};
	struct tracepoint *point = &sideband->tracepoints[which];
	g_autofree char *format = tracing_read_format(known[which].name, NULL);
	g_autoptr(FieldList) fields = NULL;
	/* A victim's files do not last, so a kill wakes the thread at once. */
	struct ring_event event = {
		.attr = { .type = PERF_TYPE_TRACEPOINT, .wakeup_events = which == OOM_VICTIM },
		.name = known[which].name,
		.filter = known[which].filter,
	};

	point->id = -1;
	if (!format || (which == ATTACH && !sideband->request.tracked_hierarchies) ||
	    (which > ATTACH && !sideband->request.oom_kills))
		return true;
	fields = field_list_parse(event.name, format, error);
	if (!fields)
		return false;
	*point = (struct tracepoint){
		(int)field_list_id(fields),
		field_list_find(fields, known[which].root),
		field_list_find(fields, known[which].cgroup),
		field_list_find(fields, known[which].path),
		field_list_find(fields, "pid"),
		field_list_find(fields, "comm"),
		field_list_find(fields, "sig"),
		field_list_find(fields, "code"),
	};
	event.attr.config = point->id;
	g_array_append_val(events, event);
	return true;
}

static uint64_t choose_sample_type(const struct sideband_request *request)
{
	uint64_t type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;

	return request->oom_kills && rings_probe(PERF_SAMPLE_CGROUP) ? type | PERF_SAMPLE_CGROUP :
								       type;
}

struct ring_reader *sideband_open(const struct sideband_request *request, struct sink *sink,
				  GError **error)
{
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct ring_event));
	g_autofree struct sideband *sideband = g_new0(struct sideband, 1);
	const struct ring_event tasks = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .task = request->tasks || request->tracked_hierarchies,
			  .comm = request->tasks,
			  .namespaces = request->namespaces },
		.name = "the task events",
	};

	sideband->request = *request;
	sideband->sink = sink;
	own_work_init(&sideband->own_work, sink);
	sideband->format = record_format_of(choose_sample_type(request), 0, true);
	g_array_append_val(events, tasks);
	for (int which = 0; which < N_TRACEPOINTS; which++)
		if (!want_tracepoint(sideband, which, events, error))
			return NULL;
	sideband->rings = rings_open(
		&(struct rings_request){
			.events = events,
			.sample_type = sideband->format.sample_type,
			.n_cpus = request->polls ? 0 : request->n_cpus,
			.bytes = request->ring_bytes,
			.may_shrink = true,
			.cause = LOSS_SIDE_BAND,
			.sink = sink,
			.record = take_record,
			.gap = take_gap,
			.data = sideband,
		},
		error);
	if (!sideband->rings)
		return NULL;
	if (request->oom_kills)
		sideband->victims = victims_new(request->hierarchies, request->n_cpus);
	sideband->reader = (struct ring_reader){
		rings_fd(sideband->rings),   start, drain, flush, stop, release,
		rings_bytes(sideband->rings)
	};
	return &((struct sideband *)g_steal_pointer(&sideband))->reader;
}
