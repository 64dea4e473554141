/* SPDX-License-Identifier: MIT */
#include "model/tasks.h"

#include "base/units.h"
#include "model/event.h"

/* A task still allocates after its exit is announced, while it takes itself apart. */
#define AFTERLIFE (5 * SECOND)

struct exit {
	uint64_t time;
	uint32_t tid;
};

/* A move of the leader takes every thread along. Each catches up when it is next looked at. */
struct process {
	unsigned int n_tasks;
	uint64_t last_move;
	struct move {
		uint64_t number;
		uint64_t cgroup;
	} * moves; /* the last in each hierarchy, or NULL if there was none */
};

static void process_free(void *data)
{
	g_free(((struct process *)data)->moves);
	g_free(data);
}

struct tasks *tasks_new(void)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tasks->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	tasks->exits = g_array_new(FALSE, FALSE, sizeof(struct exit));
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	if (!tasks)
		return;
	g_hash_table_unref(tasks->by_tid);
	g_hash_table_unref(tasks->processes);
	g_array_unref(tasks->exits);
	g_free(tasks);
}

static struct task *find_current(const struct tasks *tasks, uint32_t tid)
{
	struct task *task = g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(tid));
	const struct process *process = task ? task->process : NULL;

	if (!process || process->last_move <= task->moves_seen)
		return task;
	for (size_t hierarchy = 0; hierarchy < LIMIT_HIERARCHIES; hierarchy++)
		if (process->moves[hierarchy].number > task->moves_seen)
			task->cgroups[hierarchy] = process->moves[hierarchy].cgroup;
	task->moves_seen = process->last_move;
	return task;
}

const struct task *tasks_find(const struct tasks *tasks, uint32_t tid)
{
	return find_current(tasks, tid);
}

static void leave_process(struct tasks *tasks, struct task *task)
{
	if (task->process && !--task->process->n_tasks)
		g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(task->pid));
	task->process = NULL;
}

static void join_process(struct tasks *tasks, struct task *task, uint32_t pid)
{
	leave_process(tasks, task);
	task->pid = pid;
	task->process = g_hash_table_lookup(tasks->processes, GUINT_TO_POINTER(pid));
	if (!task->process) {
		task->process = g_new0(struct process, 1);
		g_hash_table_insert(tasks->processes, GUINT_TO_POINTER(pid), task->process);
	}
	task->process->n_tasks++;
	task->moves_seen = tasks->n_moves;
}

void tasks_invalidate(struct tasks *tasks)
{
	for (size_t i = 0; i < TASK_VERSIONS; i++)
		tasks->versions[i]++;
}

static void forget_exited(struct tasks *tasks, uint64_t now)
{
	for (; tasks->next_exit < tasks->exits->len; tasks->next_exit++) {
		const struct exit *exit =
			&g_array_index(tasks->exits, struct exit, tasks->next_exit);
		struct task *task = find_current(tasks, exit->tid);

		if (exit->time + AFTERLIFE > now)
			break;
		if (task && task->exited == exit->time) {
			leave_process(tasks, task);
			g_hash_table_remove(tasks->by_tid, GUINT_TO_POINTER(exit->tid));
		}
	}
	if (tasks->next_exit > tasks->exits->len / 2) {
		g_array_remove_range(tasks->exits, 0, tasks->next_exit);
		tasks->next_exit = 0;
	}
}

static void change_cgroup(struct tasks *tasks, struct task *task, const struct note *note)
{
	uint64_t hierarchy = CGROUP_KEY_HIERARCHY(note->task.cgroup);
	struct process *process = task->process;

	if (hierarchy >= LIMIT_HIERARCHIES)
		return;
	task->cgroups[hierarchy] = note->task.cgroup;
	/*
	 * A scan names each thread and its process. The tracepoint names one task, and is silent on
	 * whether its threads moved too: they do, unless someone wrote a leader to v1's "tasks".
	 */
	if (note->task.pid || task->pid != note->task.tid || !process || process->n_tasks == 1)
		return;
	if (!process->moves)
		process->moves = g_new0(struct move, LIMIT_HIERARCHIES);
	process->last_move = ++tasks->n_moves;
	process->moves[hierarchy] = (struct move){ process->last_move, note->task.cgroup };
	tasks_invalidate(tasks);
}

void tasks_apply(struct tasks *tasks, const struct note *note)
{
	uint32_t tid = note->task.tid;
	struct task *task = find_current(tasks, tid);
	const struct task *parent;

	if (!task) {
		task = g_new0(struct task, 1);
		g_hash_table_insert(tasks->by_tid, GUINT_TO_POINTER(tid), task);
	}
	switch (note->type) {
	case NOTE_FORK:
		/* Nothing survives of an earlier task with this id. */
		parent = tasks_find(tasks, note->task.parent_tid);
		leave_process(tasks, task);
		*task = parent ? *parent : (struct task){ 0 };
		task->process = NULL;
		task->exited = 0;
		task->works_for_kmem = false;
		break;
	case NOTE_COMM:
		strncpy(task->comm, note->task.comm, COMM_SIZE - 1);
		/* A thread that calls exec takes over the id of its leader, which has exited. */
		task->exited = 0;
		break;
	case NOTE_EXIT:
		task->exited = note->task.time;
		g_array_append_vals(tasks->exits, &(struct exit){ note->task.time, tid }, 1);
		break;
	case NOTE_NAMESPACES:
		task->ns_device = note->task.ns_device;
		for (size_t i = 0; i < N_NAMESPACES; i++)
			task->namespaces[i] =
				i < note->task.n_namespaces ? note->task.namespaces[i] : 0;
		break;
	case NOTE_OWN_WORK:
		task->works_for_kmem = note->task.works_for_kmem;
		break;
	case NOTE_MEMBERSHIP:
		change_cgroup(tasks, task, note);
		break;
	default:
		break;
	}
	if ((uint32_t)note->task.pid && (!task->process || task->pid != note->task.pid))
		join_process(tasks, task, note->task.pid);
	tasks->versions[tid % TASK_VERSIONS]++;
	forget_exited(tasks, note->task.time);
}
