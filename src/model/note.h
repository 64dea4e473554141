/* SPDX-License-Identifier: MIT */
/*
 * Notes: everything in a recording that is not an event. Most define something, and may be repeated
 * without harm. Those from NOTE_FORK on take effect at their time, which is their first member.
 *
 * The numbers of the types and the order of their members are part of the capture format. Add types
 * and members at the end only. A note does not own its strings and lists.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum note_type {
	NOTE_RECORDING = 1,
	NOTE_FACT,
	NOTE_WARNING,
	NOTE_DOMAIN,
	NOTE_EVENT_TYPE,
	NOTE_GFP_FLAG,
	NOTE_LABEL,
	NOTE_STACK,
	NOTE_SYMBOL,
	NOTE_CGROUP,
	NOTE_CGROUP_GONE,
	NOTE_CONTAINER,
	NOTE_SELECTION,
	NOTE_LOSS,
	NOTE_GAP,
	NOTE_MEMORY, /* no longer written; capture/old_figures.c converts it */
	NOTE_SLAB_CACHE,
	NOTE_FREE_PAGES,
	NOTE_MEMORY_CONTROLLER,
	/* Parts of a snapshot. model/part_table.h has these, and the numbers that are left out. */
	NOTE_SNAPSHOT,
	NOTE_SNAPSHOT_WARNING,
	NOTE_HOST_USE,
	NOTE_HOST_DETAIL,
	NOTE_HOLDING,
	NOTE_LIMIT,
	NOTE_DYING = 27,
	NOTE_OOM_KILL = 29,
	NOTE_BINARY,
	NOTE_CLOCK,
	NOTE_HOLDER,
	NOTE_USAGE,
	/* These are never stored. */
	NOTE_FIRST_UNSTORED = 60,
	NOTE_COPY_UNWOUND = NOTE_FIRST_UNSTORED, /* as a stack, with the copy's ticket for its id */
	NOTE_FRAME_UNUSED,			 /* lets kmem top forget an application's frame */
	NOTE_SLAB_CHANGE,			 /* what NOTE_MEMORY becomes */
	NOTE_STACK_UNUSED,			 /* lets kmem top forget a stack */

	NOTE_FORK = 64,
	NOTE_COMM,
	NOTE_EXIT,
	NOTE_NAMESPACES,
	NOTE_MEMBERSHIP,
	NOTE_RESUMED,  /* after a pause, in which any live object may have been freed */
	NOTE_CULLED,   /* about half of some live samples are given up, and the rest count double */
	NOTE_OWN_WORK, /* a task begins or ends work that the kernel does only for kmem */
};

#define RECORDING_FREES_HOOKED 0x1U /* bulk and RCU frees were hooked */
#define RECORDING_STACKS 0x2U
#define RECORDING_SOME_CPUS 0x4U  /* allocations come from the CPUs of -C only */
#define RECORDING_PAYERS 0x8U	  /* an allocation says so if another cgroup than its task's pays */
#define RECORDING_OOM_KILLS 0x10U /* they were watched for */
#define RECORDING_ZONE 0x20U	  /* wall_nanoseconds and utc_offset are known */
#define RECORDING_SAMPLED 0x40U
#define RECORDING_USER_STACKS 0x80U

/* The fact that says why RECORDING_FREES_HOOKED is not set. */
#define FACT_NO_HOOKS "bulk and RCU frees unseen because"

/* The fact that says why the figures of OOM kills are not those of the very moment. */
#define FACT_NO_OOM_LOG "kernel's log unread because"

/* The fact that says which CPUs RECORDING_SOME_CPUS means. */
#define FACT_CPUS "selected CPUs"

/* One such fact holds each --filter of the recording. Events that fail it may be stored too. */
#define FACT_FILTER "filter"

/* The facts by which captures are known to be of one boot, and of one run of kmem watch. */
#define FACT_BOOT "boot"
#define FACT_RUN "run of kmem watch"

enum loss_cause {
	LOSS_RING_FULL,
	LOSS_RECURSION,
	LOSS_SIDE_BAND,
	N_LOSS_CAUSES,
};

/* For a count that the kernel does not keep by CPU. */
#define LOSS_ANY_CPU UINT32_MAX

enum phase {
	PHASE_START,
	PHASE_END,
	N_PHASES,
};

/* In the order of PERF_RECORD_NAMESPACES. */
enum namespace_kind {
	NS_NET,
	NS_UTS,
	NS_IPC,
	NS_PID,
	NS_USER,
	NS_MNT,
	NS_CGROUP,
	N_NAMESPACES
};

#define SNAPSHOT_SCANNED 0x1U
#define SNAPSHOT_SOME_CGROUPS 0x2U /* the others were out of sight */
#define SNAPSHOT_HOLDERS 0x4U
/* What is open, watched or on a tmpfs is not called reclaimable. */
#define SNAPSHOT_KNOWS_KEPT 0x8U
#define SNAPSHOT_THOROUGH 0x10U /* it was taken for --view=objects */

/* Who pays for memory in a snapshot. */
enum payer_type {
	PAYER_CGROUP,
	PAYER_EXITED, /* cgroups that were removed from below the note's cgroup */
	PAYER_NOBODY,
	PAYER_UNKNOWN,
};

/* What a holding tells beyond its bytes. */
#define HOLDING_OBJECTS 0x1U
#define HOLDING_RECLAIMABLE 0x2U
#define HOLDING_NO_BYTES 0x4U /* not even those are known */

enum host_detail {
	DETAIL_VMALLOC_CALLER,
	DETAIL_BPF_MAP,
};

#define NOTE_MAX_FIELDS 12

union note_field {
	uint64_t number;
	const char *text;
	const uint64_t *list;
};

struct note {
	enum note_type type;
	union {
		struct {
			uint64_t start, wall_seconds, page_size, cpus, flags;
			const char *host, *kernel, *source;
			uint64_t wall_nanoseconds;
			int64_t utc_offset; /* of the host's time zone, in seconds */
		} recording;
		/* What the host's other clocks showed at a time of the recording. */
		struct {
			uint64_t time;
			uint64_t wall;	    /* in nanoseconds since 1970 */
			uint64_t log;	    /* the clock of the kernel's log, or 0 */
			int64_t utc_offset; /* in seconds */
			const char *zone;   /* its abbreviation, or "" */
		} clock;
		struct {
			const char *name, *value;
		} fact;
		struct {
			uint64_t incomplete;
			const char *text;
		} warning;
		struct {
			uint64_t id, paired;
			const char *name, *attributes, *skip_frames; /* lists join with commas */
			uint64_t traits;
		} domain;
		struct {
			uint64_t id, domain;
			const char *name;
		} event_type;
		struct {
			uint64_t mask;
			const char *name;
		} gfp_flag;
		struct {
			uint64_t id;
			const char *text;
		} label;
		struct {
			uint64_t id, depth;
			const uint64_t *frames; /* innermost first */
		} stack;
		struct {
			uint64_t address, offset;
			const char *name, *module;
			uint64_t size;		      /* of the function, or 0 */
			const char *build_id, *lines; /* see model/user_frame.h */
		} symbol;
		/* The kernel, or one of its modules. What is not known of it is 0 or "". */
		struct {
			uint64_t address;   /* where its code begins */
			const char *module; /* "" for the kernel itself */
			const char *build_id;
		} binary;
		struct {
			uint64_t key, time; /* 0 if it is older than the recording */
			const char *path;
		} cgroup, cgroup_gone;
		struct {
			const char *id, *name, *pod, *image;
		} container;
		struct {
			const char *path;
		} selection;
		struct {
			uint64_t cpu, cause, count; /* the count is a running total */
		} loss;
		struct {
			uint64_t cpu, start, stop;
		} gap;
		struct {
			uint64_t phase, bytes, legacy; /* legacy: v1's memory.kmem.usage_in_bytes */
			const char *path;
		} memory;
		struct {
			uint64_t phase, used_bytes, total_bytes, object_size;
			const char *name, *aliases;
		} slab_cache;
		struct {
			uint64_t phase, n_orders;
			const uint64_t *blocks;
		} free_pages;

		struct {
			uint64_t charges, hierarchy;
		} memory_controller;
		struct {
			uint64_t number, time, flags, reclaimable_bytes;
		} snapshot;
		struct {
			uint64_t snapshot;
			const char *text;
		} snapshot_warning;
		struct {
			uint64_t snapshot, bytes, is_kernel;
			const char *use;
		} host_use;
		struct {
			uint64_t snapshot, sort, bytes, count;
			const char *name;
		} host_detail;
		/* Each part of a snapshot that has a payer begins with these. */
		struct {
			uint64_t snapshot, cgroup, payer;
		} paid;
		struct {
			uint64_t snapshot, cgroup, payer, bytes, objects, reclaimable_bytes, known;
			const char *kind, *cache; /* "" where there is none to tell */
		} holding;
		struct {
			uint64_t snapshot, cgroup, payer, bytes;
			uint64_t in_use; /* of @bytes, by what the kernel cannot drop */
			uint64_t used, kernel, anon, shmem; /* all 0 in older captures */
		} limit;
		struct {
			uint64_t snapshot, cgroup, payer, bytes, count, known, holder_cgroup, pid,
				inner_pid;
			const char *name, *object, *example;
		} holder;
		struct {
			uint64_t snapshot, cgroup, payer, used, anon, cache, shmem;
		} usage;
		struct {
			uint64_t snapshot, cgroup, payer, count;
		} dying;
		struct {
			uint64_t cgroup;
			int64_t bytes;
		} slab_change;
		/* What is not known of it is 0 or "". */
		struct {
			uint64_t time, pid, cgroup;
			uint64_t limit, kernel_bytes; /* of the cgroup that ran out */
			const char *comm;
			const char *path;    /* of the victim's memory cgroup */
			const char *limited; /* of the one that ran out; "/" if the host did */
			uint64_t anon_bytes, shmem_bytes; /* beside the kernel's */
			uint64_t earlier; /* kills that this one also stands for; never stored */
		} oom_kill;
		struct {
			uint64_t id, time;
		} stack_unused;
		struct {
			uint64_t address;
		} frame_unused;
		struct {
			uint64_t time;
		} resumed;
		struct {
			uint64_t time, are_kept, count;
			const uint64_t *addresses;
		} culled;
		/* Each change to a task begins with these. */
		struct {
			uint64_t time, pid, tid;
			union {
				uint64_t parent_tid;
				uint64_t works_for_kmem;
				const char *comm;
				uint64_t cgroup; /* a leader takes its threads along */
				struct {
					uint64_t ns_device, n_namespaces;
					const uint64_t *namespaces;
				};
			};
		} task;

		union note_field fields[NOTE_MAX_FIELDS];
	};
};

/* NOTE(NOTE_LABEL, label, id, text) is a pointer to a note that lives to the end of the block. */
#define NOTE(kind, member, ...) (&(struct note){ .type = (kind), .member = { __VA_ARGS__ } })

static inline bool note_is_timed(const struct note *note)
{
	return note->type >= NOTE_FORK;
}

static inline bool note_changes_task(const struct note *note)
{
	return note_is_timed(note) && note->type != NOTE_RESUMED && note->type != NOTE_CULLED;
}
