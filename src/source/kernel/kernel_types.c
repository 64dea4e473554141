/* SPDX-License-Identifier: MIT */
#include "source/kernel/kernel_types.h"

#include "base/error.h"

KernelTypes *kernel_types_load(GError **error)
{
	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		fail(error, "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)");
	return btf;
}

const struct btf_type *kernel_type(const struct btf *btf, const char *name, __u32 kind)
{
	__s32 id = btf__find_by_name_kind(btf, name, kind);

	return id > 0 ? btf__type_by_id(btf, id) : NULL;
}

const struct btf_type *kernel_enum(const struct btf *btf, const char *name)
{
	const struct btf_type *type = kernel_type(btf, name, BTF_KIND_ENUM);

	return type ? type : kernel_type(btf, name, BTF_KIND_ENUM64);
}

static bool named(const struct btf *btf, __u32 offset, const char *name)
{
	return g_str_equal(btf__name_by_offset(btf, offset), name);
}

long kernel_enum_value(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (int i = 0; type && i < btf_vlen(type); i++) {
		if (btf_is_enum(type) && named(btf, btf_enum(type)[i].name_off, name))
			return (__u32)btf_enum(type)[i].val;
		if (btf_is_enum64(type) && named(btf, btf_enum64(type)[i].name_off, name))
			return btf_enum64(type)[i].val_lo32;
	}
	return -1;
}

long kernel_member_bits(const struct btf *btf, const struct btf_type *type, const char *name,
			unsigned int *width)
{
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		long offset = btf_member_bit_offset(type, i);
		long inner = member->name_off ?
				     -1 :
				     kernel_member_bits(btf, btf__type_by_id(btf, member->type),
							name, width);

		if (inner >= 0)
			return offset + inner;
		if (!named(btf, member->name_off, name))
			continue;
		*width = btf_member_bitfield_size(type, i);
		if (!*width)
			*width = 8 * btf__resolve_size(btf, member->type);
		return offset;
	}
	return -1;
}

long kernel_member_offset(const struct btf *btf, const struct btf_type *type, const char *name)
{
	unsigned int width;
	long bits = kernel_member_bits(btf, type, name, &width);

	return bits < 0 ? -1 : bits / 8;
}

long kernel_percpu_offset(const struct btf *btf, const char *name)
{
	const struct btf_type *section = kernel_type(btf, ".data..percpu", BTF_KIND_DATASEC);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];

		if (named(btf, btf__type_by_id(btf, variable->type)->name_off, name))
			return variable->offset;
	}
	return -1;
}
