/* SPDX-License-Identifier: MIT */
#include "source/bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "host/access.h"
#include "source/bpf/kernel_probe.h"
#include "source/bpf/refusal.h"
#include "source/kernel/kernel_types.h"

/* The verifier's log. Only the part that it writes takes memory. */
#define LOG_BYTES (16U << 20)
/* A task may be preempted between a skip and its rescue. These readings span its wait. */
#define MISS_READINGS 25
#define MISS_READING_STEP_US 2000

struct loader {
	struct bpf_parts parts;
	GPtrArray *links;
	char *hooks_refused;
	int64_t misses_at_start;
	int64_t misses;
};

static bool is_debugging(void)
{
	return g_getenv("KMEM_BPF_DEBUG");
}

G_GNUC_PRINTF(2, 0)
static int print_for_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_WARN && is_debugging())
		return vfprintf(stderr, format, arguments);
	return 0;
}

void loader_quiet_libbpf(void)
{
	libbpf_set_print(print_for_debugging);
}

static unsigned int copies_needed(const struct attach_point *point, const struct bpf_config *config)
{
	if (point->function ? config->hooks_preemptible : config->tracepoints_preemptible)
		return N_COPIES;
	return point->often_interrupted ? 2 : 1;
}

/* With allocation profiling, from Linux 6.10, an allocator's real name has a suffix. */
static bool aim_hook(struct bpf_program *program, const char *function)
{
	g_autofree char *unprofiled = g_strconcat(function, "_noprof", NULL);

	return bpf_program__set_attach_target(program, 0, function) == 0 ||
	       bpf_program__set_attach_target(program, 0, unprofiled) == 0;
}

static bool choose_programs(const struct bpf_parts *parts, bool with_hooks, GError **error)
{
	for (const struct attach_point *point = parts->points; point->copies[0]; point++) {
		bool wanted = !point->unwanted && (with_hooks || !point->function);

		for (unsigned int copy = 0; copy < N_COPIES; copy++) {
			wanted &= copy < copies_needed(point, parts->config);
			if (wanted && point->function &&
			    !aim_hook(point->copies[copy], point->function)) {
				if (!point->optional)
					return fail(error, "the kernel has no function %s",
						    point->function);
				wanted = false;
			}
			bpf_program__set_autoload(point->copies[copy], wanted);
		}
	}
	return true;
}

static bool probe_tracepoints(const struct btf *btf, const struct bpf_parts *parts, GError **error)
{
	for (const struct attach_point *point = parts->points; point->copies[0]; point++) {
		const char *section = bpf_program__section_name(point->copies[0]);

		if (!point->function && !point->unwanted &&
		    !kernel_probe_tracepoint(btf, strchr(section, '/') + 1, error))
			return false;
	}
	return true;
}

/*
 * libbpf looks in the modules' BTF for what the kernel lacks, such as an optional kfunc, and that
 * takes CAP_SYS_ADMIN. Without it, libbpf 1.1 fails the first such lookup and skips the modules in
 * the later ones. So the first is one that may fail: that of a function which no kernel has.
 */
static void give_up_on_modules(const struct bpf_parts *parts)
{
	bpf_program__set_attach_target(parts->self_test, 0, "kmem_no_such_function");
}

static bool load(struct loader *loader, const struct bpf_client *client, const struct btf *btf,
		 const struct bpf_config *config, bool with_hooks, GError **error)
{
	g_autofree char *log = g_malloc0(LOG_BYTES);
	LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = log,
		    .kernel_log_size = LOG_BYTES);
	struct bpf_parts *parts = &loader->parts;
	int result;

	if (!client->open(&options, parts, client->data))
		return fail_errno(error, NULL, "cannot open the BPF object");
	*parts->config = *config;
	if (config->hooks_preemptible)
		bpf_map__set_max_entries(parts->task_marks, MAX_TASKS / 2);
	if (!access_has_capability(CAP_SYS_ADMIN))
		give_up_on_modules(parts);
	if (!probe_tracepoints(btf, parts, error) || !choose_programs(parts, with_hooks, error))
		return false;
	result = bpf_object__load_skeleton(parts->skeleton);
	if (result == 0)
		return true;
	if (is_debugging())
		fputs(log, stderr);
	return refusal_explain(error, -result, with_hooks, log);
}

static bool run_self_test(const struct bpf_parts *parts, GError **error)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (bpf_prog_test_run_opts(bpf_program__fd(parts->self_test), &run) < 0 || !run.retval)
		return fail(error, "BPF cannot tell interrupts from tasks on this kernel");
	return true;
}

static bool attach(struct loader *loader, bool hooks, GError **error)
{
	const struct bpf_parts *parts = &loader->parts;

	for (const struct attach_point *point = parts->points; point->copies[0]; point++) {
		for (unsigned int copy = 0; hooks == (point->function != NULL) && copy < N_COPIES &&
					    bpf_program__autoload(point->copies[copy]);
		     copy++) {
			struct bpf_link *link = bpf_program__attach(point->copies[copy]);

			if (!link)
				return refusal_explain(error, errno, hooks, "");
			g_ptr_array_add(loader->links, link);
		}
	}
	return true;
}

/* The kernel takes the arrays among the maps from vmalloc. */
static uint64_t array_bytes(const struct loader *loader)
{
	struct bpf_map *map;
	uint64_t bytes = 0;

	bpf_object__for_each_map(map, *loader->parts.skeleton->obj)
		if (bpf_map__type(map) == BPF_MAP_TYPE_ARRAY)
			bytes += (uint64_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	return bytes;
}

static bool load_and_attach(struct bpf_source *source, const struct bpf_client *client,
			    GError **error)
{
	struct loader *loader = source->loader;
	struct bpf_config config = client->config;
	g_autoptr(GError) refusal = NULL;
	g_autoptr(KernelTypes) btf = NULL;

	if (!access_has_capability(CAP_BPF) || !access_has_capability(CAP_PERFMON))
		return fail(error, "BPF takes CAP_BPF and CAP_PERFMON");
	btf = kernel_types_load(error);
	if (!btf || !kernel_probe(btf, &config, client->legacy_controller, error))
		return false;
	config.own_pid = getpid();
	config.page_size = getpagesize();
	if (!(access_check_function_tracing(&refusal) &&
	      load(loader, client, btf, &config, true, &refusal)) &&
	    !load(loader, client, btf, &config, false, error))
		return false;
	if (!run_self_test(&loader->parts, error))
		return false;
	/* Some hooks without the others would make allocations look leaked. */
	if (!refusal && !attach(loader, true, &refusal))
		g_ptr_array_set_size(loader->links, 0);
	if (refusal)
		source->hooks_refused = loader->hooks_refused = error_cause(refusal);
	source->own_bytes = array_bytes(loader);
	return attach(loader, false, error);
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

bool loader_open(struct bpf_source *source, const struct bpf_client *client, GError **error)
{
	struct loader *loader = source->loader = g_new0(struct loader, 1);

	loader_quiet_libbpf();
	loader->links = g_ptr_array_new_with_free_func(destroy_link);
	return load_and_attach(source, client, error);
}

void loader_free(struct loader *loader)
{
	if (!loader)
		return;
	g_ptr_array_unref(loader->links);
	g_free(loader->hooks_refused);
	g_free(loader);
}

void loader_detach(struct loader *loader)
{
	g_ptr_array_set_size(loader->links, 0);
}

bool loader_reattach(struct loader *loader, GError **error)
{
	if ((loader->hooks_refused || attach(loader, true, error)) && attach(loader, false, error))
		return true;
	loader_detach(loader);
	return false;
}

/* The kernel's count of skips and the programs' count of rescues cannot be read at one instant. */
struct miss_reading {
	int64_t least;
	int64_t most;
};

static struct miss_reading read_misses(const struct bpf_parts *parts)
{
	int64_t rescued_before = __atomic_load_n(parts->rescued, __ATOMIC_SEQ_CST);
	int64_t skips = 0;

	for (const struct attach_point *point = parts->points; point->copies[0]; point++) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (bpf_program__autoload(point->copies[0]) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(point->copies[0]), &info, &size) == 0)
			skips += (int64_t)info.recursion_misses;
	}
	return (struct miss_reading){ skips - __atomic_load_n(parts->rescued, __ATOMIC_SEQ_CST),
				      skips - rescued_before };
}

void loader_reset_misses(struct loader *loader)
{
	struct miss_reading reading = read_misses(&loader->parts);

	for (int i = 1; i < MISS_READINGS && reading.least != reading.most; i++) {
		g_usleep(MISS_READING_STEP_US);
		reading = read_misses(&loader->parts);
	}
	loader->misses = loader->misses_at_start = reading.least;
}

/* The true count never falls, and no reading is below it, so the lowest reading is the best. */
uint64_t loader_misses(struct bpf_source *source)
{
	struct loader *loader = source->loader;
	int64_t lowest = read_misses(&loader->parts).most;

	for (int i = 1; i < MISS_READINGS && lowest > loader->misses; i++) {
		int64_t next;

		g_usleep(MISS_READING_STEP_US);
		next = read_misses(&loader->parts).most;
		lowest = MIN(lowest, next);
	}
	loader->misses = MAX(loader->misses, lowest);
	return loader->misses - loader->misses_at_start;
}
