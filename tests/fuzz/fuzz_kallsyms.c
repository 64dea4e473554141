/* SPDX-License-Identifier: MIT */
/* Takes each input as a kallsyms file, and looks up addresses in and around it. */
#include "fuzz.h"
#include "model/symbols.h"

static void look_around(const Symbols *symbols, uint64_t base)
{
	for (uint64_t step = 1; step; step <<= 3) {
		const uint64_t addresses[] = { base - step, base + step - 1 };

		for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
			const struct symbol *symbol = symbols_find(symbols, addresses[i]);

			g_assert(!symbol || (symbol->address <= addresses[i] && *symbol->name &&
					     symbol->module));
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Symbols) symbols = NULL;
	uint64_t anchor;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	symbols = symbols_parse(g_strndup(size ? (const char *)data : "", size), &error);
	g_assert(!symbols != !error);
	if (!symbols)
		return 0;
	anchor = symbols_address_of(symbols, "_text");
	look_around(symbols, anchor);
	symbols_relocate(symbols, -anchor - 1);
	look_around(symbols, 0);
	return 0;
}
