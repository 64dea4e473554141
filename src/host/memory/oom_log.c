/* SPDX-License-Identifier: MIT */
#include "host/memory/oom_log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "model/catalog.h"

#define LONGEST_RECORD 8192
/* Kills that nobody asks for are forgotten past this many. */
#define MOST_KILLS 4096

enum pattern {
	RECORD,
	ESCAPE,
	LIMIT,
	LEGACY_KERNEL,
	KERNEL,
	SOCK,
	ANON,
	SHMEM,
	CGROUPS,
	GROUP,
	KILLED,
	N_PATTERNS
};

static const char *const sources[N_PATTERNS] = {
	/* Programs can write to the log too, but not with a priority below 8. */
	[RECORD] = "\\A[0-7],\\d+,(\\d+)[^;]*;(.*)",
	[ESCAPE] = "\\\\x([0-9a-f]{2})",
	[LIMIT] = "\\Amemory: usage \\d+kB, limit (\\d+)kB",
	[LEGACY_KERNEL] = "\\Akmem: usage (\\d+)kB",
	[KERNEL] = "^kernel (\\d+)$",
	[SOCK] = "^sock (\\d+)$",
	[ANON] = "^(?:anon|total_rss) (\\d+)$",
	[SHMEM] = "^(?:total_)?shmem (\\d+)$",
	[CGROUPS] = "\\Aoom-kill:.*?,(?:oom_memcg=(/.*?)|global_oom),task_memcg=(/.*?),task=",
	[GROUP] = "\\ATasks in (/.*) are going to be killed due to memory.oom.group set",
	[KILLED] = "\\A[\\w ()]+: Killed process (\\d+) \\(((?s).*)\\) total-vm:",
};

/* What the kernel has said of the kill that it is about to make. */
struct findings {
	uint64_t limit, kernel, sock, anon, shmem;
	char *path, *limited;
};

struct oom_log {
	int fd;
	GRegex *patterns[N_PATTERNS];
	struct findings findings;
	uint64_t time;	       /* of the record at hand, by the log's own clock */
	uint64_t first_victim; /* of the last shortage */
	char *group;	       /* the cgroup that was last killed as a whole, or NULL */
	uint64_t group_end;    /* no later victim is one of that group */
	GQueue kills;	       /* of notes */
};

static void findings_clear(struct findings *findings)
{
	g_free(findings->path);
	g_free(findings->limited);
	*findings = (struct findings){ 0 };
}

struct oom_log *oom_log_new(int fd)
{
	struct oom_log *log = g_new0(struct oom_log, 1);

	log->fd = fd;
	for (size_t i = 0; i < N_PATTERNS; i++)
		log->patterns[i] =
			g_regex_new(sources[i], G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
	return log;
}

struct oom_log *oom_log_open(void)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	lseek(fd, 0, SEEK_END);
	return oom_log_new(fd);
}

void oom_log_free(struct oom_log *log)
{
	if (!log)
		return;
	close(log->fd);
	for (size_t i = 0; i < N_PATTERNS; i++)
		g_regex_unref(log->patterns[i]);
	findings_clear(&log->findings);
	g_queue_clear_full(&log->kills, g_free);
	g_free(log->group);
	g_free(log);
}

/* The whole match and then its groups, or NULL. The caller frees them. */
static char **match(const struct oom_log *log, enum pattern pattern, const char *text)
{
	g_autoptr(GMatchInfo) info = NULL;

	return g_regex_match(log->patterns[pattern], text, 0, &info) ?
		       g_match_info_fetch_all(info) :
		       NULL;
}

static uint64_t match_number(const struct oom_log *log, enum pattern pattern, const char *text)
{
	g_auto(GStrv) groups = match(log, pattern, text);

	return groups ? g_ascii_strtoull(groups[1], NULL, 10) : 0;
}

static void read_figures(struct oom_log *log, const char *text)
{
	struct findings *findings = &log->findings;
	uint64_t limit = match_number(log, LIMIT, text);

	if (limit) {
		findings_clear(findings);
		findings->limit = limit << 10;
	}
	/* The list of tasks comes later, and their names can look like anything. */
	if (!findings->limit || *text == '[')
		return;
	if (!findings->kernel)
		findings->kernel = MAX(match_number(log, KERNEL, text),
				       match_number(log, LEGACY_KERNEL, text) << 10);
	if (!findings->sock)
		findings->sock = match_number(log, SOCK, text);
	findings->anon = MAX(findings->anon, match_number(log, ANON, text));
	findings->shmem = MAX(findings->shmem, match_number(log, SHMEM, text));
}

/* A group's first victim is logged twice, and the others with neither cgroup nor figures. */
static void add_kill(struct oom_log *log, uint64_t pid, const char *comm)
{
	const struct findings *findings = &log->findings;
	bool is_of_group = !findings->path && log->time <= log->group_end;

	log->group_end = is_of_group ? log->time + GROUP_KILL_PAUSE : 0;
	if (is_of_group && pid == log->first_victim)
		return;
	if (!is_of_group)
		log->first_victim = pid;
	if (log->kills.length == MOST_KILLS)
		g_free(g_queue_pop_head(&log->kills));
	g_queue_push_tail(&log->kills,
			  note_copy(NOTE(NOTE_OOM_KILL, oom_kill, 0, pid, 0, findings->limit,
					 findings->kernel ? findings->kernel + findings->sock : 0,
					 comm, is_of_group ? log->group : findings->path,
					 findings->limited, findings->anon, findings->shmem)));
	findings_clear(&log->findings);
}

static void read_message(struct oom_log *log, const char *text)
{
	g_auto(GStrv) cgroups = match(log, CGROUPS, text);
	g_auto(GStrv) group = match(log, GROUP, text);
	g_auto(GStrv) killed = match(log, KILLED, text);
	struct findings *findings = &log->findings;

	if (killed) {
		add_kill(log, g_ascii_strtoull(killed[1], NULL, 10), killed[2]);
	} else if (group) {
		g_free(log->group);
		log->group = g_strdup(group[1]);
		log->group_end = log->time + GROUP_KILL_PAUSE;
	} else if (cgroups) {
		if (!*cgroups[1] || findings->path)
			findings_clear(findings);
		findings->limited = g_strdup(*cgroups[1] ? cgroups[1] : "/");
		findings->path = g_strdup(cgroups[2]);
	} else {
		read_figures(log, text);
	}
}

static gboolean unescape(const GMatchInfo *info, GString *out, void *unused)
{
	g_autofree char *digits = g_match_info_fetch(info, 1);

	g_string_append_c(out, (char)g_ascii_strtoull(digits, NULL, 16));
	return FALSE;
}

static void read_record(struct oom_log *log, const char *record)
{
	g_auto(GStrv) groups = match(log, RECORD, record);
	g_autofree char *text = groups ? g_regex_replace_eval(log->patterns[ESCAPE], groups[2], -1,
							      0, 0, unescape, NULL, NULL) :
					 NULL;

	if (!text)
		return;
	log->time = g_ascii_strtoull(groups[1], NULL, 10) * (MILLISECOND / 1000);
	read_message(log, text);
}

struct note *oom_log_take(struct oom_log *log, uint64_t pid)
{
	char record[LONGEST_RECORD + 1];
	ssize_t size;

	while ((size = read(log->fd, record, LONGEST_RECORD)) > 0 || (size && errno == EPIPE)) {
		/* The kernel has overwritten records, so what follows may be of another kill. */
		if (size < 0)
			findings_clear(&log->findings);
		record[MAX(size, 0)] = '\0';
		read_record(log, record);
	}
	for (GList *item = log->kills.head; item; item = item->next) {
		struct note *kill = item->data;

		if (pid == ANY_VICTIM || kill->oom_kill.pid == pid) {
			g_queue_delete_link(&log->kills, item);
			return kill;
		}
	}
	return NULL;
}
