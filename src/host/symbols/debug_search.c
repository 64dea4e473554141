/* SPDX-License-Identifier: MIT */
#include "host/symbols/debug_search.h"

#include "host/files.h"

#define add_path(paths, ...) g_ptr_array_add(paths, g_strdup_printf(__VA_ARGS__))

/* A modules.order has the path of each module, as an .o in a build and as a .ko once installed. */
static void add_module(GPtrArray *paths, const char *directory, const char *order,
		       const char *module)
{
	g_auto(GStrv) lines = host_read_lines(order);

	for (char **line = lines; *line; line++) {
		g_autofree char *name = g_path_get_basename(*line);

		name[strcspn(name, ".")] = '\0';
		if (strchr(*line, '.') && g_str_equal(g_strdelimit(name, "-", '_'), module))
			add_path(paths, "%s/%.*s.ko", directory, (int)(strrchr(*line, '.') - *line),
				 *line);
	}
}

static void add_root(GPtrArray *paths, const char *root, const struct note *binary,
		     const char *release)
{
	const char *id = binary->binary.build_id;
	g_autofree char *installed = g_build_filename(root, "lib/modules", release, NULL);
	g_autofree char *system_order =
		g_build_filename("/lib/modules", release, "modules.order", NULL);
	const char *const directories[] = { root, installed };

	add_path(paths, "%s/.build-id/%.2s/%s.debug", root, id, id + 2);
	if (!*binary->binary.module) {
		add_path(paths, "%s/boot/vmlinux-%s", root, release);
		add_path(paths, "%s/vmlinux-%s", root, release);
		add_path(paths, "%s/vmlinux", installed);
		add_path(paths, "%s/vmlinux", root);
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		g_autofree char *order = g_build_filename(directories[i], "modules.order", NULL);

		add_module(paths, directories[i], order, binary->binary.module);
	}
	add_module(paths, installed, system_order, binary->binary.module);
}

DebugFile *debug_search(const struct note *binary, const char *release, const GPtrArray *roots)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *build = g_build_filename("/lib/modules", release, "build", NULL);
	const char *const usual[] = { "/usr/lib/debug", build, "/boot" };
	const char *id = binary->binary.build_id;

	/* These come from a capture, which must not choose which files are opened. */
	if (!g_regex_match_simple("^[0-9a-f]{4,}$", id, G_REGEX_RAW, 0) || strchr(release, '/') ||
	    *release == '.')
		return NULL;
	for (unsigned int i = 0; i < roots->len; i++)
		add_root(paths, roots->pdata[i], binary, release);
	for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
		add_root(paths, usual[i], binary, release);
	add_path(paths, "%s/debuginfod_client/%s/debuginfo", g_get_user_cache_dir(), id);
	for (unsigned int i = 0; i < paths->len; i++) {
		g_autoptr(DebugFile) file = debug_file_open(paths->pdata[i], NULL);

		if (file && g_str_equal(debug_file_build_id(file), id) &&
		    debug_file_has_lines(file))
			return g_steal_pointer(&file);
	}
	return NULL;
}
