/* SPDX-License-Identifier: MIT */
#include "model/domain.h"

/*
 * A capture or a plugin that declares no traits gets them by its name. This is also where
 * the slab declares those that the plugin API does not offer.
 */
static const struct {
	const char *name;
	enum kind kind;
	uint64_t traits;
} well_known[] = {
	{ "slab", KIND_SLAB,
	  DOMAIN_RANGES | DOMAIN_DEFAULT | DOMAIN_KMALLOC_QUIRKS | DOMAIN_HOOKED_FREES |
		  DOMAIN_PAYER_POINTER | DOMAIN_IN_MEMORY_STAT },
	{ "page", KIND_PAGES, DOMAIN_RANGES | DOMAIN_STACKS | DOMAIN_EVERY_PAGE },
	{ "percpu", KIND_PERCPU, DOMAIN_STACKS },
};

static void add_traits(struct domain *domain)
{
	for (size_t i = 0; i < G_N_ELEMENTS(well_known); i++) {
		if (g_str_equal(domain->name, well_known[i].name)) {
			domain->kind = well_known[i].kind;
			domain->traits |= well_known[i].traits;
		}
	}
	/* Any other decoder that declares no traits may have asked for stacks. */
	if (!domain->traits)
		domain->traits = DOMAIN_STACKS;
}

struct domain *domain_new(const struct note *note)
{
	struct domain *domain = g_new(struct domain, 1);

	*domain = (struct domain){
		.id = note->domain.id,
		.paired = note->domain.paired,
		.traits = note->domain.traits,
		.kind = KIND_UNTOLD,
		.name = g_strdup(note->domain.name),
		.attributes = g_strsplit(note->domain.attributes, ",", KMEM_MAX_ATTRIBUTES),
		.skip_frames = g_strsplit(note->domain.skip_frames, ",", 256),
	};
	add_traits(domain);
	return domain;
}

struct domain *domain_new_sum(void)
{
	struct domain *sum =
		domain_new(NOTE(NOTE_DOMAIN, domain, ALL_DOMAIN_ID, true, ALL_DOMAIN, "", ""));

	sum->traits = 0;
	return sum;
}

void domain_add_part(struct domain *sum, const struct domain *part)
{
	sum->paired &= part->paired;
	sum->traits |= part->traits & (DOMAIN_STACKS | DOMAIN_HOOKED_FREES);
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
