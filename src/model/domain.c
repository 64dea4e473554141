/* SPDX-License-Identifier: MIT */
#include "model/domain.h"

/*
 * Release 1 had no traits, so its captures and its plugins get theirs by name. This is also where
 * the slab declares those that the plugin API does not offer.
 */
static const struct {
	const char *name;
	uint64_t traits;
} well_known[] = {
	{ "slab", DOMAIN_RANGES | DOMAIN_DEFAULT | DOMAIN_KMALLOC_QUIRKS | DOMAIN_HOOKED_FREES |
			  DOMAIN_OWNER_POINTER | DOMAIN_IN_MEMORY_STAT },
	{ "page", DOMAIN_RANGES | DOMAIN_STACKS },
};

static uint64_t traits_of(const struct note *note)
{
	for (size_t i = 0; i < G_N_ELEMENTS(well_known); i++)
		if (g_str_equal(note->domain.name, well_known[i].name))
			return note->domain.traits | well_known[i].traits;
	/* Any other decoder of release 1 may have asked for stacks. */
	return note->domain.traits ? note->domain.traits : DOMAIN_STACKS;
}

struct domain *domain_new(const struct note *note)
{
	struct domain *domain = g_new(struct domain, 1);

	*domain = (struct domain){
		.id = note->domain.id,
		.paired = note->domain.paired,
		.traits = traits_of(note),
		.name = g_strdup(note->domain.name),
		.attributes = g_strsplit(note->domain.attributes, ",", KMEM_MAX_ATTRIBUTES),
		.skip_frames = g_strsplit(note->domain.skip_frames, ",", 256),
	};
	return domain;
}

void domain_free(struct domain *domain)
{
	if (!domain)
		return;
	g_free(domain->name);
	g_strfreev(domain->attributes);
	g_strfreev(domain->skip_frames);
	g_free(domain);
}
