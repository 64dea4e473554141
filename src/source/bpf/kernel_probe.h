/* SPDX-License-Identifier: MIT */
/* Asks the kernel's BTF for what the BPF programs must know and CO-RE cannot tell them. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>
#include <stdbool.h>

#include "source/bpf/shared.h"

/* Fails if this kernel cannot run the programs. @legacy_controller may be NULL. */
bool kernel_probe(const struct btf *btf, struct bpf_config *config, const char *legacy_controller,
		  GError **error);

/* Fails unless the tracepoint has exactly the arguments that the programs read. */
bool kernel_probe_tracepoint(const struct btf *btf, const char *name, GError **error);
