/* SPDX-License-Identifier: MIT */
#include "simulation.h"

#include "base/units.h"
#include "model/builder.h"

#define START (1000 * SECOND)
#define TEXT UINT64_C(0xffffffff81000000)
#define HEAP UINT64_C(0xffff888000000000)
#define CACHE_SPAN (UINT64_C(1) << 42)
#define GFP_KERNEL 0xcc0
#define GFP_ACCOUNT 0x400000
#define FIRST_PID 1000

#define N_CACHES 8
#define N_SITES 64
/* Short-lived objects that a CPU holds at once. */
#define HELD 16
/* The mean number of events that a task has before the CPU goes to another. */
#define TIME_SLICE 256
/* One free in this many is of another CPU's object. */
#define CROSS_CPU 10
/* The mean time between two events of one CPU. */
#define EVENT_GAP 2000
/* A round of draining ends after this long, or after this many events. */
#define ROUND_TIME (100 * MILLISECOND)
#define ROUND_EVENTS (1U << 20)

enum {
	TYPE_KMALLOC,
	TYPE_KFREE,
	TYPE_CACHE_ALLOC,
	TYPE_CACHE_FREE
};

static const struct cache {
	const char *name;
	uint32_t size;
	uint16_t type; /* of its allocations; that of its frees is the next */
} caches[N_CACHES] = {
	{ "kmalloc-32", 32, TYPE_KMALLOC },	  { "kmalloc-64", 64, TYPE_KMALLOC },
	{ "kmalloc-512", 512, TYPE_KMALLOC },	  { "kmalloc-4k", 4096, TYPE_KMALLOC },
	{ "dentry", 192, TYPE_CACHE_ALLOC },	  { "filp", 256, TYPE_CACHE_ALLOC },
	{ "inode_cache", 640, TYPE_CACHE_ALLOC }, { "vm_area_struct", 160, TYPE_CACHE_ALLOC },
};

struct object {
	uint64_t address;
	uint32_t cache;
	uint32_t cgroup;
};

struct cpu {
	struct builder *builder;
	uint32_t cgroup; /* of the running task */
	uint32_t n_held;
	struct object held[HELD];
	/* As in the kernel, the address that was freed last is the next to be used. */
	GArray *free_lists[N_CACHES];
};

struct simulation {
	const struct plan *plan;
	struct totals *totals;
	struct cpu *cpus;
	uint64_t random;
	uint64_t now;
	uint64_t n_held;
	uint64_t fresh[N_CACHES]; /* how many addresses have been used */
};

/* SplitMix64, scaled to below @bound. */
static uint32_t draw(struct simulation *simulation, uint32_t bound)
{
	uint64_t value = simulation->random += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return (value >> 32) * bound >> 32;
}

char *simulation_cgroup_path(unsigned int index)
{
	return g_strdup_printf("/tenants/tenant-%u", index);
}

static uint64_t site_address(uint32_t site)
{
	return TEXT + site * 0x200 + 0x34;
}

static void define(const struct plan *plan, struct sink *sink)
{
	static const char *const types[] = { "kmem:kmalloc", "kmem:kfree", "kmem:kmem_cache_alloc",
					     "kmem:kmem_cache_free" };

	sink_note(sink, NOTE(NOTE_RECORDING, recording, START, 0, 4096, plan->cpus,
			     RECORDING_FREES_HOOKED, "generated", "6.12.0", "generated"));
	sink_note(sink, NOTE(NOTE_DOMAIN, domain, 0, true, "slab", "", ""));
	sink_note(sink, NOTE(NOTE_GFP_FLAG, gfp_flag, GFP_KERNEL, "GFP_KERNEL"));
	sink_note(sink, NOTE(NOTE_GFP_FLAG, gfp_flag, GFP_ACCOUNT, "__GFP_ACCOUNT"));
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		sink_note(sink, NOTE(NOTE_EVENT_TYPE, event_type, i, 0, types[i]));
	for (size_t i = 0; i < N_CACHES; i++)
		sink_note(sink, NOTE(NOTE_LABEL, label, i + 1, caches[i].name));
	for (unsigned int i = 0; i <= N_SITES; i++) {
		g_autofree char *name =
			i < N_SITES ? g_strdup_printf("allocate_%u", i) : g_strdup("release");

		sink_note(sink, NOTE(NOTE_SYMBOL, symbol, site_address(i), 0x34, name, ""));
	}
	for (unsigned int i = 0; i < plan->cgroups; i++) {
		g_autofree char *path = simulation_cgroup_path(i);

		sink_note(sink, NOTE(NOTE_CGROUP, cgroup, i + 1, 0, path));
		sink_note(sink,
			  NOTE(NOTE_COMM, task, 0, FIRST_PID + i, FIRST_PID + i, .comm = "worker"));
	}
}

static struct shape shape_on(const struct cpu *cpu, enum kmem_kind kind, uint32_t site,
			     uint32_t cache)
{
	return (struct shape){
		.site = site_address(site),
		.cgroup = cpu->cgroup + 1,
		.pid = FIRST_PID + cpu->cgroup,
		.tid = FIRST_PID + cpu->cgroup,
		.label = kind == KMEM_FREE && caches[cache].type == TYPE_KMALLOC ? 0 : cache + 1,
		.node = -1,
		.type = caches[cache].type + (kind == KMEM_FREE),
		.kind = kind,
	};
}

static uint64_t take_address(struct simulation *simulation, struct cpu *cpu, uint32_t cache)
{
	GArray *list = cpu->free_lists[cache];
	uint64_t address;

	if (!list->len)
		return HEAP + cache * CACHE_SPAN + simulation->fresh[cache]++ * caches[cache].size;
	address = g_array_index(list, uint64_t, list->len - 1);
	g_array_set_size(list, list->len - 1);
	return address;
}

enum fate {
	FATE_FREED,
	FATE_KEPT,
	FATE_FAILED
};

static void allocate(struct simulation *simulation, struct cpu *cpu, enum fate fate)
{
	/* A few sites make most of the allocations. */
	uint32_t site = draw(simulation, 1 + draw(simulation, 1 + draw(simulation, N_SITES)));
	uint32_t cache = site % N_CACHES;
	struct shape shape =
		shape_on(cpu, fate == FATE_FAILED ? KMEM_FAILURE : KMEM_ALLOC, site, cache);
	uint64_t address = fate == FATE_FAILED ? 0 : take_address(simulation, cpu, cache);
	struct totals *totals = &simulation->totals[cpu->cgroup];

	shape.allocated = caches[cache].size;
	shape.requested = shape.allocated - (shape.type == TYPE_KMALLOC ? site / 4 : 0);
	shape.gfp = GFP_KERNEL | (site % 3 ? GFP_ACCOUNT : 0);
	shape.charge = KMEM_CHARGE_BY_GFP;
	builder_add(cpu->builder, simulation->now, address, &shape);
	if (fate == FATE_FAILED) {
		totals->failed++;
		return;
	}
	totals->allocs++;
	totals->bytes_req += shape.requested;
	totals->bytes_alloc += shape.allocated;
	if (fate == FATE_KEPT) {
		totals->live++;
		totals->live_bytes += shape.allocated;
	} else {
		cpu->held[cpu->n_held++] = (struct object){ address, cache, cpu->cgroup };
		simulation->n_held++;
	}
}

static void release(struct simulation *simulation, struct cpu *owner)
{
	struct cpu *cpu = draw(simulation, CROSS_CPU) ?
				  owner :
				  &simulation->cpus[draw(simulation, simulation->plan->cpus)];
	struct object *slot = &owner->held[draw(simulation, owner->n_held)];
	struct object object = *slot;
	struct shape shape = shape_on(cpu, KMEM_FREE, N_SITES, object.cache);

	*slot = owner->held[--owner->n_held];
	simulation->n_held--;
	builder_add(cpu->builder, simulation->now, object.address, &shape);
	g_array_append_val(owner->free_lists[object.cache], object.address);
	simulation->totals[object.cgroup].frees++;
	simulation->totals[object.cgroup].pingpong += cpu != owner;
}

/*
 * Makes one of the @left events that deal with short-lived objects, so that none is held after
 * them.
 */
static void churn(struct simulation *simulation, struct cpu *cpu, uint64_t left)
{
	if (left == simulation->n_held) {
		while (!cpu->n_held)
			cpu = &simulation->cpus[draw(simulation, simulation->plan->cpus)];
		release(simulation, cpu);
	} else if (draw(simulation, HELD) < cpu->n_held) {
		release(simulation, cpu);
	} else {
		/* An odd event has no partner, so it is a failure. */
		allocate(simulation, cpu,
			 left == simulation->n_held + 1 ? FATE_FAILED : FATE_FREED);
	}
}

static void flush(struct simulation *simulation)
{
	for (unsigned int i = 0; i < simulation->plan->cpus; i++)
		builder_flush(simulation->cpus[i].builder);
}

static void make_events(struct simulation *simulation, struct sink *sink)
{
	const struct plan *plan = simulation->plan;
	uint64_t round_start = START;
	uint32_t to_keep = plan->live;

	for (uint32_t left = plan->events; left; left--) {
		struct cpu *cpu = &simulation->cpus[draw(simulation, plan->cpus)];

		/* No two events share a time, so their order is never in doubt. */
		simulation->now += 1 + draw(simulation, 2 * EVENT_GAP / plan->cpus + 1);
		if (!draw(simulation, TIME_SLICE))
			cpu->cgroup = draw(simulation, plan->cgroups);
		if (draw(simulation, left) < to_keep) {
			allocate(simulation, cpu, FATE_KEPT);
			to_keep--;
		} else {
			churn(simulation, cpu, left - to_keep);
		}
		if (left % ROUND_EVENTS == 0 || simulation->now - round_start >= ROUND_TIME) {
			/* The rings fill on while they are drained, so a watermark lags behind. */
			flush(simulation);
			sink_watermark(sink,
				       simulation->now - (simulation->now - round_start) / 10);
			round_start = simulation->now;
		}
	}
	flush(simulation);
	sink_watermark(sink, simulation->now);
}

void simulation_run(const struct plan *plan, struct sink *sink, struct totals *totals)
{
	g_autofree struct cpu *cpus = g_new0(struct cpu, plan->cpus);
	struct simulation simulation = { plan, totals, cpus, plan->seed, START };

	for (unsigned int i = 0; i < plan->cpus; i++) {
		cpus[i].builder = builder_new(i, sink);
		cpus[i].cgroup = i % plan->cgroups;
		for (size_t j = 0; j < N_CACHES; j++)
			cpus[i].free_lists[j] = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	}
	define(plan, sink);
	make_events(&simulation, sink);
	for (unsigned int i = 0; i < plan->cpus; i++) {
		builder_free(cpus[i].builder);
		for (size_t j = 0; j < N_CACHES; j++)
			g_array_unref(cpus[i].free_lists[j]);
	}
}
