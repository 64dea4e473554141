/* SPDX-License-Identifier: MIT */
#include "query/syscalls.h"

#include "base/text.h"
#include "model/user_frame.h"

static const char *const entry_points[] = {
	"__x64_sys_*",
	"__ia32_sys_*",
	"__arm64_sys_*",
	"__riscv_sys_*",
	"__s390x_sys_*",
	"__*_compat_sys_*",
	"__se_sys_*",
	"__do_sys_*",
	"__sys_*",
	"ksys_*",
	NULL,
};

/* What comes after one of these did not run for the system call that it interrupted. */
static const char *const interrupt_entries[] = {
	"*do_softirq*", "handle_softirqs*", "asm_*", "el1*_irq*", NULL,
};

static const char *const dispatchers[] = {
	"do_syscall_64*",
	"x64_sys_call*",
	"invoke_syscall*",
	NULL,
};

/* These are known to programs by another name than their code has. */
static const struct {
	const char *code;
	const char *call;
} other_names[] = {
	{ "mmap_pgoff", "mmap" }, { "newfstat", "fstat" }, { "newlstat", "lstat" },
	{ "newstat", "stat" },	  { "newuname", "uname" }, { "sendfile64", "sendfile" },
	{ "umount", "umount2" },
};

/* An entry point that ends in a jump is missing from the stack. Its helper is named after it. */
static const char *name_of_helper(const char *function)
{
	if (g_str_equal(function, "vm_mmap_pgoff"))
		return "mmap";
	if (g_str_has_prefix(function, "do_sys_"))
		return function + strlen("do_sys_");
	return g_str_has_prefix(function, "do_") && !text_matches_any(function, dispatchers) ?
		       function + strlen("do_") :
		       NULL;
}

const char *syscalls_find(const struct catalog *catalog, uint32_t stack_id, GString *buffer)
{
	const struct note *stack = catalog_stack(catalog, stack_id);
	size_t depth = stack ? stack_kernel_depth(stack) : 0;
	const char *name = NULL;
	const char *callee = "";

	for (size_t i = 0; i < depth; i++) {
		const struct note *symbol = catalog_symbol(catalog, stack->stack.frames[i]);

		if (!symbol || g_str_equal(symbol->symbol.name, "asm_exc_page_fault"))
			continue;
		if (text_matches_any(symbol->symbol.name, interrupt_entries))
			return NULL;
		if (text_matches_any(symbol->symbol.name, entry_points))
			name = strstr(symbol->symbol.name, "sys_") + strlen("sys_");
		else if (!name && text_matches_any(symbol->symbol.name, dispatchers))
			name = name_of_helper(callee);
		callee = symbol->symbol.name;
	}
	if (!name)
		return NULL;
	g_string_append_len(g_string_truncate(buffer, 0), name, (gssize)strcspn(name, "."));
	for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++)
		if (g_str_equal(buffer->str, other_names[i].code))
			g_string_assign(buffer, other_names[i].call);
	return buffer->str;
}
