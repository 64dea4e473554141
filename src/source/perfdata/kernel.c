/* SPDX-License-Identifier: MIT */
#include "source/perfdata/kernel.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "host/symbols/binaries.h"
#include "host/symbols/kallsyms.h"

#define LANDMARK_SAMPLES 20000
/* Every kernel has more data than this after its text. */
#define MIN_DATA_SIZE (1U << 20)
#define OTHER_KERNEL "the symbols of --kallsyms are from another kernel: "
#define RIGHT_SYMBOLS "\nGive a copy of /proc/kallsyms, or the System.map, of the recorded build."

/* Each fires in the function of its name, or in a helper whose name contains it. */
static const char *const landmark_names[N_LANDMARKS] = { "kfree", "kmem_cache_free" };

void landmarks_init(struct landmarks *landmarks, const Bindings *bindings)
{
	*landmarks = (struct landmarks){ 0 };
	for (unsigned int i = 0; i < bindings->all->len; i++) {
		const struct binding *binding = &g_array_index(bindings->all, struct binding, i);
		const char *name = binding->tracepoint->name;

		for (size_t j = 0; j < N_LANDMARKS; j++)
			if (g_str_has_prefix(name, "kmem:") &&
			    g_str_equal(name + strlen("kmem:"), landmark_names[j]))
				landmarks->all[j].binding = binding;
	}
}

static void add_address(struct landmark *landmark, uint64_t address)
{
	for (size_t i = 0; i < LANDMARK_ADDRESSES; i++) {
		if (!landmark->addresses[i] || landmark->addresses[i] == address) {
			landmark->addresses[i] = address;
			return;
		}
	}
}

void landmarks_add(struct landmarks *landmarks, const struct record_format *format,
		   struct cursor run)
{
	struct record record;
	struct sample sample;

	while (landmarks->samples_seen < LANDMARK_SAMPLES &&
	       (format->sample_type & PERF_SAMPLE_IP) && record_next(&run, &record) &&
	       record_parse_sample(format, &record.body, &sample)) {
		uint16_t tracepoint_id = cursor_u16(&sample.raw);
		uint64_t address;

		if (format->sample_type & PERF_SAMPLE_IDENTIFIER)
			cursor_u64(&record.body);
		address = cursor_u64(&record.body);
		for (size_t i = 0; i < N_LANDMARKS; i++)
			if (landmarks->all[i].binding &&
			    landmarks->all[i].binding->tracepoint_id == tracepoint_id)
				add_address(&landmarks->all[i], address);
		landmarks->samples_seen++;
	}
}

/* A process has its vDSO at a random address, so one that still has it there proves the boot. */
static bool is_from_this_boot(const struct perf_metadata *metadata)
{
	struct utsname running;

	if (uname(&running) < 0 || g_strcmp0(running.release, metadata->kernel) != 0)
		return false;
	for (size_t i = 0; i < metadata->n_vdsos; i++)
		if (kallsyms_vdso_is_at(metadata->vdsos[i].pid, metadata->vdsos[i].address))
			return true;
	return false;
}

bool kernel_is_running(const struct perf_metadata *metadata)
{
	g_autofree char *running = binaries_kernel_id();

	if (!metadata->anchor_address)
		return false;
	/* perf writes no build id with -z or -B, or to a pipe. */
	if (!running || !metadata->build_id)
		return is_from_this_boot(metadata);
	return g_str_equal(running, metadata->build_id);
}

/* Modules land elsewhere at each boot, and at each load. */
bool kernel_modules_are_in_place(const struct perf_metadata *metadata)
{
	g_autofree char *state = kallsyms_module_state();
	g_autoptr(GList) modules = g_hash_table_get_values(metadata->modules);

	for (const GList *item = modules; item; item = item->next) {
		const struct perf_module *module = item->data;
		g_autofree char *address = g_strdup_printf("0x%016" PRIx64, module->address);

		if (module->address && !strstr(state, address))
			return false;
	}
	return true;
}

/*
 * perf ends the kernel's mapping at _etext, or in newer versions at _edata. Old versions, and the
 * later pieces of --switch-output, end it somewhere past the data.
 */
static bool check_size(const struct perf_metadata *metadata, const Symbols *symbols, GError **error)
{
	uint64_t start = metadata->anchor_address;
	uint64_t text_end = symbols_address_of(symbols, "_etext");
	uint64_t data_end = symbols_address_of(symbols, "_edata");
	uint64_t end = metadata->kernel_end;

	if (!start || end <= start || !text_end || !symbols_address_of(symbols, metadata->anchor) ||
	    end == text_end || end >= (data_end ? data_end : text_end + MIN_DATA_SIZE))
		return true;
	return fail(error,
		    OTHER_KERNEL "their text has %" PRIu64
				 " bytes, and perf mapped %" PRIu64 RIGHT_SYMBOLS,
		    text_end - start, end - start);
}

/* x86 pads its text to a multiple of 2 MiB, so many builds have the same size. */
static bool check_landmarks(const struct landmarks *landmarks, const Symbols *symbols,
			    GError **error)
{
	const char *expected = NULL;
	const char *found = NULL;

	for (size_t i = 0; i < N_LANDMARKS; i++) {
		for (size_t j = 0; j < LANDMARK_ADDRESSES; j++) {
			uint64_t address = landmarks->all[i].addresses[j];
			const struct symbol *symbol =
				address ? symbols_find(symbols, address - 1) : NULL;

			if (!symbol)
				continue;
			if (strstr(symbol->name, landmark_names[i]))
				return true;
			expected = landmark_names[i];
			found = symbol->name;
		}
	}
	return !found ||
	       fail(error, OTHER_KERNEL "they have %s where the recorded one has %s" RIGHT_SYMBOLS,
		    found, expected);
}

bool kernel_check_symbols(const struct perf_metadata *metadata, const struct landmarks *landmarks,
			  const Symbols *symbols, GError **error)
{
	return check_size(metadata, symbols, error) && check_landmarks(landmarks, symbols, error);
}
