/* SPDX-License-Identifier: MIT */
#include "source/perf/sideband.h"

#include "base/units.h"
#include "decode/fields.h"
#include "host/access.h"
#include "host/files.h"
#include "host/procs.h"
#include "host/tracing.h"
#include "source/perf/rings.h"

#define RING_BYTES (1U << 20)
#define RESCAN_INTERVAL SECOND

enum {
	MKDIR,
	RMDIR,
	ATTACH,
	OOM_VICTIM,
	N_TRACEPOINTS
};

struct tracepoint {
	int id; /* -1 if it is not in use */
	struct field root, cgroup, path, pid, comm;
};

struct sideband {
	struct ring_reader reader;
	struct sideband_request request;
	struct sink *sink;
	struct record_format format;
	struct rings *rings;
	struct tracepoint tracepoints[N_TRACEPOINTS];
	GHashTable *cgroups; /* the keys of those that exist, as far as is known */
	bool stale;	     /* records were missed since the last scan */
	bool stopped;
	uint64_t last_scan;
};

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
	if (which == RMDIR)
		g_hash_table_remove(sideband->cgroups, GSIZE_TO_POINTER(key));
	else if (which == MKDIR && sideband->request.hierarchies->all[hierarchy].mount)
		g_hash_table_add(sideband->cgroups, GSIZE_TO_POINTER(key));
	if (which != ATTACH)
		sink_note(sideband->sink, NOTE(which == MKDIR ? NOTE_CGROUP : NOTE_CGROUP_GONE,
					       cgroup, key, sample->time, path));
	else if (sideband->request.tracked_hierarchies & 1U << hierarchy)
		sink_note(sideband->sink,
			  NOTE(NOTE_MEMBERSHIP, task, sample->time, 0,
			       field_number(&point->pid, &sample->raw), .cgroup = key));
}

static void take_victim(const struct sideband *sideband, struct sample *sample)
{
	const struct tracepoint *point = &sideband->tracepoints[OOM_VICTIM];

	sink_note(sideband->sink, NOTE(NOTE_OOM_KILL, oom_kill, sample->time,
				       field_number(&point->pid, &sample->raw),
				       .comm = field_text(&point->comm, &sample->raw)));
}

static void take_record(void *data, unsigned int cpu, const struct record *record)
{
	const struct sideband *sideband = data;
	struct sample sample;
	struct cursor common;
	int id;

	if (record->type != PERF_RECORD_SAMPLE) {
		record_to_note(&sideband->format, record, sideband->sink);
		return;
	}
	if (!record_parse_sample(&sideband->format, &record->body, &sample))
		return;
	common = sample.raw;
	id = cursor_u16(&common);
	if (sideband->tracepoints[OOM_VICTIM].id == id)
		take_victim(sideband, &sample);
	for (int which = MKDIR; which <= ATTACH; which++)
		if (sideband->tracepoints[which].id == id)
			take_cgroup_event(sideband, which, &sample);
}

static void take_gap(void *data, unsigned int cpu, uint64_t start, uint64_t stop)
{
	((struct sideband *)data)->stale = true;
}

static void take_cgroup(uint64_t key, const char *path, void *data)
{
	const struct sideband *sideband = data;

	g_hash_table_add(sideband->cgroups, GSIZE_TO_POINTER(key));
	sink_note(sideband->sink, NOTE(NOTE_CGROUP, cgroup, key, 0, path));
}

/*
 * The record of a cgroup's removal may be among the lost ones, so those that are gone are told too.
 */
static void scan_cgroups(struct sideband *sideband, uint64_t time)
{
	const struct hierarchies *hierarchies = sideband->request.hierarchies;
	g_autoptr(GHashTable) before = sideband->cgroups;
	GHashTableIter iter;
	void *key;

	sideband->cgroups = g_hash_table_new(NULL, NULL);
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++)
		hierarchies_walk(hierarchies, hierarchy, take_cgroup, sideband);
	if (!before)
		return;
	g_hash_table_iter_init(&iter, before);
	while (g_hash_table_iter_next(&iter, &key, NULL))
		if (!g_hash_table_contains(sideband->cgroups, key))
			sink_note(sideband->sink,
				  NOTE(NOTE_CGROUP_GONE, cgroup, GPOINTER_TO_SIZE(key), time, ""));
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
	return rings_drain(((struct sideband *)reader)->rings);
}

static void flush(struct ring_reader *reader)
{
	struct sideband *sideband = (struct sideband *)reader;
	uint64_t now = host_now();

	sideband->stale |= rings_report_loss(sideband->rings);
	if (sideband->stale && (sideband->stopped || now - sideband->last_scan > RESCAN_INTERVAL))
		scan(sideband, now);
}

static void release(struct ring_reader *reader)
{
	rings_free(((struct sideband *)reader)->rings);
	g_clear_pointer(&((struct sideband *)reader)->cgroups, g_hash_table_unref);
	g_free(reader);
}

static bool want_tracepoint(struct sideband *sideband, int which, GArray *events, GError **error)
{
	static const char *const names[N_TRACEPOINTS][4] = {
		[MKDIR] = { "cgroup:cgroup_mkdir", "root", "id", "path" },
		[RMDIR] = { "cgroup:cgroup_rmdir", "root", "id", "path" },
		[ATTACH] = { "cgroup:cgroup_attach_task", "dst_root", "dst_id", "dst_path" },
		[OOM_VICTIM] = { OOM_TRACEPOINT, "", "", "" },
	};
	struct tracepoint *point = &sideband->tracepoints[which];
	g_autofree char *format = tracing_read_format(names[which][0], NULL);
	g_autoptr(FieldList) fields = NULL;
	struct ring_event event = { .attr.type = PERF_TYPE_TRACEPOINT, .name = names[which][0] };

	point->id = -1;
	if (!format || (which == ATTACH && !sideband->request.tracked_hierarchies) ||
	    (which == OOM_VICTIM && !sideband->request.oom_kills))
		return true;
	fields = field_list_parse(event.name, format, error);
	if (!fields)
		return false;
	*point = (struct tracepoint){
		(int)field_list_id(fields),
		field_list_find(fields, names[which][1]),
		field_list_find(fields, names[which][2]),
		field_list_find(fields, names[which][3]),
		field_list_find(fields, "pid"),
		field_list_find(fields, "comm"),
	};
	event.attr.config = point->id;
	g_array_append_val(events, event);
	return true;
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
	sideband->format = record_format_of(
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW, 0, true);
	g_array_append_val(events, tasks);
	for (int which = 0; which < N_TRACEPOINTS; which++)
		if (!want_tracepoint(sideband, which, events, error))
			return NULL;
	sideband->rings = rings_open(
		&(struct rings_request){
			.events = events,
			.sample_type = sideband->format.sample_type,
			.n_cpus = request->n_cpus,
			.bytes = RING_BYTES,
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
	sideband->reader = (struct ring_reader){
		rings_fd(sideband->rings), start, drain, flush, stop, release
	};
	return &((struct sideband *)g_steal_pointer(&sideband))->reader;
}
