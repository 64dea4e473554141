/* SPDX-License-Identifier: MIT */
#include "host/memory/meminfo.h"

#include <unistd.h>

#include "base/error.h"
#include "host/files.h"

#define WAITING " count: "

static int64_t bytes(const char *text, const char *name)
{
	return host_count(text, name) * 1024;
}

/* MemFree leaves these out, and on a large host they come to gigabytes. */
static int64_t waiting_pages(void)
{
	g_autofree char *zones = host_read("/proc/zoneinfo");
	int64_t pages = 0;

	for (const char *at = zones; at && (at = strstr(at, WAITING)); at++)
		pages += g_ascii_strtoll(at + strlen(WAITING), NULL, 10);
	return pages;
}

bool meminfo_read(struct meminfo *meminfo, GError **error)
{
	g_autofree char *text = host_read("/proc/meminfo");
	g_autofree char *counts = host_read("/proc/vmstat");

	int64_t stacks = bytes(text, "KernelStack");
	int64_t files = bytes(text, "Cached") + bytes(text, "Buffers");
	int64_t listed =
		bytes(text, "Active") + bytes(text, "Inactive") + bytes(text, "Unevictable");

	if (!text)
		return fail_errno(error, "Mount /proc.", "cannot read /proc/meminfo");
	*meminfo = (struct meminfo){
		.total = bytes(text, "MemTotal"),
		.free = bytes(text, "MemFree") + waiting_pages() * getpagesize(),
		/* AnonPages lacks the swap cache that nobody maps. The lists of user pages have it.
		 */
		.anon = MAX(bytes(text, "AnonPages"), listed - files),
		.cache = files - bytes(text, "Shmem"),
		.shmem = bytes(text, "Shmem"),
		.hugetlb = bytes(text, "Hugetlb"),
		.zsmalloc = host_count(counts, "nr_zspages") * getpagesize(),
		.slab = bytes(text, "Slab"),
		.slab_reclaimable = bytes(text, "SReclaimable"),
		.stacks = stacks,
		.pagetables = bytes(text, "PageTables"),
		.percpu = bytes(text, "Percpu"),
		.secondary_pagetables = bytes(text, "SecPageTables"),
		/* x86-64 and arm64 take their stacks from vmalloc. */
		.vmalloc = MAX(bytes(text, "VmallocUsed") - stacks, 0),
	};
	return true;
}
