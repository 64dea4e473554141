/* SPDX-License-Identifier: MIT */
#include "query/spellings.h"

#include "base/text.h"
#include "model/naming.h"

#define SIZE_CLASS "kmalloc-"

/* Kernel logs write "? function+0x34/0x120 [module]", and people "function()". */
#define AROUND_CODE "^\\? +|\\(\\)$| \\[\\w+\\]$"
#define AROUND_CALLSITE (AROUND_CODE "|/0x\\w+")
#define AROUND_FUNCTION (AROUND_CODE "|\\+0x[\\w/]+")
/* Tables add "(exited)", and kubectl writes an id as "containerd://ID". */
#define AROUND_CONTAINER " \\(.*\\)$|^[\\w-]+://"

static const char *const pasted_with[N_KEYS] = {
	[BY_CONTAINER] = AROUND_CONTAINER,
	[BY_OWNER] = AROUND_CONTAINER,
	[BY_CGROUP] = " \\(.*",
	[BY_CALLSITE] = AROUND_CALLSITE,
	[BY_FUNCTION] = AROUND_FUNCTION,
	[BY_STACK] = AROUND_FUNCTION,
	[BY_MODULE] = "\\.ko$",
	[BY_CACHE] = "\\+$|(?<=^kmalloc)-rnd-\\d+",
	[BY_SYSCALL] = "^(__[a-z0-9]+_)?sys_|\\(2?\\)$",
	[BY_SRCLINE] = "^\\./",
};

/*
 * An event has only kmalloc's size class, which stands for all of these families of caches. Its
 * flags or its caller choose among them. The first two exist from Linux 6.11.
 */
static const struct {
	const char *prefix;
	const char *flag;
	const char *const *functions;
} families[] = {
	{ "msg_msg-", .functions = (const char *const[]){ "load_msg*", "alloc_msg*", NULL } },
	{ "memdup_user-", .functions = (const char *const[]){ "*memdup_user*", NULL } },
	{ "dma-kmalloc-", "GFP_DMA" },
	{ "kmalloc-rcl-", "__GFP_RECLAIMABLE" },
	{ "kmalloc-cg-", "__GFP_ACCOUNT" },
};

char *spellings_tidy_path(const char *typed)
{
	char *path = text_replace(
		typed, "^(/sys/fs/cgroup(/(unified|memory|perf_event)(?=/|$))?(?=/|$)/?|(?=\\w))",
		"/");

	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
		path[length - 1] = '\0';
	return path;
}

char *spellings_tidy(const struct key *key, const char *typed)
{
	g_autofree char *bare = NULL;

	for (size_t id = 0; id < N_KEYS; id++)
		if (key == &keys[id] && pasted_with[id])
			bare = text_replace(typed, pasted_with[id], "");
	if (key == &keys[BY_CGROUP])
		return spellings_tidy_path(bare);
	return g_strdup(bare ? bare : typed);
}

/* Adds the first @length bytes of @name, and what follows each slash in those. */
static void add_tails(GPtrArray *names, const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!i || name[i - 1] == '/')
			g_ptr_array_add(names, g_strndup(name + i, length - i));
}

static void add_pod(GPtrArray *names, const struct key *key, const struct key_formatter *formatter,
		    const struct attribution *attribution)
{
	struct attribution own = *attribution;
	const char *pod;

	if (key == &keys[BY_OWNER])
		attribution_move_to_payer(&own);
	pod = key_value(&keys[BY_POD], formatter, &own).text;
	add_tails(names, pod, pod ? strlen(pod) : 0);
}

/* The compiler adds ".isra.0" and the like to a function, and the kernel's macros "_noprof". */
static void add_plain_function(GPtrArray *names, const char *code)
{
	char *plain = g_strndup(code, strcspn(code, ".+"));

	if (g_str_has_suffix(plain, "_noprof"))
		*strrchr(plain, '_') = '\0';
	g_ptr_array_add(names, g_strndup(code, strcspn(code, "+")));
	g_ptr_array_add(names, plain);
}

static void add_frames(struct spellings *spellings, const char *stack)
{
	g_auto(GStrv) frames = g_strsplit(stack, ";", -1);

	g_ptr_array_add(spellings->names, g_strdup(stack));
	for (char **frame = frames; *frame; frame++) {
		(*frame)[strcspn(*frame, " ")] = '\0';
		add_plain_function(spellings->exact_names, *frame);
	}
}

static bool has_flag(const struct catalog *catalog, uint64_t flags, const char *name)
{
	for (unsigned int i = 0; i < catalog->gfp_flags->len; i++) {
		const struct note *flag = catalog->gfp_flags->pdata[i];

		if (g_str_equal(flag->gfp_flag.name, name))
			return flags & flag->gfp_flag.mask;
	}
	return false;
}

/* A capture that does not list the kernel's caches leaves an object in each that could have it. */
static void add_families(GPtrArray *names, const char *size, const struct catalog *catalog,
			 const struct attribution *attribution)
{
	const struct note *symbol = catalog_symbol(catalog, attribution->site);

	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		if (families[i].flag ? !has_flag(catalog, attribution->gfp, families[i].flag) :
				       !symbol || !text_matches_any(symbol->symbol.name,
								    families[i].functions))
			continue;
		g_ptr_array_add(names, g_strconcat(families[i].prefix, size, NULL));
		if (catalog_cache(catalog, names->pdata[names->len - 1]))
			return;
	}
}

static void add_caches(struct spellings *spellings, const char *cache,
		       const struct catalog *catalog, const struct attribution *attribution)
{
	const char *aliases = catalog_aliases(catalog, cache);
	g_autofree char **each = g_strsplit(aliases ? aliases : "", ",", -1);
	const char *size = g_str_has_prefix(cache, SIZE_CLASS) ? cache + strlen(SIZE_CLASS) : NULL;

	for (char **name = each; *name; name++)
		g_ptr_array_add(spellings->exact_names, *name);
	if (size && !attribution->part)
		add_families(spellings->names, size, catalog, attribution);
	/* Before Linux 4.20, kmalloc-4k was kmalloc-4096. */
	if (size && g_ascii_isdigit(*size) && g_str_has_suffix(size, "k"))
		g_ptr_array_add(spellings->exact_names,
				g_strdup_printf(SIZE_CLASS "%" G_GUINT64_FORMAT,
						g_ascii_strtoull(size, NULL, 10) << 10));
}

static void add_size(GPtrArray *names, uint64_t bytes)
{
	if (bytes && bytes % 1024 == 0)
		g_ptr_array_add(names, g_strdup_printf("%" G_GUINT64_FORMAT "k", bytes >> 10));
}

struct spellings spellings_find(const struct key *key, const char *value,
				const struct key_formatter *formatter,
				const struct attribution *attribution)
{
	struct spellings found = { g_ptr_array_new_with_free_func(g_free),
				   g_ptr_array_new_with_free_func(g_free) };
	bool is_container = key == &keys[BY_CONTAINER] || key == &keys[BY_OWNER];

	if (is_container || key == &keys[BY_POD] || key == &keys[BY_WORKLOAD] ||
	    key == &keys[BY_IMAGE] || key == &keys[BY_SRCLINE])
		add_tails(found.names, value, strlen(value));
	if (is_container && g_str_has_suffix(value, SERVICE_SUFFIX))
		g_ptr_array_add(found.exact_names,
				g_strndup(value, strlen(value) - strlen(SERVICE_SUFFIX)));
	/* A file's line follows a colon, as an image's tag does. */
	if (key == &keys[BY_IMAGE] || key == &keys[BY_SRCLINE])
		add_tails(found.names, value, naming_untagged_length(value));
	if (key == &keys[BY_FUNCTION] || key == &keys[BY_CALLSITE])
		add_plain_function(found.names, value);
	if (key == &keys[BY_SIZE])
		add_size(found.exact_names, g_ascii_strtoull(value, NULL, 10));
	if (!attribution || !*value)
		return found;
	if (is_container)
		add_pod(found.names, key, formatter, attribution);
	if (key == &keys[BY_STACK])
		add_frames(&found, key_value(key, formatter, attribution).text);
	if (key == &keys[BY_CACHE])
		add_caches(&found, value, formatter->catalog, attribution);
	return found;
}

void spellings_clear(struct spellings *spellings)
{
	g_ptr_array_unref(spellings->names);
	g_ptr_array_unref(spellings->exact_names);
}

void spellings_mark(const struct key *key, struct attribution *mask)
{
	if (key == &keys[BY_CACHE])
		key_mark(&keys[BY_GFP], mask);
}

char *spellings_size_class(const char *name)
{
	bool is_kmallocs = g_str_has_prefix(name, SIZE_CLASS);

	for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
		is_kmallocs |= g_str_has_prefix(name, families[i].prefix);
	return is_kmallocs ? g_strconcat(SIZE_CLASS, strrchr(name, '-') + 1, NULL) : NULL;
}
