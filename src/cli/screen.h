/* SPDX-License-Identifier: MIT */
/* kmem top's terminal: draws a document, and turns keys into changes of the state. */
#pragma once

#include "output/output.h"
#include "views/top.h"

enum screen_action {
	SCREEN_NOTHING,
	SCREEN_REDRAW,	/* the same document */
	SCREEN_REBUILD, /* the state has changed, and the document must follow */
	SCREEN_QUIT,
};

typedef struct screen Screen;

/* Takes over the terminal, or returns NULL if its type is unknown. @state must outlive it. */
Screen *screen_open(struct top_state *state, bool utf8);
/* Gives the terminal back. */
void screen_close(Screen *screen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Screen, screen_close)

void screen_draw(Screen *screen, const Document *document);
void screen_resize(Screen *screen);

/* Handles one key, if one has been typed. */
enum screen_action screen_read_key(Screen *screen, const Document *document);

bool screen_is_paused(const Screen *screen);
