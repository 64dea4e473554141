/* SPDX-License-Identifier: MIT */
/* Processes: their threads, their zombies, their timers and their seccomp filters. */
#include "model/snapshot.h"
#include "source/holders/classes.h"

/* In task_struct.flags. */
#define KERNEL_THREAD 0x00200000
#define DEEPEST_PID_NAMESPACE 32

static uint64_t memcg_of(const struct walk *walk, uint64_t task)
{
	Reader *reader = walk->reader;
	uint64_t states = PLACE(reader, FIELD(reader, task, task_struct, cgroups), css_set, subsys);

	return reader_pointer(reader, states + walk->scan->target->layout.memory_subsystem *
						       sizeof(uint64_t));
}

static struct holder holder_of(const struct walk *walk, uint64_t task)
{
	Reader *reader = walk->reader;
	uint64_t pid = FIELD(reader, task, task_struct, thread_pid);
	uint64_t level = MIN(FIELD(reader, pid, pid, level), DEEPEST_PID_NAMESPACE);
	uint64_t innermost =
		PLACE(reader, pid, pid, numbers) + level * MEMBER_OF(reader, upid, nr).type_size;

	return (struct holder){ payers_cgroup_id(walk->scan->payers, memcg_of(walk, task)),
				FIELD(reader, task, task_struct, tgid),
				FIELD(reader, innermost, upid, nr),
				walk_name(walk, PLACE(reader, task, task_struct, comm),
					  MEMBER_OF(reader, task_struct, comm).size) };
}

/* The leader also gets what its threads have in common. */
static void hold_task(struct walk *walk, const char *object, uint64_t task)
{
	Reader *reader = walk->reader;
	uint64_t area = FIELD(reader, task, task_struct, stack_vm_area);
	uint64_t credentials = FIELD(reader, task, task_struct, real_cred);
	struct thing thing = thing_of(walk, object, 1);

	thing_claim(&thing, task);
	thing_claim(&thing, FIELD(reader, task, task_struct, thread_pid));
	thing_claim(&thing, FIELD(reader, task, task_struct, delays));
	/* A task refers to its credentials twice. */
	thing_claim_part(&thing, credentials,
			 MIN(2 * one_of(FIELD(reader, credentials, cred, usage)), 1));
	if (area)
		thing_claim_pages(&thing, FIELD(reader, area, vm_struct, pages),
				  FIELD(reader, area, vm_struct, nr_pages));
	else
		thing_claim(&thing, FIELD(reader, task, task_struct, stack));
	if (task == FIELD(reader, task, task_struct, group_leader)) {
		thing_claim(&thing, FIELD(reader, task, task_struct, signal));
		thing_claim(&thing, FIELD(reader, task, task_struct, sighand));
	}
	thing_end(&thing);
}

/* A leader that has exited before its other threads is still a process. */
static bool is_zombie(Reader *reader, uint64_t task)
{
	return FIELD(reader, task, task_struct, exit_state) &&
	       FIELD(reader, FIELD(reader, task, task_struct, signal), signal_struct, nr_threads) <=
		       1;
}

static void hold_zombies(struct walk *walk, uint64_t thread)
{
	Reader *reader = walk->reader;
	uint64_t children = PLACE(reader, thread, task_struct, children);

	FOR_EACH_LINK(reader, each, children) {
		uint64_t child = AROUND(reader, each.link, task_struct, sibling);

		if (is_zombie(reader, child))
			hold_task(walk, "zombie", child);
	}
}

static void hold_timers(struct walk *walk, uint64_t signal)
{
	Reader *reader = walk->reader;
	uint64_t timers = PLACE(reader, signal, signal_struct, posix_timers);

	FOR_EACH_LINK(reader, each, timers) {
		uint64_t timer = AROUND(reader, each.link, k_itimer, list);
		struct thing thing = thing_of(walk, "posix timer", 1);

		thing_claim(&thing, timer);
		/* Later kernels have the signal within the timer. */
		if (MEMBER_OF(reader, k_itimer, sigq).size == sizeof(uint64_t))
			thing_claim(&thing, FIELD(reader, timer, k_itimer, sigq));
		thing_end(&thing);
	}
}

/* A filter is referred to by tasks, and by the filters that were added after it. */
static void hold_filters(struct walk *walk, uint64_t newest, unsigned int threads)
{
	Reader *reader = walk->reader;
	double share = threads;

	FOR_EACH_IN_CHAIN(reader, each, newest, seccomp_filter, prev) {
		uint64_t program = FIELD(reader, each.link, seccomp_filter, prog);
		struct thing thing;

		share = MIN(share * one_of(FIELD(reader, each.link, seccomp_filter, refs)), 1);
		thing = thing_of(walk, "seccomp filter", share);
		thing_claim(&thing, each.link);
		thing_claim_array(&thing, program,
				  thing_claim(&thing, FIELD(reader, program, bpf_prog, aux)).payer,
				  FIELD(reader, program, bpf_prog, pages) *
					  walk->scan->target->page_size);
		thing_end(&thing);
	}
}

/* Threads mostly share all of this, but each may have its own. */
static void hold_resources(struct walk *walk, uint64_t thread)
{
	Reader *reader = walk->reader;
	uint64_t files = FIELD(reader, thread, task_struct, files);
	uint64_t mm = FIELD(reader, thread, task_struct, mm);

	if (!walk->root)
		walk->root = PLACE(reader, FIELD(reader, thread, task_struct, fs), fs_struct, root);
	if (walk_meets(walk, files, 0))
		files_hold_table(walk, files);
	if (walk->has_class[CLASS_MAPPINGS] && walk_meets(walk, mm, 0))
		mappings_hold(walk, mm,
			      payers_of_memcg(walk->scan->payers, memcg_of(walk, thread)));
	if (walk->has_class[CLASS_NAMESPACES])
		namespaces_hold(walk, FIELD(reader, thread, task_struct, nsproxy));
}

/* An RCU list, whose links lead on even after they have been removed. The caller frees the result.
 */
static GArray *list_tasks(const struct walk *walk, uint64_t head, struct member link)
{
	GArray *tasks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct chain chain = { head, head };

	walk_refill(walk);
	while (chain_advance(walk->reader, &chain, reader_pointer(walk->reader, chain.link)))
		g_array_append_vals(tasks, &(uint64_t){ chain.link - link.offset }, 1);
	return tasks;
}

static void hold_process(struct walk *walk, uint64_t leader)
{
	Reader *reader = walk->reader;
	uint64_t signal = FIELD(reader, leader, task_struct, signal);
	g_autoptr(GArray) threads =
		list_tasks(walk, PLACE(reader, signal, signal_struct, thread_head),
			   MEMBER_OF(reader, task_struct, thread_node));
	uint64_t filter = 0;
	unsigned int filtered = 0;

	for (unsigned int i = 0; i < threads->len && reader_goes_on(reader); i++) {
		uint64_t thread = g_array_index(threads, uint64_t, i);
		uint64_t own_filter =
			FIELD(reader, PLACE(reader, thread, task_struct, seccomp), seccomp, filter);

		if (FIELD(reader, thread, task_struct, signal) != signal)
			continue;
		walk_refill(walk);
		hold_task(walk, "thread", thread);
		hold_zombies(walk, thread);
		hold_resources(walk, thread);
		if (own_filter != filter) {
			hold_filters(walk, filter, filtered);
			filter = walk->has_class[CLASS_SECCOMP] ? own_filter : 0;
			filtered = 0;
		}
		filtered++;
	}
	walk_refill(walk);
	hold_filters(walk, filter, filtered);
	if (walk->has_class[CLASS_TIMERS])
		hold_timers(walk, signal);
}

/* That is the one task which is its own parent. */
static uint64_t find_first_task(const struct walk *walk)
{
	uint64_t last = 0;

	walk_refill(walk);
	FOR_EACH_IN_CHAIN(walk->reader, each, walk->scan->target->memory->task, task_struct,
			  real_parent)
		last = each.link;
	return last;
}

void processes_hold(struct walk *walk)
{
	Reader *reader = walk->reader;
	uint64_t first = find_first_task(walk);
	uint64_t own = FIELD(reader, walk->scan->target->memory->task, task_struct, group_leader);
	g_autoptr(GArray) all = list_tasks(walk, PLACE(reader, first, task_struct, tasks),
					   MEMBER_OF(reader, task_struct, tasks));
	const uint64_t *leaders = (const uint64_t *)(void *)all->data;

	for (unsigned int i = 0; i < all->len; i++)
		namespaces_occupy(walk, FIELD(reader, leaders[i], task_struct, nsproxy));
	/* What is in the host's namespaces outlasts any process, and so is none's. */
	walk_turn_to(walk, (struct holder){ .name = HOST_HOLDER });
	hold_resources(walk, first);
	for (unsigned int i = 0; i < all->len; i++)
		if (FIELD(reader, leaders[i], task_struct, flags) & KERNEL_THREAD)
			hold_task(walk, "kernel thread", leaders[i]);
	/* The oldest come first, so a container's namespaces count for its first process. */
	for (unsigned int i = 0; i < all->len && reader_goes_on(reader); i++) {
		if (leaders[i] == own ||
		    FIELD(reader, leaders[i], task_struct, group_leader) != leaders[i] ||
		    (FIELD(reader, leaders[i], task_struct, flags) & KERNEL_THREAD) ||
		    is_zombie(reader, leaders[i]))
			continue;
		walk_turn_to(walk, holder_of(walk, leaders[i]));
		hold_process(walk, leaders[i]);
	}
	namespaces_hold_bound(walk);
	walk_turn_to(walk, (struct holder){ 0 });
}
