/* SPDX-License-Identifier: MIT */
#include "model/gfp_masks.h"

#include <glib.h>

void gfp_masks_learn(struct gfp_masks *masks, const char *name, __u64 mask)
{
	const struct {
		const char *name;
		__u32 *mask;
	} flags[] = {
		{ "__GFP_ACCOUNT", &masks->account },
		{ "__GFP_NOWARN", &masks->no_warn },
		{ "__GFP_NORETRY", &masks->no_retry },
		{ "__GFP_RETRY_MAYFAIL", &masks->retry_may_fail },
		{ "__GFP_IO", &masks->io },
		{ "__GFP_DIRECT_RECLAIM", &masks->direct_reclaim },
		{ "__GFP_MOVABLE", &masks->movable },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (g_str_equal(flags[i].name, name))
			*flags[i].mask = (__u32)mask;
}
