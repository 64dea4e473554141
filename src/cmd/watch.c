/* SPDX-License-Identifier: MIT */
#include <malloc.h>

#include "base/units.h"
#include "cmd/cmd.h"
#include "host/files.h"
#include "ledger/oom_kills.h"
#include "ledger/prune.h"
#include "model/naming.h"
#include "session/session.h"
#include "watch/flight_recorder.h"
#include "watch/pages.h"
#include "watch/windows.h"

#define DEFAULT_ADDRESS "127.0.0.1:9917"
#define DEFAULT_INTERVAL (60 * SECOND)
#define DEFAULT_KEEP (UINT64_C(1) << 30)
#define SMALLEST_KEEP (64U << 10)
#define STEP (250 * MILLISECOND)
#define TIDY_INTERVAL (2 * SECOND)
#define NAMES_WAIT (5 * SECOND)
#define MAX_BUCKETS 4000
/* Past this many kills, only the last of each cgroup is kept, with a count of the others. */
#define MAX_KILLS 2048
#define ABOUT_WINDOWS                                                                  \
	"kmem watch samples only while something grows. Allocations count only those " \
	"windows, and live is what the last window allocated and had not freed by its end"

enum sampling {
	SAMPLE_AUTO,
	SAMPLE_ALWAYS,
	SAMPLE_NEVER,
};

struct watch_options {
	char *listen, *interval, *sample, *dir, *keep, *rootfs;
	gboolean user_stacks;
};

struct watch {
	struct watch_state state;
	Session *session;
	HttpServer *server;
	FlightRecorder *recorder; /* or NULL */
	struct catalog *catalog;
	struct windows *windows; /* NULL unless it samples in windows */
	uint64_t snapshots;	 /* how many it has looked at */
	uint64_t kills_folded;
	uint64_t last_step, last_tidy;
};

static void set_sampling(struct watch *watch, bool sampling)
{
	g_autoptr(GError) error = NULL;

	if (!tracer_pause(watch->session->tracer, !sampling, &error)) {
		say("warning: %s", error->message);
		return;
	}
	watch->state.is_sampling = sampling;
}

static void warn_once(const char *text)
{
	if (say_is_news(text))
		say("warning: %s", text);
}

static void take_snapshot(struct watch *watch, const struct snapshot *snapshot, uint64_t now)
{
	const char *suspect =
		watch->windows ? windows_observe(watch->windows, watch->catalog, now) : NULL;

	watch->snapshots = snapshot->number + 1;
	/* The first often does without its scan, and the second then follows at once. */
	for (unsigned int i = 0; snapshot->number && i < snapshot->notes->len; i++) {
		const struct note *note = snapshot->notes->pdata[i];

		if (note->type == NOTE_SNAPSHOT_WARNING)
			warn_once(note->snapshot_warning.text);
	}
	for (unsigned int i = 0; i < watch->catalog->warnings->len; i++)
		warn_once(((struct note *)watch->catalog->warnings->pdata[i])->warning.text);
	if (suspect && !watch->state.is_sampling) {
		say("sampling, because %s keeps growing", suspect);
		set_sampling(watch, true);
	}
}

static void tidy(struct watch *watch)
{
	unsigned int kills = watch->catalog->oom_kills->len;

	if (kills > MAX_KILLS) {
		oom_kills_fold(watch->catalog, MAX_KILLS / 2);
		watch->kills_folded += kills - watch->catalog->oom_kills->len;
	}
	prune_to_size(watch->state.analysis, MAX_BUCKETS);
	malloc_trim(0);
}

static void step(struct watch *watch)
{
	const struct snapshot *snapshot = watch->catalog->snapshot;
	struct watch_state *state = &watch->state;
	uint64_t now = host_now();

	state->sampling_time += state->is_sampling ? now - watch->last_step : 0;
	state->oom_kills = watch->kills_folded + watch->catalog->oom_kills->len;
	state->failed_captures = watch->recorder ? flight_recorder_failures(watch->recorder) : 0;
	watch->last_step = now;
	if (snapshot && snapshot->number >= watch->snapshots)
		take_snapshot(watch, snapshot, now);
	if (watch->windows && state->is_sampling && now >= windows_end(watch->windows))
		set_sampling(watch, false);
	if (now - watch->last_tidy >= (state->is_sampling ? STEP : TIDY_INTERVAL)) {
		watch->last_tidy = now;
		tidy(watch);
	}
	watch->session->step = http_server_run(watch->server) ? 0 : STEP;
}

static void describe_tasks(struct sink *sink, void *tracer)
{
	tracer_describe_tasks(tracer, sink);
}

static gboolean lacks_name(void *key, void *cgroup, void *catalog)
{
	return naming_awaits_engine(catalog, cgroup);
}

/* A scrape that came before the names would start a series under each container's id. */
static void await_names(const struct watch *watch)
{
	uint64_t deadline = host_now() + NAMES_WAIT;

	while (session_step(watch->session, -1) && host_now() < deadline &&
	       g_hash_table_find(watch->catalog->cgroups, lacks_name, watch->catalog))
		;
}

/* Takes @dir, which may be NULL. */
static void run(struct watch *watch, CaptureDir *dir, GError **error)
{
	Session *session = watch->session;
	struct sink *sink;

	watch->catalog = catalog_new();
	watch_state_start(&watch->state, watch->catalog);
	sink = analysis_sink(watch->state.analysis);
	if (dir) {
		watch->recorder = flight_recorder_new(dir,
						      (struct excerpt_source){ watch->catalog, NULL,
									       describe_tasks,
									       session->tracer },
						      sink);
		sink = flight_recorder_sink(watch->recorder);
	}
	if (watch->windows) {
		/* The pages and the captures need this warning. The log takes it as said. */
		say_is_news(ABOUT_WINDOWS);
		sink_warn(sink, false, ABOUT_WINDOWS);
	}
	session_start(session, sink, (char *[]){ NULL }, false, error);
	await_names(watch);
	say("serving %s", http_server_url(watch->server));
	watch->last_step = host_now();
	while (session_step(session, http_server_fd(watch->server)))
		step(watch);
	tracer_stop(session->tracer);
	flight_recorder_free(watch->recorder);
	watch_state_clear(&watch->state);
	catalog_free(watch->catalog);
}

static Session *attach(const struct watch_options *o, struct tracer_options settings,
		       enum sampling sampling, GError **error)
{
	const struct tracing_options tracing = { .rootfs = o->rootfs,
						 .user_stacks = o->user_stacks,
						 .sample = sampling != SAMPLE_NEVER };
	g_autoptr(Session) session = NULL;

	settings.bpf = tracing.sample ? &bpf_events : NULL;
	settings.starts_paused = sampling == SAMPLE_AUTO;
	session = session_new(&tracing, settings, (char *[]){ NULL }, error);
	return session && session_attach(session, error) ? g_steal_pointer(&session) : NULL;
}

/* Without BPF, the snapshots are still worth having, unless the user has asked for stacks. */
static Session *attach_as_able(struct watch_state *state, const struct watch_options *o,
			       struct tracer_options settings, enum sampling sampling,
			       GError **error)
{
	g_autoptr(GError) refusal = NULL;
	Session *session = attach(o, settings, sampling,
				  sampling == SAMPLE_AUTO && !o->user_stacks ? &refusal : error);
	g_autofree char *cause = refusal ? error_cause(refusal) : NULL;

	state->is_sampling = sampling == SAMPLE_ALWAYS;
	if (sampling == SAMPLE_NEVER)
		state->never_samples = "kmem watch runs with --sample never";
	if (!refusal)
		return session;
	state->never_samples = g_intern_string(cause);
	session = attach(o, settings, SAMPLE_NEVER, error);
	if (session)
		say("warning: there will be no call paths: %s\n`kmem check` shows what is missing.",
		    cause);
	return session;
}

static bool parse_keep(const struct watch_options *o, uint64_t *keep, GError **error)
{
	if (o->keep && !o->dir)
		return fail_usage(error, "--keep bounds the captures of --dir\nAdd --dir DIR.");
	return parse_size("--keep", o->keep, keep, error) &&
	       (*keep >= SMALLEST_KEEP ||
		fail_usage(error, "--keep: %s has no room for a capture\nGive at least 64K.",
			   o->keep));
}

static void add_options(Options *options, struct watch_options *o)
{
	options_add(options,
		    (struct option_entry[]){
			    OPTION_TEXT("listen", 0, &o->listen, "ADDRESS:PORT",
					"where to serve HTTP (" DEFAULT_ADDRESS ")"),
			    OPTION_TEXT("interval", 'I', &o->interval, "TIME",
					"seconds between snapshots (60, or more on a large host)"),
			    OPTION_TEXT("sample", 0, &o->sample, "auto|always|never",
					"when to sample (auto: while something grows)"),
			    OPTION_USER_STACKS(&o->user_stacks),
			    OPTION_TEXT("dir", 0, &o->dir, "DIR",
					"also keep a history of captures in DIR"),
			    OPTION_TEXT("keep", 0, &o->keep, "SIZE",
					"the most room that those captures may take (1G)"),
			    OPTION_ROOTFS(&o->rootfs),
			    { NULL },
		    });
}

int cmd_watch(char **argv, GError **error)
{
	static const struct usage usage = {
		"",
		"Runs as a service, and serves who holds kernel memory and the call paths of what grows."
	};
	struct watch_options o = { 0 };
	g_autoptr(Options) options = options_new();
	g_autoptr(Session) session = NULL;
	g_autoptr(HttpServer) server = NULL;
	g_autoptr(CaptureDir) dir = NULL;
	struct tracer_options settings = { .no_tasks = true,
					   .snapshot_interval = DEFAULT_INTERVAL };
	struct watch watch = { 0 };
	unsigned int sampling = SAMPLE_AUTO;
	uint64_t keep = DEFAULT_KEEP;

	add_options(options, &o);
	if (!options_parse(options, &usage, argv, error) ||
	    !parse_period("-I", o.interval, SECOND, &settings.snapshot_interval, error) ||
	    !parse_choice("--sample", o.sample, "auto|always|never", &sampling, error) ||
	    !parse_keep(&o, &keep, error))
		return EXIT_DONE;
	if (o.user_stacks && sampling == SAMPLE_NEVER)
		return fail_usage(
			error, "--user-stacks adds frames to samples\nLeave out --sample never.");
	settings.snapshots = o.interval ? SNAPSHOTS_ON_TIME : SNAPSHOTS_CHEAPLY;
	watch.server = server = http_server_open(o.listen ? o.listen : DEFAULT_ADDRESS, watch_pages,
						 &watch.state, error);
	if (!server)
		return EXIT_FAILED;
	dir = o.dir ? capture_dir_open(o.dir, keep, error) : NULL;
	if (dir || !o.dir)
		watch.session = session =
			attach_as_able(&watch.state, &o, settings, sampling, error);
	if (!session)
		return EXIT_FAILED;
	if (sampling == SAMPLE_AUTO && !watch.state.never_samples)
		watch.windows = windows_new();
	run(&watch, g_steal_pointer(&dir), error);
	g_clear_pointer(&watch.windows, windows_free);
	return EXIT_DONE;
}
