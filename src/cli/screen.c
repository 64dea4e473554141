/* SPDX-License-Identifier: MIT */
#include "cli/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/sudden_exit.h"
#include "output/grid.h"
#include "output/table.h"

#define ESCAPE 27
#define DELETE 127

/* Above the rows are the headline, the line of draw_place(), and the columns' names. */
#define TOP_LINES 3

struct screen {
	SCREEN *terminal;
	struct top_state *state;
	bool utf8;
	int cursor;
	int first; /* the row at the top */
	bool paused;
	bool helping;
	bool typing_filter;
};

static const char *const help[] = {
	"Up, Down, PgUp, PgDn, Home, End   move (also k and j)",
	"Enter, Right                      open a row: its call sites, then its stacks",
	"o                                 open a row's holders, such as processes",
	"Left, Backspace, Esc              go back",
	"<, >                              sort by another column (also s)",
	"/                                 show only the rows that contain some text",
	"p, Space                          pause the screen; the recording goes on",
	"?, h                              this help",
	"q                                 quit",
	"",
	"LIVE counts what was allocated since kmem top started, and is not yet freed.",
	"A * marks a row whose frees go unseen, so that LIVE may be far too high.",
};

Screen *screen_open(struct top_state *state, bool utf8)
{
	struct termios modes;
	SCREEN *terminal =
		tcgetattr(STDOUT_FILENO, &modes) == 0 ? newterm(NULL, stdout, stdin) : NULL;
	Screen *screen;

	if (!terminal)
		return NULL;
	sudden_exit_arm(&modes);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(25);
	screen = g_new(Screen, 1);
	*screen = (Screen){ terminal, state, utf8 };
	return screen;
}

void screen_close(Screen *screen)
{
	if (!screen)
		return;
	endwin();
	sudden_exit_disarm();
	delscreen(screen->terminal);
	g_free(screen);
}

void screen_resize(Screen *screen)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resizeterm(size.ws_row, size.ws_col);
	clearok(stdscr, TRUE);
}

bool screen_is_paused(const Screen *screen)
{
	return screen->paused;
}

static void put_line(const Screen *screen, int y, attr_t attributes, const char *text)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	glong length;

	text_append_printable(safe, text, !screen->utf8);
	length = MIN(g_utf8_strlen(safe->str, -1), COLS);
	wmove(stdscr, y, 0);
	clrtoeol();
	addnstr(safe->str, (int)(g_utf8_offset_to_pointer(safe->str, length) - safe->str));
	mvchgat(y, 0, -1, attributes, 0, NULL);
}

static void draw_place(const Screen *screen, const Document *document)
{
	const struct top_state *state = screen->state;
	g_autoptr(GString) place = g_string_new(screen->paused ? "PAUSED  " : NULL);

	g_string_append_printf(place, "sorted by %s", document->weight);
	for (unsigned int i = 0; i < state->opened_values->len; i++)
		g_string_append_printf(place, "%s%s", i ? " > " : "  in ",
				       (char *)state->opened_values->pdata[i]);
	if (state->filter->len || screen->typing_filter)
		g_string_append_printf(place, "  filter: %s%s", state->filter->str,
				       screen->typing_filter ? "_" : "");
	put_line(screen, 1, A_NORMAL, place->str);
}

/*
 * Puts @lines above line @y, if they stay in the lower half of the screen. Returns their first
 * line.
 */
static int put_above(const Screen *screen, int y, attr_t attributes, char *const *lines, int count)
{
	if (y - count < LINES / 2)
		return y;
	for (int i = 0; i < count; i++)
		put_line(screen, y - count + i, attributes, lines[i]);
	return y - count;
}

static int put_note(const Screen *screen, int y, const char *prefix, const char *text,
		    const struct style *style)
{
	g_autofree char *note = g_strconcat(prefix, text, NULL);
	g_auto(GStrv) lines = text_wrap(note, style->width, !style->utf8);

	return put_above(screen, y, A_BOLD, lines, (int)g_strv_length(lines));
}

/* Draws from the bottom of the screen upwards, and returns the highest line that it used. */
static int draw_footer(const Screen *screen, const Document *document, const struct style *style)
{
	const struct table *table = document->tables->pdata[0];
	bool any_in_doubt = false;
	int y = LINES - 1;

	put_line(screen, y, A_DIM,
		 "q quit  ? help  Enter open  o holders  Left back  <> sort  / filter  p pause");
	if (table->rows->len) {
		g_autoptr(GPtrArray) path =
			grid_path_lines(table, table->rows->pdata[screen->cursor], style);

		y = put_above(screen, y, A_NORMAL, (char **)path->pdata, (int)path->len);
	}
	for (unsigned int i = 0; i < document->warnings->len; i++)
		y = put_note(screen, y, "Warning: ", document->warnings->pdata[i], style);
	for (unsigned int i = 0; i < document->preamble->len; i++)
		y = put_note(screen, y, "", document->preamble->pdata[i], style);
	for (unsigned int i = 0; i < document->hints->len; i++)
		y = put_note(screen, y, "", document->hints->pdata[i], style);
	for (unsigned int i = 0; i < table->rows->len; i++)
		any_in_doubt |= ((const struct table_row *)table->rows->pdata[i])->in_doubt;
	return any_in_doubt ?
		       put_note(
			       screen, y, "",
			       "* Frees go unseen here: LIVE may be too high, and that part does not rank.",
			       style) :
		       y;
}

static void draw_rows(Screen *screen, const Document *document, const struct style *style)
{
	const struct table *table = document->tables->pdata[0];
	g_auto(GStrv) lines = grid_lines(table, style);
	int count = (int)table->rows->len;
	int room;

	screen->cursor = MAX(0, MIN(screen->cursor, count - 1));
	room = MAX(1, draw_footer(screen, document, style) - TOP_LINES);
	screen->first = CLAMP(screen->first, screen->cursor - room + 1, screen->cursor);
	put_line(screen, TOP_LINES - 1, A_BOLD | A_UNDERLINE,
		 count ? lines[0] : document->if_empty);
	for (int i = screen->first; i < MIN(count, screen->first + room); i++)
		put_line(screen, TOP_LINES + i - screen->first,
			 i == screen->cursor ? A_REVERSE : A_NORMAL, lines[i + 1]);
}

void screen_draw(Screen *screen, const Document *document)
{
	const struct style style = { .width = COLS, .utf8 = screen->utf8 };
	g_autofree char *headline = table_headline(document, &style);

	erase();
	put_line(screen, 0, table_is_alarming(document) ? A_STANDOUT : A_NORMAL, headline);
	draw_place(screen, document);
	if (!screen->helping)
		draw_rows(screen, document, &style);
	for (int i = 0; screen->helping && i < MIN((int)G_N_ELEMENTS(help), LINES - TOP_LINES); i++)
		put_line(screen, TOP_LINES + i, A_NORMAL, help[i]);
	refresh();
}

static void type_filter(Screen *screen, int key)
{
	GString *filter = screen->state->filter;
	const char *last = g_utf8_find_prev_char(filter->str, filter->str + filter->len);

	if (key == KEY_BACKSPACE || key == DELETE || key == ESCAPE)
		g_string_truncate(filter, last && key != ESCAPE ? last - filter->str : 0);
	else if (key >= ' ' && key <= UINT8_MAX)
		g_string_append_c(filter, (char)key);
	screen->typing_filter = key != '\n' && key != KEY_ENTER && key != ESCAPE;
	screen->cursor = 0;
}

static int cursor_step(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -LINES / 2;
	case KEY_NPAGE:
		return LINES / 2;
	case KEY_HOME:
		return -G_MAXINT / 2;
	case KEY_END:
		return G_MAXINT / 2;
	default:
		return 0;
	}
}

static enum screen_action command(Screen *screen, const struct table *table, int key)
{
	struct top_state *state = screen->state;
	int columns = (int)MAX(state->n_sortable, 1);

	switch (key) {
	case 'q':
		return SCREEN_QUIT;
	case '?':
	case 'h':
		screen->helping = true;
		return SCREEN_REDRAW;
	case 'p':
	case ' ':
		screen->paused = !screen->paused;
		return SCREEN_REDRAW;
	case '/':
		screen->typing_filter = true;
		return SCREEN_REDRAW;
	case '>':
	case 's':
	case '<':
		state->sort_column =
			(MAX(state->sort_column, 0) + (key == '<' ? columns - 1 : 1)) % columns;
		break;
	case 'o':
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		if (!table->rows->len ||
		    !top_open(state, table, table->rows->pdata[screen->cursor], key == 'o'))
			return SCREEN_REDRAW;
		break;
	case KEY_LEFT:
	case KEY_BACKSPACE:
	case DELETE:
	case ESCAPE:
		if (state->filter->len)
			g_string_truncate(state->filter, 0);
		else
			top_close(state);
		break;
	default:
		screen->cursor += cursor_step(key);
		return SCREEN_REDRAW;
	}
	screen->cursor = 0;
	return SCREEN_REBUILD;
}

enum screen_action screen_read_key(Screen *screen, const Document *document)
{
	int key = getch();

	if (key == ERR)
		return SCREEN_NOTHING;
	if (key == KEY_RESIZE)
		return SCREEN_REDRAW;
	if (screen->helping) {
		screen->helping = false;
		return SCREEN_REDRAW;
	}
	if (!screen->typing_filter)
		return command(screen, document->tables->pdata[0], key);
	type_filter(screen, key);
	return SCREEN_REBUILD;
}
