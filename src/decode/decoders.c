/* SPDX-License-Identifier: MIT */
#include "decode/decoders.h"

#include <sys/auxv.h>

#include "base/error.h"
#include "config.h"
#include "model/limits.h"
#include "slab.h"

/* Setuid or file capabilities: the user must not choose what code runs. */
static bool is_privileged_binary(void)
{
	return getauxval(AT_SECURE);
}

/* Beside the binary in a build tree or a moved installation, else where it was installed. */
static char *own_directory(void)
{
	static const char *const candidates[] = { KMEM_PLUGIN_DIR_FROM_BIN, "plugins" };
	g_autofree char *binary = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *beside = binary ? g_path_get_dirname(binary) : NULL;

	for (size_t i = 0; beside && !is_privileged_binary() && i < G_N_ELEMENTS(candidates); i++) {
		g_autofree char *path = g_canonicalize_filename(candidates[i], beside);

		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			return g_steal_pointer(&path);
	}
	return g_strdup(KMEM_PLUGIN_DIR);
}

/* Takes @decoder. A file that is reached by two routes is one decoder. */
static struct decoder *add(Decoders *decoders, struct decoder *decoder)
{
	for (unsigned int i = 0; decoder->module && i < decoders->all->len; i++) {
		struct decoder *known = decoders->all->pdata[i];

		if (known->module == decoder->module) {
			decoder_free(decoder);
			return known;
		}
	}
	g_ptr_array_add(decoders->all, decoder);
	return decoder;
}

static void search_directory(Decoders *decoders, const char *directory)
{
	g_autoptr(GDir) dir = *directory ? g_dir_open(directory, 0, NULL) : NULL;
	g_autoptr(GList) names = NULL;
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (g_str_has_suffix(name, ".so"))
			names = g_list_insert_sorted(names, g_string_chunk_insert(strings, name),
						     (GCompareFunc)strcmp);
	for (const GList *name = names; name; name = name->next) {
		g_autofree char *path = g_build_filename(directory, name->data, NULL);
		g_autoptr(GError) error = NULL;
		struct decoder *decoder = decoder_from_file(path, &error);

		if (decoder)
			add(decoders, decoder);
		else
			g_ptr_array_add(decoders->problems, g_strdup(error->message));
	}
}

static void search_directories(Decoders *decoders)
{
	const char *path = is_privileged_binary() ? NULL : g_getenv("KMEM_PLUGIN_PATH");
	g_auto(GStrv) directories = g_strsplit(path ? path : "", ":", -1);
	g_autofree char *own = own_directory();

	search_directory(decoders, own);
	for (char **directory = directories; *directory; directory++)
		search_directory(decoders, *directory);
}

static bool enable_by_name(Decoders *decoders, const char *name, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (unsigned int i = 0; i < decoders->all->len; i++) {
		struct decoder *decoder = decoders->all->pdata[i];

		if (g_ascii_strcasecmp(decoder->plugin.name, name) == 0) {
			decoder->enabled = true;
			decoder->by_default = false;
			return true;
		}
		g_string_append_printf(known, "%s, ", decoder->plugin.name);
	}
	if (strchr(name, ':')) {
		add(decoders, decoder_for_counting(name))->enabled = true;
		return true;
	}
	if (decoders->problems->len)
		return fail(error, "no usable decoder is named '%s': %s", name,
			    (char *)decoders->problems->pdata[0]);
	return fail_usage(
		error, "no decoder is named '%s'\nGive one of %sor a tracepoint as SYSTEM:EVENT.",
		name, known->str);
}

static bool enable_names(Decoders *decoders, char **lists, GError **error)
{
	for (char **list = lists; list && *list; list++) {
		g_auto(GStrv) names = g_strsplit(*list, ",", -1);

		for (char **name = names; *name; name++)
			if (*g_strstrip(*name) && !enable_by_name(decoders, *name, error))
				return false;
	}
	return true;
}

static bool enable_files(Decoders *decoders, char **files, GError **error)
{
	for (char **file = files; file && *file; file++) {
		struct decoder *decoder;

		if (is_privileged_binary())
			return fail(
				error,
				"cannot load %s: a kmem with file capabilities loads installed plugins only\n"
				"Install it in " KMEM_PLUGIN_DIR ", and name it with -e.",
				*file);
		decoder = decoder_from_file(*file, error);
		if (!decoder)
			return false;
		add(decoders, decoder)->enabled = true;
	}
	return true;
}

static bool check_choice(const Decoders *decoders, GError **error)
{
	unsigned int enabled = 0;

	for (unsigned int i = 0; i < decoders->all->len; i++) {
		const struct decoder *a = decoders->all->pdata[i];

		enabled += a->enabled;
		for (unsigned int j = 0; j < i; j++) {
			const struct decoder *b = decoders->all->pdata[j];
			bool same_name = g_str_equal(a->plugin.name, b->plugin.name);

			if (same_name ? a->enabled || (b->enabled && !b->by_default) :
					a->enabled && b->enabled &&
						g_str_equal(a->plugin.domain, b->plugin.domain))
				return fail(
					error,
					"duplicate %s '%s': in %s, and %s\nRename or remove one of them.",
					same_name ? "decoder name" : "domain",
					same_name ? a->plugin.name : a->plugin.domain,
					a->loaded_from, b->loaded_from);
		}
	}
	if (!enabled)
		return fail_usage(
			error,
			"--no-slab leaves nothing to record\nAdd a decoder with -e or --plugin.");
	if (enabled > LIMIT_DOMAINS)
		return fail_usage(error,
				  "%u decoders are over the limit of %d\nRecord fewer at a time.",
				  enabled, LIMIT_DOMAINS);
	return true;
}

Decoders *decoders_load(const struct decoder_choice *choice, bool search, GError **error)
{
	g_autoptr(Decoders) decoders = g_new(Decoders, 1);
	struct decoder *slab;

	decoders->all = g_ptr_array_new_with_free_func((GDestroyNotify)decoder_free);
	decoders->problems = g_ptr_array_new_with_free_func(g_free);
	slab = add(decoders, decoder_from_descriptor(&slab_plugin, "built in", NULL));
	slab->enabled = !choice->no_slab;
	slab->by_default = true;
	if (search || choice->names || choice->files)
		search_directories(decoders);
	if (!enable_files(decoders, choice->files, error) ||
	    !enable_names(decoders, choice->names, error) || !check_choice(decoders, error))
		return NULL;
	for (unsigned int i = 0; i < decoders->all->len; i++)
		((struct decoder *)decoders->all->pdata[i])->no_frees = choice->no_frees;
	return g_steal_pointer(&decoders);
}

void decoders_free(Decoders *decoders)
{
	if (!decoders)
		return;
	g_ptr_array_unref(decoders->all);
	g_ptr_array_unref(decoders->problems);
	g_free(decoders);
}
