/* SPDX-License-Identifier: MIT */
#include "host/symbols/kallsyms.h"

#include "base/error.h"
#include "host/files.h"

Symbols *kallsyms_load(const char *path, GError **error)
{
	char *text = host_read("%s", path);
	Symbols *symbols;

	if (!text) {
		fail_errno(error, NULL, "cannot read symbols from %s", path);
		return NULL;
	}
	symbols = symbols_parse(text, error);
	if (!symbols)
		g_prefix_error(error, "cannot read symbols from %s: ", path);
	return symbols;
}

char *kallsyms_module_state(void)
{
	g_auto(GStrv) lines = host_read_lines("/proc/modules");
	GString *state = g_string_new(NULL);

	/* The name and the address, without the use count between them. */
	for (char **line = lines; *line; line++) {
		const char *address = strstr(*line, " 0x");

		g_string_append_len(state, *line, (gssize)strcspn(*line, " "));
		g_string_append(state, address ? address : "");
	}
	return g_string_free(state, FALSE);
}

bool kallsyms_vdso_is_at(uint32_t pid, uint64_t address)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", pid);
	g_auto(GStrv) lines = host_read_lines(path);

	for (char **line = lines; *line; line++)
		if (g_str_has_suffix(*line, " [vdso]"))
			return g_ascii_strtoull(*line, NULL, 16) == address;
	return false;
}
