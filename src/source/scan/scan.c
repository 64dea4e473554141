/* SPDX-License-Identifier: MIT */
#include "source/scan/scan.h"

#include "source/scan/filesystems.h"
#include "source/scan/kept.h"
#include "source/scan/slab_sample.h"

static void begin_visits(Scan *scan, const struct scan_visitor *const *visitors)
{
	size_t count = 0;

	while (visitors && visitors[count])
		count++;
	scan->visits = g_new0(struct scan_visit, count + 1);
	for (size_t i = 0, used = 0; i < count; i++) {
		void *state = visitors[i]->begin(scan);

		if (state)
			scan->visits[used++] = (struct scan_visit){ visitors[i], state };
	}
}

Scan *scan_new(const struct scan_target *target, struct scan_request request)
{
	Scan *scan = g_new(Scan, 1);

	*scan = (Scan){
		.target = target,
		.request = request,
		.marks_large_kmallocs = target->layout.page.large_kmalloc.mask,
		.has_objects = target->direct_map,
		.payers = payers_new(target, request.limits.holdings, request.lineage),
		.samples = slab_sample_new(),
		.filesystems = filesystems_new(target),
		.caches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)slab_cache_free),
	};
	begin_visits(scan, request.visitors);
	return scan;
}

void scan_free(Scan *scan)
{
	if (!scan)
		return;
	for (const struct scan_visit *visit = scan->visits; visit->visitor; visit++)
		if (visit->visitor->free)
			visit->visitor->free(visit->state);
	g_free(scan->visits);
	g_hash_table_unref(scan->caches);
	slab_sample_free(scan->samples);
	kept_free(scan->kept);
	filesystems_free(scan->filesystems);
	payers_free(scan->payers);
	g_free(scan);
}

bool scan_goes_on(void *scan)
{
	const struct scan_request *request = &((const Scan *)scan)->request;

	return !request->progress || request->progress(1, request->data);
}

const struct payer *scan_payer(const Scan *scan, uint64_t cgroup, bool exited)
{
	return payers_find(scan->payers, cgroup, exited);
}

const GPtrArray *scan_removed_below(const Scan *scan, uint64_t cgroup)
{
	return payers_removed_below(scan->payers, cgroup);
}
