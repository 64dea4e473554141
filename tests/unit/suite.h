/* SPDX-License-Identifier: MIT */
/* Each test_*.c defines one suite, and is linked with main.c into a program of its own. */
#pragma once

#include <check.h>

/* An obsolete macro of Check, whose name is that of a function in kmem. */
#undef fail

/* The runner owns the result. */
Suite *test_suite(void);
