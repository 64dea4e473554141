/* SPDX-License-Identifier: MIT */
#include "decode/plugin.h"

#include <gmodule.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define MAX_TRACEPOINTS 16
#define REBUILD "\nRebuild it against this kmem's <kmem/plugin.h>."

/* Where the structures of ABI 1 first ended. A plugin's may be longer, and never shorter. */
#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))
#define FIRST_PLUGIN_SIZE END_OF(struct kmem_plugin, skip_frames)
#define FIRST_TRACEPOINT_SIZE END_OF(struct kmem_tracepoint, filter)

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->module)
		g_module_close(decoder->module);
	g_free((void *)decoder->plugin.tracepoints);
	g_free(decoder->loaded_from);
	g_free(decoder);
}

static bool is_identifier(const char *name)
{
	return name && *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static size_t count_strings(const char *const *strings)
{
	return strings ? g_strv_length((char **)strings) : 0;
}

static bool copy_tracepoints(struct kmem_plugin *plugin, const char *source, GError **error)
{
	struct kmem_tracepoint *copies = g_new0(struct kmem_tracepoint, MAX_TRACEPOINTS + 1);

	plugin->tracepoints = copies;
	for (size_t i = 0; source; i++, source += plugin->tracepoint_size) {
		memcpy(&copies[i], source, MIN(plugin->tracepoint_size, sizeof(*copies)));
		if (!copies[i].name)
			break;
		if (i == MAX_TRACEPOINTS)
			return fail(error,
				    "it has over %d tracepoints\nEnd the list with an empty entry.",
				    MAX_TRACEPOINTS);
		if (copies[i].flags & ~(uint64_t)(KMEM_TRACEPOINT_OPTIONAL | KMEM_TRACEPOINT_FREES))
			return fail(error, "it was built for a newer kmem" REBUILD);
		if (!copies[i].decode || count_strings(copies[i].fields) > KMEM_MAX_FIELDS)
			return fail(error,
				    "its tracepoint %s is malformed\n"
				    "Give it a decode function and at most %d fields.",
				    copies[i].name, KMEM_MAX_FIELDS);
	}
	return copies[0].name ||
	       fail(error, "it has no tracepoints\nSet .tracepoints in KMEM_PLUGIN().");
}

static bool adopt(struct kmem_plugin *copy, const struct kmem_plugin *plugin, GError **error)
{
	bool named;

	if (plugin->abi != KMEM_PLUGIN_ABI)
		return fail(error, "it has plugin ABI %u, and this kmem has ABI %d" REBUILD,
			    plugin->abi, KMEM_PLUGIN_ABI);
	if (plugin->size < FIRST_PLUGIN_SIZE || plugin->tracepoint_size < FIRST_TRACEPOINT_SIZE)
		return fail(error, "its structures are too small for ABI %d" REBUILD,
			    KMEM_PLUGIN_ABI);
	if (plugin->event_size > sizeof(struct kmem_event) ||
	    (plugin->flags &
	     ~(uint64_t)(KMEM_PLUGIN_PAIRED | KMEM_PLUGIN_STACKS | KMEM_PLUGIN_RANGES)))
		return fail(error, "it was built for a newer kmem" REBUILD);
	memcpy(copy, plugin, MIN(plugin->size, sizeof(*copy)));
	if (!copy_tracepoints(copy, (const char *)plugin->tracepoints, error))
		return false;
	if (!copy->domain)
		copy->domain = copy->name;
	named = is_identifier(copy->name) && is_identifier(copy->domain);
	for (size_t i = 0; i < count_strings(copy->attributes); i++)
		named = named && is_identifier(copy->attributes[i]);
	if (!named)
		return fail(error, "its name, its domain or an attribute is malformed\n"
				   "Use lower-case letters, digits and '_'.");
	if (count_strings(copy->attributes) > KMEM_MAX_ATTRIBUTES)
		return fail(error, "it has too many attributes\nThe limit is %d.",
			    KMEM_MAX_ATTRIBUTES);
	return true;
}

struct decoder *decoder_from_descriptor(const struct kmem_plugin *plugin, const char *loaded_from,
					GError **error)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->loaded_from = g_strdup(loaded_from);
	if (adopt(&decoder->plugin, plugin, error))
		return decoder;
	decoder_free(decoder);
	return NULL;
}

/* With privileges, code that anyone can replace would be anyone's way to them. */
static bool check_permissions(const char *path, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct stat status;

	if (geteuid() != 0 && !getauxval(AT_SECURE))
		return true;
	if (stat(path, &status) == 0 && (status.st_mode & S_IWOTH))
		return fail(error,
			    "it is world-writable, and kmem has privileges\nRun: chmod o-w %s",
			    path);
	if (stat(directory, &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
		return fail(
			error,
			"its directory is world-writable, and kmem has privileges\nRun: chmod o-w %s",
			directory);
	return true;
}

static struct decoder *load(const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	struct decoder *decoder = NULL;
	void *descriptor;
	GModule *module;

	if (!real) {
		fail_errno(error, "Give the path of a shared object.", "cannot find it");
		return NULL;
	}
	if (!check_permissions(real, error))
		return NULL;
	module = g_module_open(real, G_MODULE_BIND_LOCAL);
	if (!module) {
		fail(error, "%s\nBuild it with: cc -shared -fPIC", g_module_error());
		return NULL;
	}
	if (g_module_symbol(module, "kmem_plugin", &descriptor) && descriptor)
		decoder = decoder_from_descriptor(descriptor, path, error);
	else
		fail(error,
		     "it lacks the symbol kmem_plugin\nDefine the descriptor with KMEM_PLUGIN().");
	if (!decoder) {
		g_module_close(module);
		return NULL;
	}
	decoder->module = module;
	decoder->shipped = g_module_symbol(module, "kmem_shipped", &descriptor);
	return decoder;
}

struct decoder *decoder_from_file(const char *path, GError **error)
{
	struct decoder *decoder = load(path, error);

	if (!decoder)
		g_prefix_error(error, "cannot load the plugin %s: ", path);
	return decoder;
}

static enum kmem_kind count_hit(const struct kmem_record *record, struct kmem_event *event)
{
	event->call_site = kmem_number(record, 0);
	return KMEM_OTHER;
}

struct decoder *decoder_for_counting(const char *tracepoint)
{
	static const char *const fields[] = { "?call_site", NULL };
	struct decoder *decoder = g_new0(struct decoder, 1);
	struct kmem_tracepoint *tracepoints = g_new0(struct kmem_tracepoint, 2);

	decoder->loaded_from = g_strdup(tracepoint);
	tracepoints[0] = (struct kmem_tracepoint){ decoder->loaded_from, fields, count_hit };
	decoder->plugin = (struct kmem_plugin){
		.name = decoder->loaded_from,
		.domain = decoder->loaded_from,
		.tracepoints = tracepoints,
	};
	return decoder;
}
