/* SPDX-License-Identifier: MIT */
/* The entry point that each fuzz_*.c defines, and that libFuzzer calls once an input. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
