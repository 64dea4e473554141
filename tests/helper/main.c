/* kmem-workload makes known numbers of kernel objects, by the steps on its command line. */
#include "workload.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct step {
	const char *name;
	const char *argument; /* with its equals sign, or empty */
	step_function *run;
	const char *help;
};

static const struct step steps[] = {
	{ "cgroup", "=DIR", step_cgroup, "make a cgroup, with its parents, and join it" },
	{ "cgroups", "=DIR:N:K", step_cgroups,
	  "in each of N new cgroups, open and close K eventfds" },
	{ "jobs", "=DIR:N:FILES", step_jobs,
	  "make and remove N cgroups, each leaving a file in FILES" },
	{ "passing", "=DIR:N:STACKS", step_passing,
	  "make, use and remove N cgroups, with STACKS distinct kernel stacks" },
	{ "rmdir", "=DIR", step_rmdir, "remove a cgroup" },
	{ "unshare", "=LIST", step_unshare, "pid, mnt, net, uts, ipc, user, cgroup, or all" },
	{ "print-ns", "", step_print_ns, "print the pid and the namespaces as JSON" },
	{ "pin", "=CPU", step_pin, "move to a CPU" },
	{ "comm", "=NAME", step_comm, "rename the task" },
	{ "no-vmsplice", "", step_no_vmsplice,
	  "refuse vmsplice from here on, as CRI-O and Podman do" },
	{ "hold", "", step_hold, "print a pid that keeps the descriptors until SIGTERM" },
	{ "meet", "=FIFO", step_meet, "wait until another process opens a FIFO for writing" },
	{ "forks", "=N", step_forks, "fork, map memory and exec, N times" },
	{ "eventfd", "=N", step_eventfd, "open and keep N eventfds" },
	{ "timerfd", "=N", step_timerfd, "open and keep N timerfds, which are freed through RCU" },
	{ "close", "=N|all", step_close, "close the newest N descriptors" },
	{ "keep-every", "=K", step_keep_every, "close all but each Kth descriptor" },
	{ "lookups", "=DIR:N", step_lookups, "look up N missing names" },
	{ "connections", "=N", step_connections, "make and close N loopback TCP connections" },
	{ "timer-allocs", "=N", step_timer_allocs, "make N allocations in a timer interrupt" },
	{ "touch-pages", "=N", step_touch_pages, "touch and keep N small pages" },
	{ "mmaps", "=N:BYTES", step_mmaps, "make and remove N mappings" },
	{ "kvmallocs", "=N", step_kvmallocs, "make and free N kvmallocs of 20,000 bytes" },
	{ "large-pairs", "=N", step_large_pairs,
	  "make and free N pairs of kmallocs of 10,240 bytes, from two call sites" },
	{ "fallbacks", "=N", step_fallbacks, "make N kvmallocs that only vmalloc can serve" },
	{ "vmallocs", "=N", step_vmallocs, "make and free N vmalloc areas" },
	{ "failures", "=N", step_failures, "make N kmallocs fail" },
	{ "threads", "=N", step_threads, "start N threads that do nothing" },
	{ "page-tables", "=N", step_page_tables, "make N page tables, and no pages" },
	{ "stall", "=N", step_stall, "fill and keep N connections that nobody reads" },
	{ "serve", "=N:DIR", step_serve, "accept and keep N connections from another cgroup" },
	{ "pipes", "=N", step_pipes, "fill and keep N pipes of 64 KiB" },
	{ "pipe-rings", "=N", step_pipe_rings, "keep N kmallocs of 10,240 bytes" },
	{ "epoll", "=N", step_epoll, "keep N eventfds in an epoll set" },
	{ "bpf-array", "=MIB", step_bpf_array, "make and keep a BPF array" },
	{ "bpf-hash", "=N", step_bpf_hash, "fill and keep a BPF hash map with N values" },
	{ "bpf-percpu", "=N", step_bpf_percpu, "the same, with each value on every CPU" },
	{ "watch", "=DIR", step_watch, "watch a directory with inotify, and never read" },
	{ "opens", "=FILE:N", step_opens, "open and close a file N times" },
	{ "packet-ring", "=MIB", step_packet_ring, "make and keep pages that nobody pays for" },
	{ "messages", "=N", step_messages,
	  "queue N SysV messages of 400 bytes, after unshare=ipc" },
	{ "files", "=DIR:N", step_files, "make N empty files" },
	{ "open", "=FILE:N", step_open, "open a file N times, and keep it open" },
	{ "deleted", "=DIR:N", step_deleted, "keep N deleted files of 32 KiB open" },
	{ "fill", "=FILE:MIB", step_fill, "write a file" },
	{ "parts", "=DIR:N:K", step_parts,
	  "open 7 files in each of N directories, and keep K of the 7" },
	{ "mapped", "=DIR:N", step_mapped, "map and close N files" },
	{ "watches", "=DIR:N", step_watches, "watch N files with inotify" },
	{ "fanotify", "=DIR:N", step_fanotify, "the same with fanotify" },
	{ "anonymous", "=MIB", step_anonymous, "fill and keep user memory" },
	{ "comb", "=MIB", step_comb, "take all but that much memory, and free every second page" },
	{ "large-pipes", "=N", step_large_pipes,
	  "try N kmallocs of order 4, and print how many failed" },
	{ "zombies", "=N", step_zombies, "leave N children unreaped" },
	{ "posix-timers", "=N", step_posix_timers, "make and keep N POSIX timers" },
	{ "filters", "=N", step_filters, "install N seccomp filters" },
	{ "mappings", "=N", step_mappings, "make and keep N mappings" },
	{ "networks", "=N", step_networks, "keep N network namespaces by descriptors" },
	{ "bound-networks", "=DIR:N", step_bound_networks, "the same by bind mounts" },
	{ "mounts", "=DIR:N", step_mounts, "mount on N files, after unshare=mnt" },
	{ "semaphores", "=N", step_semaphores, "make N sets of semaphores, after unshare=ipc" },
	{ "posix-queues", "=N", step_posix_queues, "fill N POSIX message queues, likewise" },
	{ "idle-connections", "=N", step_idle_connections, "keep both ends of N TCP connections" },
	{ "stall-peer", "=MIB", step_stall_peer,
	  "write to a child that never reads; print the descriptor and the port" },
	{ "socket-pairs", "=N", step_socket_pairs, "keep N pairs of Unix sockets" },
	{ "unix-queue", "=MIB", step_unix_queue, "fill a Unix socket" },
	{ "udp-queue", "=MIB", step_udp_queue, "fill a UDP socket" },
	{ "in-flight", "", step_in_flight, "send all descriptors to a socket that nobody reads" },
	{ "pass-on", "=NAME", step_pass_on, "send them to a new child, which keeps them" },
	{ "subscribe", "=MIB", step_subscribe, "ask for link events, and never read" },
	{ "link-events", "=N", step_link_events, "cause N of those" },
	{ "perf-ring", "=MIB", step_perf_ring, "map a perf ring" },
	{ "bpf-ring", "=MIB", step_bpf_ring, "make and keep a BPF ring buffer" },
	{ "io-uring", "=N", step_io_uring, "leave N requests waiting in an io_uring" },
	{ "flows", "=N", step_flows, "send a datagram to each of N addresses on loopback" },
	{ "leak", "=RATE:SECONDS", step_leak, "open and keep RATE timerfds a second" },
	{ "grow", "=RATE:SECONDS", step_grow, "open and keep RATE eventfds a second" },
	{ "probe", "=RATE:SECONDS", step_probe, "look up RATE missing names a second" },
	{ "churn", "=SECONDS", step_churn, "open and close eventfds, keeping none" },
	{ "sleep", "=SECONDS", step_sleep, "do nothing" },
	{ "grace", "=N", step_grace, "wait for N of RCU's grace periods" },
	{ "loop", "=N", step_loop, "run the benchmark loop and print its nanoseconds" },
};

static void print_usage(void)
{
	fputs("usage: kmem-workload STEP... [exec COMMAND...]\n\n", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		fprintf(stderr, "  %s%-*s%s\n", steps[i].name, 22 - (int)strlen(steps[i].name),
			steps[i].argument, steps[i].help);
}

static const struct step *find_step(const char *word)
{
	size_t length = strcspn(word, "=");

	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++) {
		if (strlen(step->name) != length || strncmp(step->name, word, length) != 0)
			continue;
		if (word[length] != step->argument[0])
			errx(2, "'%s' should be %s%s", word, step->name, step->argument);
		return step;
	}
	errx(2, "unknown step '%s'", word);
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
}

int main(int argc, char **argv)
{
	struct workload workload = { 0 };
	int end = 1;

	if (argc < 2) {
		print_usage();
		return 2;
	}
	/* Refuse a misspelt step before any other has run. */
	for (; end < argc && strcmp(argv[end], "exec") != 0; end++)
		find_step(argv[end]);

	setlinebuf(stdout);
	raise_descriptor_limit();
	for (int i = 1; i < end; i++) {
		const struct step *step = find_step(argv[i]);
		char *argument = argv[i] + strlen(step->name);

		step->run(&workload, *argument ? argument + 1 : argument);
	}
	free(workload.kept);
	if (end + 1 < argc)
		must(execvp(argv[end + 1], argv + end + 1), "run the command");
	return 0;
}
