/* SPDX-License-Identifier: MIT */
#include "cli/printer.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/say.h"

#define ADDRESS_OF(name) &format_##name,

static const struct format *const formats[] = { EACH_FORMAT(ADDRESS_OF) };

char *printer_format_names(unsigned int kinds)
{
	GString *names = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i]->kind & (kinds | DOCUMENT_ANY))
			g_string_append_printf(names, "%s%s", names->len ? "|" : "",
					       formats[i]->name);
	return g_string_free(names, FALSE);
}

bool printer_parse_format(const char *text, unsigned int kinds, const struct format **format,
			  GError **error)
{
	g_autofree char *choices = printer_format_names(kinds);
	g_auto(GStrv) names = g_strsplit(choices, "|", -1);
	unsigned int index = 0;

	if (!parse_choice("--format", text, choices, &index, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_str_equal(formats[i]->name, names[index]))
			*format = formats[i];
	return true;
}

struct style printer_style(FILE *stream, unsigned int *height)
{
	const char *no_colour = g_getenv("NO_COLOR");
	bool terminal = isatty(fileno(stream));
	struct winsize size = { 0 };
	unsigned int columns = 0;

	if (terminal)
		ioctl(fileno(stream), TIOCGWINSZ, &size);
	if (g_getenv("COLUMNS") && parse_count("", g_getenv("COLUMNS"), 1, &columns, NULL))
		size.ws_col = MIN(columns, G_MAXUSHORT);
	if (height)
		*height = size.ws_row;
	return (struct style){
		.width = terminal && !size.ws_col ? 80 : size.ws_col,
		.colour = terminal && !(no_colour && *no_colour) &&
			  g_strcmp0(g_getenv("TERM"), "dumb") != 0,
		.utf8 = g_str_equal(nl_langinfo(CODESET), "UTF-8"),
	};
}

bool printer_print(Outfile *outfile, const struct format *format, const Document *document,
		   const struct style *style, GError **error)
{
	format->write(outfile->stream, document, style);
	for (unsigned int i = 0; !format->shows_warnings && i < document->warnings->len; i++)
		say("warning: %s", (char *)document->warnings->pdata[i]);
	for (unsigned int i = 0; !format->shows_warnings && i < document->footnotes->len; i++)
		say("%s", (char *)document->footnotes->pdata[i]);
	return outfile_publish(outfile, false, error);
}
