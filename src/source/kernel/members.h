/* SPDX-License-Identifier: MIT */
/* Where the running kernel has the members of source/kernel/member_table.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum object_class {
#define CLASS(id, words) CLASS_##id,
#define MEMBER(class, type, name)
#define OPTIONAL(type, name)
#include "source/kernel/member_table.h"
#undef CLASS
#undef MEMBER
#undef OPTIONAL
	N_CLASSES,
};

#define MEMBER_ID(type, name) MEMBER_##type##_##name

enum member_id {
#define CLASS(id, words)
#define MEMBER(class, type, name) MEMBER_ID(type, name),
#define OPTIONAL(type, name) MEMBER_ID(type, name),
#include "source/kernel/member_table.h"
#undef CLASS
#undef MEMBER
#undef OPTIONAL
	N_MEMBERS,
};

struct member_name {
	const char *type, *name;
	enum object_class needed_by; /* N_CLASSES if it is optional */
};

extern const struct member_name member_names[N_MEMBERS];
/* What a class is about, as a plural for people. */
extern const char *const class_words[N_CLASSES];

struct member {
	bool exists;
	uint32_t offset, size;
	uint32_t type_size; /* of the structure that it is in */
};

/* The first member that @class needs and that is not among @members. NULL if it has them all. */
const struct member_name *members_lacking(const struct member *members, enum object_class class);
