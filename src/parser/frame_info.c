/* SPDX-License-Identifier: MIT */
#include "parser/frame_info.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdlib.h>

/* DWARF's numbers for the registers. */
enum {
#ifdef __aarch64__
	REGISTER_FP = 29,
	REGISTER_SP = 31,
#else
	REGISTER_FP = 6,
	REGISTER_SP = 7,
#endif
};

static Dwarf_Frame *find_frame(Dwfl_Module *module, Dwarf_Addr address,
			       Dwarf_CFI *(*table_of)(Dwfl_Module *module, Dwarf_Addr *bias))
{
	Dwarf_Addr bias = 0;
	Dwarf_CFI *table = table_of(module, &bias);
	Dwarf_Frame *frame;

	return table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

/* Sets @offset, to 0 if the register is unchanged. False unless it is that or saved in the frame.
 */
static bool find_saved(Dwarf_Frame *frame, int number, __s32 *offset)
{
	Dwarf_Op room[3], *steps;
	size_t count;

	*offset = 0;
	if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
		return false;
	if (count != 2 || steps[0].atom != DW_OP_call_frame_cfa ||
	    steps[1].atom != DW_OP_plus_uconst)
		return !count && !steps;
	*offset = (__s32)steps[1].number;
	return true;
}

/* The frame of a signal's handler, for one, needs more than a rule can say, and ends the stack. */
static struct unwind_rule translate(Dwarf_Frame *frame)
{
	const struct unwind_rule stop = { UNWIND_STOP };
	struct unwind_rule rule = stop;
	Dwarf_Op *top;
	size_t count;

	if (dwarf_frame_cfa(frame, &top, &count) != 0 || count != 1 || top->atom != DW_OP_bregx ||
	    (top->number != REGISTER_SP && top->number != REGISTER_FP) ||
	    !find_saved(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &rule.return_offset))
		return stop;
	rule.base = top->number == REGISTER_SP ? UNWIND_FROM_SP : UNWIND_FROM_FP;
	rule.top = (__s32)top->number2;
	find_saved(frame, REGISTER_FP, &rule.fp_offset);
	return rule;
}

struct unwind_rule frame_info_rule(Dwfl_Module *module, Dwarf_Addr address)
{
	Dwarf_Frame *frame = find_frame(module, address, dwfl_module_eh_cfi);
	struct unwind_rule rule;

	if (!frame)
		frame = find_frame(module, address, dwfl_module_dwarf_cfi);
	rule = frame ? translate(frame) : UNWIND_BY_FRAME_POINTER;
	free(frame);
	return rule;
}
