/* SPDX-License-Identifier: MIT */
#include "source/kernel/members.h"

#include <stddef.h>

const struct member_name member_names[N_MEMBERS] = {
#define CLASS(id, words)
#define MEMBER(class, type, name) { #type, #name, CLASS_##class },
#define OPTIONAL(type, name) { #type, #name, N_CLASSES },
#include "source/kernel/member_table.h"
#undef CLASS
#undef MEMBER
#undef OPTIONAL
};

const char *const class_words[N_CLASSES] = {
#define CLASS(id, words) words,
#define MEMBER(class, type, name)
#define OPTIONAL(type, name)
#include "source/kernel/member_table.h"
};

const struct member_name *members_lacking(const struct member *members, enum object_class class)
{
	for (size_t i = 0; i < N_MEMBERS; i++)
		if (!members[i].exists && (member_names[i].needed_by == class ||
					   member_names[i].needed_by == CLASS_TASKS))
			return &member_names[i];
	return NULL;
}
