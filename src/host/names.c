/* SPDX-License-Identifier: MIT */
#include "host/names.h"

#include <string.h>

#include "host/untrusted_json.h"

#define ID_LENGTH 64
#define MAX_NAME_BYTES 512

/* What CRI-O and cAdvisor call a pod's pause container. A real container's name is lower case. */
#define SANDBOX_NAME "POD"

/* A directory in which an engine keeps its state. Its finder fills @names only on success. */
struct store {
	const char *directory;
	bool (*find)(const char *directory, const char *id, struct container_names *names);
};

static char *copy_name(const char *name)
{
	return name ? g_utf8_make_valid(name, strnlen(name, MAX_NAME_BYTES)) : NULL;
}

static const char *member_string(JsonNode *node, const char *name)
{
	return untrusted_json_string(untrusted_json_member(node, name));
}

static JsonNode *load_container_file(const char *directory, const char *id, const char *file)
{
	g_autofree char *path = g_build_filename(directory, id, file, NULL);
	g_autofree char *text = untrusted_json_read(path);

	return untrusted_json_parse(text);
}

static void set_pod_names(struct container_names *names, const char *pod_namespace, const char *pod,
			  const char *container)
{
	g_autofree char *full_pod = g_strjoin("/", pod_namespace, pod, NULL);
	g_autofree char *full_name = g_strjoin("/", full_pod, container, NULL);

	names->pod = copy_name(full_pod);
	names->name = copy_name(full_name);
}

/* Under Kubernetes, Docker and CRI-O say "k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT". */
static void set_engine_names(struct container_names *names, const char *name, const char *image)
{
	g_auto(GStrv) parts = g_strsplit(name, "_", 7);

	if (g_strv_length(parts) == 6 && g_str_equal(parts[0], "k8s"))
		set_pod_names(names, parts[3], parts[2], parts[1]);
	else
		names->name = copy_name(name);
	names->image = copy_name(image);
}

static bool find_docker(const char *directory, const char *id, struct container_names *names)
{
	g_autoptr(JsonNode) config = load_container_file(directory, id, "config.v2.json");
	const char *name = member_string(config, "Name");

	if (name && *name == '/')
		name++;
	if (!name || !*name)
		return false;
	set_engine_names(names, name,
			 member_string(untrusted_json_member(config, "Config"), "Image"));
	return true;
}

static bool find_containerd_task(const char *directory, const char *id,
				 struct container_names *names)
{
	g_autoptr(JsonNode) config = load_container_file(directory, id, "config.json");
	JsonNode *notes = untrusted_json_member(config, "annotations");
	const char *pod_namespace = member_string(notes, "io.kubernetes.cri.sandbox-namespace");
	const char *pod = member_string(notes, "io.kubernetes.cri.sandbox-name");
	const char *type = member_string(notes, "io.kubernetes.cri.container-type");
	const char *container = member_string(notes, "io.kubernetes.cri.container-name");
	const char *nerdctl_name = member_string(notes, "nerdctl/name");

	if (!g_strcmp0(type, "sandbox"))
		container = SANDBOX_NAME;
	if (pod_namespace && pod && container)
		set_pod_names(names, pod_namespace, pod, container);
	else if (nerdctl_name)
		names->name = copy_name(nerdctl_name);
	else
		return false;
	names->image = copy_name(member_string(notes, "io.kubernetes.cri.image-name"));
	return true;
}

static bool find_containerd(const char *directory, const char *id, struct container_names *names)
{
	g_autoptr(GDir) namespaces = g_dir_open(directory, 0, NULL);
	const char *entry;

	while (namespaces && (entry = g_dir_read_name(namespaces))) {
		g_autofree char *tasks = g_build_filename(directory, entry, NULL);

		if (find_containerd_task(tasks, id, names))
			return true;
	}
	return false;
}

static bool read_storage_entry(JsonNode *entry, struct container_names *names)
{
	g_autoptr(JsonNode) metadata = untrusted_json_parse(member_string(entry, "metadata"));
	JsonNode *aliases = untrusted_json_member(entry, "names");
	const char *name = untrusted_json_string(untrusted_json_element(aliases, 0));

	if (!name)
		return false;
	set_engine_names(names, name, member_string(metadata, "image-name"));
	return true;
}

static bool find_in_storage_list(const char *path, const char *id, struct container_names *names)
{
	g_autofree char *text = untrusted_json_read(path);
	g_autoptr(JsonNode) list = NULL;
	JsonNode *entry;

	/* Most lookups are for another engine's container: spare them the parse. */
	if (!text || !strstr(text, id))
		return false;
	list = untrusted_json_parse(text);
	for (guint i = 0; (entry = untrusted_json_element(list, i)); i++)
		if (!g_strcmp0(member_string(entry, "id"), id))
			return read_storage_entry(entry, names);
	return false;
}

/* Podman and CRI-O. The drivers are a fixed list, as a user's directory may be of any size. */
static bool find_storage(const char *directory, const char *id, struct container_names *names)
{
	static const char *const drivers[] = {
		"overlay", "overlay2", "vfs", "btrfs", "zfs", "devicemapper", "aufs",
	};
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(lists); j++) {
			g_autofree char *path = g_strdup_printf("%s/%s-containers/%s", directory,
								drivers[i], lists[j]);

			if (find_in_storage_list(path, id, names))
				return true;
		}
	}
	return false;
}

/* The kubelet links "POD_NAMESPACE_CONTAINER-ID.log", whatever the engine. It tells no image. */
static bool find_kubelet_log(const char *directory, const char *id, struct container_names *names)
{
	g_autofree char *suffix = g_strdup_printf("-%s.log", id);
	g_autoptr(GDir) logs = g_dir_open(directory, 0, NULL);
	const char *entry;

	while (logs && (entry = g_dir_read_name(logs))) {
		g_autofree char *stem = NULL;
		g_auto(GStrv) parts = NULL;

		if (!g_str_has_suffix(entry, suffix))
			continue;
		stem = g_strndup(entry, strlen(entry) - strlen(suffix));
		parts = g_strsplit(stem, "_", 0);
		if (g_strv_length(parts) == 3) {
			set_pod_names(names, parts[1], parts[0], parts[2]);
			return true;
		}
	}
	return false;
}

static bool find_in_stores(const char *base, const struct store *stores, const char *id,
			   struct container_names *names)
{
	for (const struct store *store = stores; store->directory; store++) {
		g_autofree char *directory = g_build_filename(base, store->directory, NULL);

		if (store->find(directory, id, names))
			return true;
	}
	return false;
}

static bool find_in_home(const char *home, const char *id, struct container_names *names)
{
	static const struct store stores[] = {
		{ ".local/share/docker/containers", find_docker },
		{ ".local/share/containers/storage", find_storage },
		{ 0 },
	};

	return find_in_stores(home, stores, id, names);
}

static bool find_in_homes(const char *directory, const char *id, struct container_names *names)
{
	g_autoptr(GDir) homes = g_dir_open(directory, 0, NULL);
	const char *entry;

	while (homes && (entry = g_dir_read_name(homes))) {
		g_autofree char *home = g_build_filename(directory, entry, NULL);

		if (find_in_home(home, id, names))
			return true;
	}
	return false;
}

bool container_names_find(const char *root, const char *id, struct container_names *names)
{
	/* Users' files come last, so that they cannot rename a container that the system knows. */
	static const struct store stores[] = {
		{ "var/lib/docker/containers", find_docker },
		{ "var/snap/docker/common/var-lib-docker/containers", find_docker },
		{ "run/containerd/io.containerd.runtime.v2.task", find_containerd },
		{ "run/k3s/containerd/io.containerd.runtime.v2.task", find_containerd },
		{ "var/lib/containers/storage", find_storage },
		{ "run/containers/storage", find_storage },
		{ "var/log/containers", find_kubelet_log },
		{ "root", find_in_home },
		{ "home", find_in_homes },
		{ 0 },
	};

	*names = (struct container_names){ 0 };
	if (!id || strspn(id, "0123456789abcdef") != ID_LENGTH || id[ID_LENGTH])
		return false;
	return find_in_stores(root, stores, id, names);
}

void container_names_clear(struct container_names *names)
{
	g_clear_pointer(&names->name, g_free);
	g_clear_pointer(&names->pod, g_free);
	g_clear_pointer(&names->image, g_free);
}
