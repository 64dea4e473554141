/* SPDX-License-Identifier: MIT */
#include "source/bpf/kernel_stack.h"

#include <inttypes.h>

#define FACT_UNWINDER "kernel stacks"

bool kernel_stack_find_tables(const Symbols *symbols, struct orc_tables *tables)
{
	uint64_t starts = symbols_address_of(symbols, "__start_orc_unwind_ip");
	uint64_t end = symbols_address_of(symbols, "__stop_orc_unwind_ip");

	*tables = (struct orc_tables){
		.starts = starts,
		.entries = symbols_address_of(symbols, "__start_orc_unwind"),
		.count = (end - starts) / sizeof(int32_t),
		.text_start = symbols_address_of(symbols, "_stext"),
		.text_end = symbols_address_of(symbols, "_etext"),
		.any_function = symbols_address_of(symbols, "kfree"),
		.modules = symbols_address_of(symbols, "modules"),
		.return_hooks = { symbols_address_of(symbols, "arch_rethook_trampoline"),
				  symbols_address_of(symbols, "return_to_handler") },
	};
	return starts && end > starts && tables->entries && tables->any_function;
}

void kernel_stack_describe(const struct ring_state *states, unsigned int n_cpus,
			   const char *problem, struct sink *sink)
{
	uint64_t unwound = 0, checked = 0, helped = 0;

	for (unsigned int cpu = 0; cpu < n_cpus; cpu++) {
		unwound += states[cpu].unwinding.unwound;
		checked += states[cpu].unwinding.checked;
		helped += states[cpu].unwinding.helped;
	}
	if (problem)
		sink_fact(sink, FACT_UNWINDER, "by the kernel, because %s", problem);
	else if (unwound || helped)
		sink_fact(sink, FACT_UNWINDER,
			  "%" PRIu64 " by kmem (%" PRIu64 " checked), %" PRIu64 " by the kernel",
			  unwound, checked, helped);
}
