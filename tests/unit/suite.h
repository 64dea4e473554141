/* SPDX-License-Identifier: MIT */
/* Each test_*.c defines one suite, and is linked with main.c into a program of its own. */
#pragma once

#include <check.h>

/* The runner owns the result. */
Suite *test_suite(void);
