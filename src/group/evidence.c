/* SPDX-License-Identifier: MIT */
#include "group/evidence.h"

#include "group/snapshot.h"

double evidence_share(const struct group *cluster, const struct group *cache)
{
	return MIN(100 * (double)cluster->sums.counters.held_bytes /
			   (double)MAX(cache->sums.counters.held_bytes, 1),
		   100);
}

const char *evidence_words(const struct report *report, const struct group *cluster)
{
	static const char *const plurals[][2] = { { "points at", "point at" },
						  { "on list", "are on the list" },
						  { "held by",
						    "are held by objects that point at" } };
	const char *module = row_text(cluster->first, "module");

	for (size_t i = 0; i < G_N_ELEMENTS(plurals); i++)
		if (g_str_equal(row_text(cluster->first, "evidence"), plurals[i][0]))
			return document_text(report->document, "%s %s%s%s%s", plurals[i][1],
					     row_text(cluster->first, "symbol"),
					     *module ? " [" : "", module, *module ? "]" : "");
	return "are plain data, perhaps of several kinds";
}

const char *evidence_sentence(const struct report *report, const struct group *cluster,
			      const struct group *cache)
{
	return document_text(report->document, "about %.0f%% %s", evidence_share(cluster, cache),
			     evidence_words(report, cluster));
}
