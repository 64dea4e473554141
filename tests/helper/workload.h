/* The steps of kmem-workload and what they share. A step that fails ends the program. */
#pragma once

#include <limits.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIB (1UL << 20)
#define HOLD_SECONDS 600
#define NANOSECONDS_PER_SECOND 1000000000ULL

struct workload {
	int *kept; /* descriptors that steps opened and have not closed, oldest first */
	size_t kept_count;
	size_t kept_capacity;
	int parent; /* a pipe to the process that waits for this one, or 0 */
};

/* All steps have one signature, and few need the whole of it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A step may cut its argument up. One that takes none is given an empty string. */
typedef void step_function(struct workload *workload, char *argument);

/* descriptors.c */
step_function step_eventfd, step_timerfd, step_close, step_keep_every, step_lookups;
int open_eventfd(void);
int open_timerfd(void);
void keep_descriptor(struct workload *workload, int descriptor);

/* files.c */
step_function step_files, step_open, step_deleted, step_fill, step_parts, step_mapped;
step_function step_watches, step_fanotify;

/* incidents.c */
step_function step_threads, step_page_tables, step_bpf_array, step_bpf_hash, step_bpf_percpu,
	step_bpf_ring, step_watch, step_opens;
step_function step_pipes, step_pipe_rings, step_epoll, step_packet_ring, step_messages;

/* interrupts.c */
step_function step_connections, step_timer_allocs;

/* memory.c */
step_function step_touch_pages, step_mmaps, step_kvmallocs, step_vmallocs, step_failures;
step_function step_large_pairs, step_fallbacks, step_anonymous, step_comb, step_large_pipes;
void *map_anonymous(size_t size, int protection);
void *map_shared(int file, size_t size, off_t offset);

/* namespaces.c */
step_function step_networks, step_bound_networks, step_mounts, step_semaphores, step_posix_queues;

/* placement.c */
step_function step_cgroup, step_cgroups, step_rmdir, step_unshare, step_print_ns, step_pin;
step_function step_jobs;
step_function step_passing;

/* process.c */
step_function step_comm, step_no_vmsplice, step_hold, step_meet, step_forks;
step_function step_zombies, step_posix_timers, step_filters, step_mappings;
void continue_in_child(struct workload *workload);
/* Moves into the child of `hold` now, for the steps whose work a fork would not keep. */
void become_holder(struct workload *workload);
/* Forks. The child, which gets true, has @descriptor alone, and the parent no longer has it. */
bool become_child_with(int descriptor, const char *name);
/* The same with a child that only sleeps. */
void leave_to_child(int descriptor, const char *name);
/* The pid in the namespace that /proc belongs to, which unshare=pid does not change. */
pid_t visible_pid(void);

/* queues.c */
step_function step_stall_peer, step_idle_connections, step_unix_queue, step_udp_queue;
step_function step_socket_pairs, step_in_flight, step_pass_on, step_subscribe, step_link_events;

/* rings.c */
step_function step_perf_ring, step_io_uring;

/* sockets.c */
step_function step_stall, step_serve, step_flows;
/* Sets @address to where it listens. */
int listen_on_loopback(struct sockaddr_in *address);
int connect_to(const struct sockaddr_in *address);

/* timed.c */
step_function step_probe, step_grow, step_churn, step_sleep, step_grace, step_loop, step_leak;

/* support.c */

/* Returns the result of a system call, unless it is negative. */
long must(long result, const char *action);
/* Each of these takes the next field off a list that colons separate. */
char *take_text(char **fields);
size_t take_count(char **fields);
uint64_t take_duration(char **fields); /* reads seconds, returns nanoseconds */
/* Formats into a buffer of PATH_MAX bytes. */
#define format_path(path, ...) check_path_length(snprintf(path, PATH_MAX, __VA_ARGS__))
void check_path_length(int length);
