/* SPDX-License-Identifier: MIT */
#include "model/naming.h"

#define SHORTEST_ID 12
/* Kubernetes generates names from these characters, which can spell no word. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"
#define POD_SUFFIX 5
#define SHORTEST_HASH 6
#define LONGEST_HASH 10
#define LONGEST_POD_NAME 63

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

/* Cuts off a dash and what follows, if that is from @least to @most of the characters of @set. */
static bool cut_suffix(GString *name, const char *set, size_t least, size_t most)
{
	const char *dash = strrchr(name->str, '-');
	size_t length = dash ? strspn(dash + 1, set) : 0;

	if (!dash || dash[1 + length] || length < least || length > most)
		return false;
	g_string_truncate(name, dash - name->str);
	return true;
}

/* A Deployment adds its template's hash, a CronJob the minute, and a StatefulSet only a number. */
static void cut_generated_suffixes(GString *pod)
{
	const char *slash = strrchr(pod->str, '/');
	size_t shortest_hash = SHORTEST_HASH;

	/* A name that would be too long is cut before its last suffix, and so loses that dash. */
	if (slash && strlen(slash + 1) == LONGEST_POD_NAME &&
	    strspn(pod->str + pod->len - POD_SUFFIX, GENERATED) == POD_SUFFIX &&
	    pod->str[pod->len - POD_SUFFIX - 1] != '-') {
		g_string_truncate(pod, pod->len - POD_SUFFIX);
		shortest_hash = 1;
	} else if (!cut_suffix(pod, GENERATED, POD_SUFFIX, POD_SUFFIX)) {
		cut_suffix(pod, DIGITS, 1, POD_SUFFIX - 1);
		return;
	}
	cut_suffix(pod, GENERATED DIGITS, shortest_hash, LONGEST_HASH);
}

size_t naming_untagged_length(const char *image)
{
	size_t length = strcspn(image, "@");
	const char *colon = memrchr(image, ':', length);

	/* A colon before a slash is that of a registry's port. */
	return colon && !memchr(colon, '/', image + length - colon) ? (size_t)(colon - image) :
								      length;
}

const char *naming_workload(const struct catalog *catalog, const struct cgroup *cgroup,
			    GString *buffer)
{
	const char *pod = known_pod(catalog, container_path_outermost(&cgroup->container));
	const char *image = naming_image(catalog, cgroup);

	if (pod)
		cut_generated_suffixes(g_string_assign(buffer, pod));
	else if (image && !g_str_has_prefix(image, "sha256:"))
		g_string_truncate(g_string_assign(buffer, image), naming_untagged_length(image));
	else
		return NULL;
	return buffer->str;
}

bool naming_is_id(const struct cgroup *cgroup, const char *text)
{
	const char *id = container_path_outermost(&cgroup->container)->id;

	return id && strlen(text) >= SHORTEST_ID && g_str_has_prefix(id, text);
}

bool naming_awaits_engine(const struct catalog *catalog, const struct cgroup *cgroup)
{
	for (const struct container_path *level = &cgroup->container; level; level = level->outer)
		if (level->id && !engine_names(catalog, level))
			return true;
	return false;
}
