/* SPDX-License-Identifier: MIT */
#include "cli/printer.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/say.h"

static const struct format formats[] = {
	{ "table", table_write, FOR_PEOPLE, .shows_warnings = true },
	{ "json", json_write, FOR_PROGRAMS, .shows_warnings = true },
	{ "csv", csv_write, FOR_SPREADSHEETS },
	{ "prometheus", prometheus_write, FOR_PROGRAMS },
	{ "folded", folded_write, FOR_PROGRAMS, .profile = true },
	{ "pprof", pprof_write, FOR_PROGRAMS, .profile = true, .binary = true },
	{ "html", html_write, FOR_PROGRAMS, .shows_warnings = true, .profile = true },
};

const struct format *const format_table = &formats[0];

bool printer_parse_format(const char *text, const char *choices, const struct format **format,
			  GError **error)
{
	g_auto(GStrv) names = g_strsplit(choices, "|", -1);
	unsigned int index = 0;

	if (!parse_choice("--format", text, choices, &index, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_str_equal(formats[i].name, names[index]))
			*format = &formats[i];
	return true;
}

struct style printer_style(FILE *stream, unsigned int *height)
{
	const char *no_colour = g_getenv("NO_COLOR");
	bool terminal = isatty(fileno(stream));
	struct winsize size = { 0 };

	if (terminal)
		ioctl(fileno(stream), TIOCGWINSZ, &size);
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
	return outfile_flush(outfile, error);
}
