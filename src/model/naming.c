/* SPDX-License-Identifier: MIT */
#include "model/naming.h"

static const struct note *engine_names(const struct catalog *catalog,
				       const struct container_path *container)
{
	return container->id ? g_hash_table_lookup(catalog->containers, container->id) : NULL;
}

static GString *append_name(GString *out, const struct catalog *catalog,
			    const struct container_path *container)
{
	const struct note *names = engine_names(catalog, container);

	if (container->outer)
		g_string_append_c(append_name(out, catalog, container->outer), '/');
	return g_string_append(out, names && *names->container.name ? names->container.name :
								      container->name);
}

static const char *known_pod(const struct catalog *catalog, const struct container_path *container)
{
	const struct note *names = engine_names(catalog, container);

	if (names && *names->container.pod)
		return names->container.pod;
	return container->pod_uid && !container->outer ?
		       g_hash_table_lookup(catalog->pod_names, container->pod_uid) :
		       NULL;
}

const char *naming_bare_pod(const struct catalog *catalog, const struct cgroup *cgroup)
{
	return cgroup->container.kind == CONTAINER_GUEST ? NULL :
							   known_pod(catalog, &cgroup->container);
}

const char *naming_container(const struct catalog *catalog, const struct cgroup *cgroup,
			     GString *buffer)
{
	const char *pod = naming_bare_pod(catalog, cgroup);

	return pod ? g_string_assign(buffer, pod)->str :
		     append_name(g_string_truncate(buffer, 0), catalog, &cgroup->container)->str;
}

static const char *own_pod(const struct catalog *catalog, const struct container_path *container)
{
	const char *name = known_pod(catalog, container);

	return name ? name : container->pod_uid;
}

static const char *find_pod(const struct catalog *catalog, const struct container_path *container,
			    GString *buffer)
{
	const char *outer = container->outer ? find_pod(catalog, container->outer, buffer) : NULL;
	const char *own = own_pod(catalog, container);

	if (outer || !own || !container->outer)
		return outer ? outer : own;
	append_name(g_string_truncate(buffer, 0), catalog, container->outer);
	return g_string_append(g_string_append_c(buffer, '/'), own)->str;
}

const char *naming_pod(const struct catalog *catalog, const struct cgroup *cgroup, GString *buffer)
{
	return find_pod(catalog, &cgroup->container, buffer);
}

const char *naming_image(const struct catalog *catalog, const struct cgroup *cgroup)
{
	const struct note *names =
		engine_names(catalog, container_path_outermost(&cgroup->container));

	return names && *names->container.image ? names->container.image : NULL;
}

bool naming_awaits_engine(const struct catalog *catalog, const struct cgroup *cgroup)
{
	for (const struct container_path *level = &cgroup->container; level; level = level->outer)
		if (level->id && !engine_names(catalog, level))
			return true;
	return false;
}
