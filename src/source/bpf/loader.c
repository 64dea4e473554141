/* SPDX-License-Identifier: MIT */
#include "source/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <unistd.h>

#include "host/access.h"
#include "model/error.h"
#include "source/bpf/facts.h"

static const struct {
	const char *program;
	const char *functions[2];
} hooks[] = {
	{ "hook_bulk_alloc", { "kmem_cache_alloc_bulk_noprof", "kmem_cache_alloc_bulk" } },
	{ "hook_bulk_free", { "kmem_cache_free_bulk" } },
	{ "hook_rcu_free", { "kvfree_call_rcu" } },
};

/* The verifier's log is of use to a developer only. */
G_GNUC_PRINTF(2, 0)
static int print_for_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_WARN && g_getenv("KMEM_BPF_DEBUG"))
		return vfprintf(stderr, format, arguments);
	return 0;
}

struct bpf_map *loader_map(struct bpf_object *object, const char *name)
{
	return bpf_object__find_map_by_name(object, name);
}

static bool is_hook(const struct bpf_program *program)
{
	return g_str_has_prefix(bpf_program__name(program), "hook_");
}

static bool aim_hook(struct bpf_program *program, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		const char *const *functions = hooks[i].functions;

		if (!g_str_equal(hooks[i].program, bpf_program__name(program)))
			continue;
		if (bpf_program__set_attach_target(program, 0, functions[0]) < 0 &&
		    (!functions[1] || bpf_program__set_attach_target(program, 0, functions[1]) < 0))
			return fail(error, "the kernel has no function %s", functions[0]);
	}
	return true;
}

static bool run_self_test(struct bpf_object *object, GError **error)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int fd = bpf_program__fd(bpf_object__find_program_by_name(object, "self_test"));

	if (bpf_prog_test_run_opts(fd, &run) < 0 || !run.retval)
		return fail(error, "BPF cannot tell interrupts from tasks on this kernel");
	return true;
}

/* In the order of the source file, so that a stand-in runs after the program that it covers. */
static bool attach(struct loaded_bpf *loaded, bool want_hooks, GError **error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, loaded->object) {
		struct bpf_link *link;

		if (g_str_equal(bpf_program__name(program), "self_test") ||
		    is_hook(program) != want_hooks)
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return fail_errno(error, NULL, "cannot attach %s",
					  want_hooks ? "to a function" :
						       bpf_program__section_name(program));
		g_ptr_array_add(loaded->links, link);
	}
	return true;
}

static bool load(struct loaded_bpf *loaded, const struct bpf_image *image, bool with_hooks,
		 GError **error)
{
	struct bpf_program *program;

	bpf_object__close(loaded->object);
	loaded->object = bpf_object__open_mem(image->bytes, image->size, NULL);
	if (!loaded->object)
		return fail_errno(error, NULL, "cannot open the BPF object");
	bpf_object__for_each_program(program, loaded->object) {
		if (!is_hook(program))
			continue;
		bpf_program__set_autoload(program, with_hooks);
		if (with_hooks && !aim_hook(program, error))
			return false;
	}
	bpf_map__set_initial_value(loader_map(loaded->object, ".rodata.config"), &image->config,
				   sizeof(image->config));
	image->size_maps(loaded->object, image->data);
	if (bpf_object__load(loaded->object) < 0)
		return fail_errno(error, NULL, "the kernel refused %s",
				  with_hooks ? "function tracing" : "the BPF programs");
	return true;
}

static bool load_and_attach(struct loaded_bpf *loaded, struct bpf_image *image, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	int result;

	if (!access_has_capability(CAP_BPF) || !access_has_capability(CAP_PERFMON))
		return fail(error, "BPF takes CAP_BPF and CAP_PERFMON");
	if (!facts_read(&image->config, image->legacy_controller, error))
		return false;
	image->config.own_pid = getpid();
	if (!load(loaded, image, true, &refusal) && !load(loaded, image, false, error))
		return false;
	result = image->fill_maps ? image->fill_maps(loaded->object, image->data) : 0;
	if (result < 0) {
		errno = -result;
		return fail_errno(error, NULL, "cannot set up the BPF maps");
	}
	if (!run_self_test(loaded->object, error))
		return false;
	/* Some hooks without the others would make allocations look leaked. */
	if (!refusal && !attach(loaded, true, &refusal))
		g_ptr_array_set_size(loaded->links, 0);
	if (refusal)
		loaded->hooks_refused = g_strdup(refusal->message);
	return attach(loaded, false, error);
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

struct loaded_bpf *loader_load(struct bpf_image *image, GError **error)
{
	struct loaded_bpf *loaded = g_new0(struct loaded_bpf, 1);

	libbpf_set_print(print_for_debugging);
	loaded->links = g_ptr_array_new_with_free_func(destroy_link);
	if (load_and_attach(loaded, image, error))
		return loaded;
	loader_free(loaded);
	return NULL;
}

void loader_free(struct loaded_bpf *loaded)
{
	if (!loaded)
		return;
	g_ptr_array_unref(loaded->links);
	bpf_object__close(loaded->object);
	g_free(loaded->hooks_refused);
	g_free(loaded);
}

uint64_t loader_misses(const struct loaded_bpf *loaded)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, loaded->object) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !g_str_has_prefix(bpf_program__name(program), "stand_in_") &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			misses += info.recursion_misses;
	}
	return misses;
}
