/* SPDX-License-Identifier: MIT */
#include "source/perfdata/metadata.h"

#include "base/text.h"
#include "model/limits.h"

#define ATTRIBUTE_EXCLUDE_KERNEL (1U << 5)
#define ATTRIBUTE_FREQ (1U << 10)
#define ATTRIBUTE_SAMPLE_ID_ALL (1U << 18)
#define ATTRIBUTE_WRITE_BACKWARD (1U << 27)
#define MISC_BUILD_ID_SIZE (1U << 15)
#define MISC_MMAP_BUILD_ID (1U << 14)
#define KERNEL_MAPPING "[kernel.kallsyms]"
#define TRACING_MAGIC "\x17\x08\x44tracing"
#define MAX_ATTRIBUTES 65536

void metadata_init(struct perf_metadata *metadata)
{
	*metadata = (struct perf_metadata){
		.attributes = g_ptr_array_new_with_free_func(g_free),
		.by_id = g_hash_table_new(NULL, NULL),
		.by_tracepoint = g_hash_table_new(NULL, NULL),
		.uniform = true,
		.formats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.page_size = 4096,
		.user_build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
}

void metadata_clear(struct perf_metadata *metadata)
{
	g_ptr_array_unref(metadata->attributes);
	g_hash_table_unref(metadata->by_id);
	g_hash_table_unref(metadata->by_tracepoint);
	g_hash_table_unref(metadata->formats);
	g_hash_table_unref(metadata->modules);
	g_hash_table_unref(metadata->user_build_ids);
	g_free(metadata->build_id);
	g_free(metadata->host);
	g_free(metadata->kernel);
	g_free(metadata->version);
	g_free(metadata->architecture);
	g_free(metadata->anchor);
}

/* An event that was named twice has two samples for each hit, which only their ids tell apart. */
static void add_tracepoint(struct perf_metadata *metadata, struct perf_attribute *added)
{
	const struct perf_attribute *first = metadata->first_tracepoint;
	void *key = GSIZE_TO_POINTER(added->config);

	added->original = g_hash_table_lookup(metadata->by_tracepoint, key);
	if (!added->original)
		g_hash_table_insert(metadata->by_tracepoint, key, added);
	if (!first)
		metadata->first_tracepoint = added;
	else
		metadata->uniform &= !added->original &&
				     first->format.sample_type == added->format.sample_type &&
				     first->format.read_format == added->format.read_format;
}

bool metadata_add_attribute(struct perf_metadata *metadata, struct cursor attribute,
			    struct cursor ids)
{
	struct perf_attribute *added = g_new0(struct perf_attribute, 1);
	uint32_t type = (uint32_t)cursor_u64(&attribute);
	uint64_t period, sample_type, read_format, flags;

	g_ptr_array_add(metadata->attributes, added);
	added->config = cursor_u64(&attribute);
	period = cursor_u64(&attribute);
	sample_type = cursor_u64(&attribute);
	read_format = cursor_u64(&attribute);
	flags = cursor_u64(&attribute);
	added->format = record_format_of(sample_type, read_format, flags & ATTRIBUTE_SAMPLE_ID_ALL);
	added->sampled = period != 1 || (flags & ATTRIBUTE_FREQ);
	added->overwritten = flags & ATTRIBUTE_WRITE_BACKWARD;
	added->user_only = flags & ATTRIBUTE_EXCLUDE_KERNEL;
	added->copies_stacks = sample_type & PERF_SAMPLE_STACK_USER;
	added->n_ids = cursor_left(&ids) / sizeof(uint64_t);
	added->tracepoint = type == PERF_TYPE_TRACEPOINT;
	added->dummy = type == PERF_TYPE_SOFTWARE && added->config == PERF_COUNT_SW_DUMMY;

	if (added->tracepoint)
		add_tracepoint(metadata, added);
	else
		metadata->uniform &= added->dummy;
	while (cursor_left(&ids))
		g_hash_table_insert(metadata->by_id, GSIZE_TO_POINTER(cursor_u64(&ids)), added);
	return !attribute.failed && !ids.failed && metadata->attributes->len <= MAX_ATTRIBUTES;
}

/* Without PERF_SAMPLE_IDENTIFIER, perf sees to it that all events have their id in one place. */
static uint64_t record_id(uint64_t type, const struct record *record)
{
	const uint64_t before_id =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	struct cursor body = record->body;

	if (record->type != PERF_RECORD_SAMPLE) {
		if (!(type & PERF_SAMPLE_IDENTIFIER))
			return 0;
		cursor_bytes(&body, cursor_left(&body) - sizeof(uint64_t));
	} else if (!(type & PERF_SAMPLE_IDENTIFIER)) {
		if (!(type & PERF_SAMPLE_ID))
			return 0;
		cursor_bytes(&body, __builtin_popcountll(type & before_id) * sizeof(uint64_t));
	}
	return cursor_u64(&body);
}

struct perf_attribute *metadata_attribute(const struct perf_metadata *metadata,
					  const struct record *record)
{
	struct perf_attribute *first;
	struct perf_attribute *found;

	if (!metadata->attributes->len)
		return NULL;
	first = metadata->attributes->pdata[0];
	found = g_hash_table_lookup(metadata->by_id,
				    GSIZE_TO_POINTER(record_id(first->format.sample_type, record)));
	return found ? found : first;
}

static void add_format(struct perf_metadata *metadata, const char *system, struct cursor file)
{
	char *format = g_strndup((const char *)file.at, cursor_left(&file));
	const char *name = g_str_has_prefix(format, "name: ") ? format + strlen("name: ") : "";

	g_hash_table_insert(metadata->formats,
			    g_strdup_printf("%.64s:%.*s", system, (int)strcspn(name, "\n"), name),
			    format);
}

static bool add_tracing_data(struct perf_metadata *metadata, struct cursor data)
{
	const void *magic = cursor_bytes(&data, strlen(TRACING_MAGIC));

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return false;
	cursor_string(&data); /* the version */
	cursor_u16(&data);    /* the byte order and the size of a long */
	metadata->page_size = cursor_u32(&data);
	for (int header = 0; header < 2; header++) {
		cursor_string(&data);
		cursor_bytes(&data, cursor_u64(&data));
	}
	for (uint32_t count = cursor_u32(&data); count && !data.failed; count--)
		add_format(metadata, "ftrace", cursor_slice(&data, cursor_u64(&data)));
	for (uint32_t systems = cursor_u32(&data); systems && !data.failed; systems--) {
		const char *system = cursor_string(&data);

		for (uint32_t count = cursor_u32(&data); count && !data.failed; count--)
			add_format(metadata, system, cursor_slice(&data, cursor_u64(&data)));
	}
	return !data.failed;
}

static bool set_string(char **member, struct cursor data)
{
	cursor_u32(&data);
	g_free(*member);
	*member = g_strndup(cursor_string(&data), LIMIT_STRING);
	return !data.failed;
}

bool metadata_add_feature(struct perf_metadata *metadata, uint64_t feature, struct cursor data)
{
	struct record record;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		return add_tracing_data(metadata, data);
	case FEATURE_BUILD_ID:
		while (record_next(&data, &record))
			metadata_add_build_id(metadata, &record);
		return true;
	case FEATURE_HOSTNAME:
		return set_string(&metadata->host, data);
	case FEATURE_OSRELEASE:
		return set_string(&metadata->kernel, data);
	case FEATURE_VERSION:
		return set_string(&metadata->version, data);
	case FEATURE_ARCH:
		return set_string(&metadata->architecture, data);
	case FEATURE_NRCPUS:
		cursor_u32(&data);
		metadata->cpus = cursor_u32(&data);
		return !data.failed;
	case FEATURE_CMDLINE:
		return cmdline_parse(data, &metadata->cmdline);
	default:
		return true;
	}
}

static bool is_host_kernel(const struct record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static void set_build_id(struct perf_metadata *metadata, const void *id, size_t size)
{
	g_free(metadata->build_id);
	metadata->build_id = text_hex(id, MIN(size, BUILD_ID_SIZE));
}

static bool is_module(const char *name)
{
	return *name == '[' || strstr(name, ".ko");
}

/* perf calls a module "[name]", or by the path of its file. @id may be NULL. */
static struct perf_module *add_module(struct perf_metadata *metadata, const char *path,
				      const void *id, size_t id_size)
{
	const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path + (*path == '[');
	char *name =
		g_strdelimit(g_strndup(file, MIN(strcspn(file, ".]"), LIMIT_STRING)), "-", '_');
	struct perf_module *module = g_hash_table_lookup(metadata->modules, name);
	g_autofree char *hex = id ? text_hex(id, MIN(id_size, BUILD_ID_SIZE)) : NULL;

	if (module)
		g_free(name);
	else
		g_hash_table_insert(metadata->modules, name,
				    module = g_new0(struct perf_module, 1));
	if (hex)
		g_strlcpy(module->build_id, hex, sizeof(module->build_id));
	return module;
}

bool metadata_add_build_id(struct perf_metadata *metadata, const struct record *record)
{
	struct cursor body = record->body;
	const char *name;
	const void *id;
	uint8_t size;

	cursor_u32(&body);
	id = cursor_bytes(&body, BUILD_ID_SIZE);
	size = (uint8_t)cursor_u32(&body);
	name = cursor_string(&body);
	size = record->misc & MISC_BUILD_ID_SIZE ? size : BUILD_ID_SIZE;
	if (body.failed)
		return false;
	if (!is_host_kernel(record))
		g_hash_table_insert(metadata->user_build_ids, g_strdup(name),
				    text_hex(id, MIN(size, BUILD_ID_SIZE)));
	else if (g_str_equal(name, KERNEL_MAPPING) || strstr(name, "vmlinux"))
		set_build_id(metadata, id, size);
	else if (is_module(name))
		add_module(metadata, name, id, size);
	return true;
}

static void add_vdso(struct perf_metadata *metadata, uint32_t pid, uint64_t address)
{
	if (metadata->n_vdsos == MAX_VDSOS)
		return;
	metadata->vdsos[metadata->n_vdsos].pid = pid;
	metadata->vdsos[metadata->n_vdsos++].address = address;
}

/* The kernel's mapping is named after a symbol, whose address stands in place of the offset. */
bool metadata_add_mapping(struct perf_metadata *metadata, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = (uint32_t)cursor_u64(&body);
	uint64_t address = cursor_u64(&body);
	uint64_t size = cursor_u64(&body);
	uint64_t offset = cursor_u64(&body);
	const void *id = NULL;
	uint8_t id_size = 0;
	const char *name;

	if (record->type == PERF_RECORD_MMAP2) {
		id_size = (uint8_t)cursor_u32(&body);
		id = cursor_bytes(&body, BUILD_ID_SIZE);
		cursor_u64(&body);
	}
	name = cursor_string(&body);
	if (!is_host_kernel(record)) {
		if (!body.failed && g_str_equal(name, "[vdso]"))
			add_vdso(metadata, pid, address);
		return true;
	}
	if (body.failed)
		return false;
	if (g_str_has_prefix(name, KERNEL_MAPPING)) {
		g_free(metadata->anchor);
		metadata->anchor = g_strdup(name + strlen(KERNEL_MAPPING));
		metadata->anchor_address = offset;
		metadata->kernel_end = address + size;
		if (id && (record->misc & MISC_MMAP_BUILD_ID))
			set_build_id(metadata, id, id_size);
	} else if (is_module(name)) {
		add_module(metadata, name, record->misc & MISC_MMAP_BUILD_ID ? id : NULL, id_size)
			->address = address;
	}
	return true;
}

char *metadata_read_format(const char *tracepoint, void *metadata)
{
	return g_strdup(
		g_hash_table_lookup(((struct perf_metadata *)metadata)->formats, tracepoint));
}
