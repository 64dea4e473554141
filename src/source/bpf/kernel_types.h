/* SPDX-License-Identifier: MIT */
/* Looks things up in the kernel's BTF. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>
#include <stdbool.h>

/* The caller frees the result with btf__free(). */
struct btf *kernel_types_load(GError **error);

/* NULL if there is none. */
const struct btf_type *kernel_type(const struct btf *btf, const char *name, __u32 kind);

/* Each of these returns -1 for what is not there. A @type of NULL has nothing. */
long kernel_enum_value(const struct btf *btf, const struct btf_type *type, const char *name);
long kernel_member_offset(const struct btf *btf, const struct btf_type *type, const char *name);
/* The same in bits. It also gives the member's @width in bits. */
long kernel_member_bits(const struct btf *btf, const struct btf_type *type, const char *name,
			unsigned int *width);
long kernel_percpu_offset(const struct btf *btf, const char *name);
