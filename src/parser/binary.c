/* SPDX-License-Identifier: MIT */
#include "parser/binary.h"

#include <libiberty/demangle.h>
#include <unistd.h>

#include "base/text.h"
#include "host/symbols/dwarf_lines.h"
#include "parser/frame_info.h"
#include "parser/functions.h"
#include "parser/go_table.h"

struct binary {
	Dwfl *session;
	Dwfl_Module *module;
	Elf *elf;
	Dwarf_Addr bias; /* that libdw adds to the file's addresses */
	char *build_id;
	GArray *segments, *functions;
	GoTable *go; /* or NULL */
	bool wants_lines;
};

static void list_segments(const Binary *binary)
{
	size_t size = 0;
	const char *file = elf_rawfile(binary->elf, &size);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++) {
		struct cursor all = cursor_over(file, file ? size : 0);
		struct segment segment = { header.p_vaddr, .is_writable = header.p_flags & PF_W };

		cursor_bytes(&all, header.p_offset);
		segment.bytes = cursor_slice(&all, header.p_filesz);
		if (header.p_type == PT_LOAD && !all.failed)
			g_array_append_val(binary->segments, segment);
	}
}

static bool find_section(const Binary *binary, const char *wanted, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	while (elf_getshdrstrndx(binary->elf, &names) == 0 &&
	       (section = elf_nextscn(binary->elf, section)))
		if (gelf_getshdr(section, header) &&
		    g_strcmp0(elf_strptr(binary->elf, names, header->sh_name), wanted) == 0)
			return true;
	return false;
}

/* In a position-independent program that gcc has linked, the table has no section of its own. */
static GoTable *find_go_table(const Binary *binary)
{
	GElf_Shdr header;

	if (find_section(binary, ".gopclntab", &header) ||
	    find_section(binary, ".data.rel.ro.gopclntab", &header) ||
	    (find_section(binary, ".go.buildinfo", &header) &&
	     find_section(binary, ".data.rel.ro", &header)))
		return go_table_open(binary->segments, header.sh_addr, header.sh_size);
	return NULL;
}

Binary *binary_open(int fd, bool wants_lines)
{
	g_autoptr(Binary) binary = g_new0(Binary, 1);
	const unsigned char *id = NULL;
	GElf_Addr ignored;
	int id_size;

	binary->wants_lines = wants_lines;
	binary->segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
	binary->session = dwarf_session_new();
	binary->module = dwfl_report_elf(binary->session, "", "", fd, 0, true);
	if (!binary->module) {
		close(fd);
		return NULL;
	}
	dwfl_report_end(binary->session, NULL, NULL);
	binary->elf = dwfl_module_getelf(binary->module, &binary->bias);
	if (!binary->elf || gelf_getclass(binary->elf) != ELFCLASS64)
		return NULL;
	id_size = dwfl_module_build_id(binary->module, &id, &ignored);
	binary->build_id = text_hex(id, MAX(id_size, 0));
	list_segments(binary);
	binary->functions = functions_list(binary->module);
	binary->go = find_go_table(binary);
	return g_steal_pointer(&binary);
}

void binary_free(Binary *binary)
{
	if (!binary)
		return;
	go_table_free(binary->go);
	g_array_unref(binary->segments);
	g_clear_pointer(&binary->functions, g_array_unref);
	dwfl_end(binary->session);
	g_free(binary->build_id);
	g_free(binary);
}

const char *binary_build_id(const Binary *binary)
{
	return binary->build_id;
}

static bool find_address(const Binary *binary, uint64_t offset, uint64_t *address)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++) {
		*address = header.p_vaddr + offset - header.p_offset;
		if (header.p_type == PT_LOAD && offset - header.p_offset < header.p_filesz)
			return true;
	}
	return false;
}

/* Without the types of its arguments, and without the version that a library's symbol may have. */
static char *readable_name(const char *symbol)
{
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
	char *demangled = cplus_demangle(bare, DMGL_AUTO);

	return g_strdelimit(demangled ? demangled : g_steal_pointer(&bare), "\t\n", ' ');
}

/* If they do not fit, the frame has its name alone. */
static void put_lines(const GArray *lines, struct parser_answer *answer)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; lines && i < lines->len; i++) {
		const struct source_line *place = &g_array_index(lines, struct source_line, i);
		g_autofree char *name = readable_name(place->function);
		g_autofree char *file = g_strdelimit(g_strdup(place->file), "\t\n", ' ');

		g_string_append_printf(text, "%.*s\t%s\t%u\n", (int)sizeof(answer->name) - 1, name,
				       file, place->line);
	}
	if (text->len < sizeof(answer->lines))
		memcpy(answer->lines, text->str, text->len);
}

void binary_describe(const Binary *binary, uint64_t offset, struct parser_answer *answer)
{
	g_autoptr(GArray) lines = NULL;
	g_autofree char *name = NULL;
	const char *symbol;
	uint64_t address;

	g_strlcpy(answer->build_id, binary->build_id, sizeof(answer->build_id));
	if (!find_address(binary, offset, &address))
		return;
	lines = binary->go ? go_table_find(binary->go, address, &answer->rule) : NULL;
	address += binary->bias;
	if (lines) {
		symbol = g_array_index(lines, struct source_line, lines->len - 1).function;
	} else {
		answer->rule = frame_info_rule(binary->module, address);
		symbol = functions_find(binary->functions, address);
		if (symbol && binary->wants_lines)
			lines = dwarf_lines_find(binary->module, address, symbol);
	}
	if (!symbol)
		return;
	name = readable_name(symbol);
	g_strlcpy(answer->name, name, sizeof(answer->name));
	put_lines(lines, answer);
}
