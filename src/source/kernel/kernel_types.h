/* SPDX-License-Identifier: MIT */
/* Looks things up in the kernel's BTF. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct btf KernelTypes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelTypes, btf__free)

/* The caller owns the result. */
KernelTypes *kernel_types_load(GError **error);

/* NULL if there is none. */
const struct btf_type *kernel_type(const struct btf *btf, const char *name, __u32 kind);
/* The same for an enum, whether it takes 4 bytes or 8. */
const struct btf_type *kernel_enum(const struct btf *btf, const char *name);

/* Each of these returns -1 for what is not there. A @type of NULL has nothing. */
long kernel_enum_value(const struct btf *btf, const struct btf_type *type, const char *name);
long kernel_member_offset(const struct btf *btf, const struct btf_type *type, const char *name);
/* The same in bits. It also gives the member's @width in bits. */
long kernel_member_bits(const struct btf *btf, const struct btf_type *type, const char *name,
			unsigned int *width);
long kernel_percpu_offset(const struct btf *btf, const char *name);
