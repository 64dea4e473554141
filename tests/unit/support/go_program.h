/* SPDX-License-Identifier: MIT */
/* The memory of a made-up Go program, as Go 1.20 and later lay it out. */
#pragma once

#include <glib.h>

/*
 * It is loaded at this address, where its code begins too. Its one function, main.outer, has 32
 * bytes of code and a frame of 40 bytes. The second half is main.inner, at inner.go:7, which is
 * inlined at outer.go:3.
 */
#define GO_PROGRAM_ADDRESS 0x1000

GByteArray *go_program_new(void);
