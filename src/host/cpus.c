/* SPDX-License-Identifier: MIT */
#include "host/cpus.h"

#include "base/error.h"
#include "host/files.h"

static bool parse_cpu(char *text, guint64 *cpu)
{
	return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, LIMIT_CPUS - 1, cpu, NULL);
}

static bool add_range(char *range, struct cpu_set *set)
{
	char *dash = strchr(range, '-');
	guint64 first;
	guint64 last;

	if (dash)
		*dash = '\0';
	if (!parse_cpu(range, &first) || !parse_cpu(dash ? dash + 1 : range, &last) || last < first)
		return false;
	for (guint64 cpu = first; cpu <= last; cpu++) {
		set->count += !set->has[cpu];
		set->has[cpu] = true;
	}
	set->end = MAX(set->end, last + 1);
	return true;
}

bool cpu_set_parse(const char *list, struct cpu_set *set, GError **error)
{
	g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
	bool valid = *ranges;

	memset(set, 0, sizeof(*set));
	for (char **range = ranges; valid && *range; range++)
		valid = add_range(*range, set);
	return valid || fail_usage(error, "'%s' is no list of CPUs\nWrite it like 0-3,8.", list);
}

bool cpu_set_read(const char *which, struct cpu_set *set, GError **error)
{
	g_autofree char *list = host_read("/sys/devices/system/cpu/%s", which);

	if (!list)
		return fail_errno(error, "Mount sysfs on /sys.", "cannot read the %s CPUs", which);
	return cpu_set_parse(list, set, error);
}
