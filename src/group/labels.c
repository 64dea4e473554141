/* SPDX-License-Identifier: MIT */
#include "group/labels.h"

#include "model/naming.h"

/*
 * Only the outermost container counts, since its tenant chooses the rest of the path, and could
 * pass for any pod there.
 */
static struct cgroup outermost_of(const struct cgroup *cgroup)
{
	struct cgroup outermost = *cgroup;

	outermost.container = *container_path_outermost(&cgroup->container);
	return outermost;
}

/* "namespace/pod", or NULL outside a pod whose name is known. The catalog owns it. */
static const char *named_pod(const struct key_formatter *formatter, const struct cgroup *cgroup)
{
	struct cgroup outermost;
	const char *pod;

	if (!cgroup)
		return NULL;
	outermost = outermost_of(cgroup);
	pod = naming_pod(formatter->catalog, &outermost, formatter->scratch);
	return pod && strchr(pod, '/') ? pod : NULL;
}

static struct cell namespace_value(const struct key *key, const struct key_formatter *formatter,
				   const struct attribution *attribution)
{
	const char *pod = named_pod(formatter, attribution->cgroup);

	if (!pod)
		return NULL_CELL;
	return text_cell(g_string_append_len(formatter->scratch, pod, strchr(pod, '/') - pod)->str);
}

static struct cell pod_value(const struct key *key, const struct key_formatter *formatter,
			     const struct attribution *attribution)
{
	const char *pod = named_pod(formatter, attribution->cgroup);

	return pod ? text_cell(strchr(pod, '/') + 1) :
		     key_value(&keys[BY_POD], formatter, attribution);
}

static struct cell container_value(const struct key *key, const struct key_formatter *formatter,
				   const struct attribution *attribution)
{
	const char *pod = named_pod(formatter, attribution->cgroup);
	struct attribution outer = *attribution;
	struct cgroup outermost;
	const char *name;

	if (!pod)
		return key_value(&keys[BY_CONTAINER], formatter, attribution);
	outermost = outermost_of(attribution->cgroup);
	outer.cgroup = &outermost;
	name = key_value(&keys[BY_CONTAINER], formatter, &outer).text;
	/* As in cAdvisor, a pod's own cgroup has no container. */
	if (g_str_equal(name, pod))
		return NULL_CELL;
	if (g_str_has_prefix(name, pod) && name[strlen(pod)] == '/')
		name += strlen(pod) + 1;
	return text_cell(name);
}

static const struct key labels[] = {
	{ "namespace", .unit = UNIT_TEXT, .scope = OF_SNAPSHOTS_TOO, .value = namespace_value },
	{ "pod", .unit = UNIT_TEXT, .scope = OF_SNAPSHOTS_TOO, .value = pod_value },
	{ "container", .unit = UNIT_TEXT, .scope = OF_SNAPSHOTS_TOO, .value = container_value },
};

GPtrArray *labels_append(GPtrArray *list)
{
	for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
		g_ptr_array_add(list, (void *)&labels[i]);
	keys_append(list, KEYS(BY_IMAGE));
	return list;
}
