/* SPDX-License-Identifier: MIT */
#include "host/names/stores.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "host/rootfs.h"

#define MAX_NAME_BYTES 512
#define MAX_SYSTEM_FILE (8 << 20)
/* A user can write a file of empty objects, which takes 80 times its size in memory once parsed. */
#define MAX_USER_FILE (1 << 20)
/*
 * Jansson would otherwise refuse a whole file for an unlimited rlimit, which is 2^64 - 1, or for a
 * NUL in a label. It refuses bad UTF-8, and nesting deep enough to endanger the stack.
 */
#define PARSER_FLAGS (JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

/* What CRI-O and cAdvisor call a pod's pause container. A real container's name is lower case. */
#define SANDBOX_NAME "POD"

struct store_scan {
	const struct store_visitor *visitor;
	const char *root;
	size_t max_file_bytes;
	bool denied;
};

static char *copy_name(const char *name)
{
	return name ? g_utf8_make_valid(name, strnlen(name, MAX_NAME_BYTES)) : NULL;
}

static const char *member_string(const json_t *object, const char *name)
{
	return engine_text(json_object_get(object, name));
}

/* @pod and @image may be NULL. */
static void report(const struct store_scan *scan, const char *id, const char *name, const char *pod,
		   const char *image)
{
	g_autofree char *valid_name = copy_name(name);
	g_autofree char *valid_pod = copy_name(pod);
	g_autofree char *valid_image = copy_name(image);

	scan->visitor->found(
		NOTE(NOTE_CONTAINER, container, id, valid_name, valid_pod, valid_image),
		scan->visitor->data);
}

static void report_in_pod(const struct store_scan *scan, const char *id, const char *pod_namespace,
			  const char *pod, const char *container, const char *image)
{
	g_autofree char *full_pod = g_strjoin("/", pod_namespace, pod, NULL);
	g_autofree char *full_name = g_strjoin("/", full_pod, container, NULL);

	report(scan, id, full_name, full_pod, image);
}

/* Under Kubernetes, Docker and CRI-O say "k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT". */
static void report_engine_name(const struct store_scan *scan, const char *id, const char *name,
			       const char *image)
{
	g_auto(GStrv) parts = g_strsplit(name, "_", 7);

	if (g_strv_length(parts) == 6 && g_str_equal(parts[0], "k8s"))
		report_in_pod(scan, id, parts[3], parts[2], parts[1], image);
	else
		report(scan, id, name, NULL, image);
}

static bool is_wanted(const struct store_scan *scan, const char *id)
{
	return id && scan->visitor->wants(id, scan->visitor->data);
}

static GDir *open_directory(struct store_scan *scan, const char *path)
{
	GDir *entries = rootfs_list(scan->root, path);

	scan->denied |= !entries && errno == EACCES;
	return entries;
}

static json_t *load_file(struct store_scan *scan, const char *directory, const char *subdirectory,
			 const char *file)
{
	g_autofree char *path = g_build_filename(directory, subdirectory, file, NULL);
	g_autoptr(GString) text = rootfs_read(scan->root, path, O_NOFOLLOW, scan->max_file_bytes);

	scan->denied |= !text && errno == EACCES;
	return text ? json_loadb(text->str, text->len, PARSER_FLAGS, NULL) : NULL;
}

static void read_docker_container(struct store_scan *scan, const char *directory, const char *id)
{
	json_auto_t *config = load_file(scan, directory, id, "config.v2.json");
	const char *name = member_string(config, "Name");

	if (name && *name == '/')
		name++;
	if (name && *name)
		report_engine_name(scan, id, name,
				   member_string(json_object_get(config, "Config"), "Image"));
}

static void read_docker(struct store_scan *scan, const char *directory, GDir *ids)
{
	for (const char *id; (id = g_dir_read_name(ids));)
		if (is_wanted(scan, id))
			read_docker_container(scan, directory, id);
}

static void read_containerd_task(struct store_scan *scan, const char *directory, const char *id)
{
	json_auto_t *config = load_file(scan, directory, id, "config.json");
	const json_t *notes = json_object_get(config, "annotations");
	const char *pod_namespace = member_string(notes, "io.kubernetes.cri.sandbox-namespace");
	const char *pod = member_string(notes, "io.kubernetes.cri.sandbox-name");
	const char *type = member_string(notes, "io.kubernetes.cri.container-type");
	const char *container = member_string(notes, "io.kubernetes.cri.container-name");
	const char *nerdctl_name = member_string(notes, "nerdctl/name");
	const char *image = member_string(notes, "io.kubernetes.cri.image-name");

	if (!g_strcmp0(type, "sandbox"))
		container = SANDBOX_NAME;
	if (pod_namespace && pod && container)
		report_in_pod(scan, id, pod_namespace, pod, container, image);
	else if (nerdctl_name)
		report(scan, id, nerdctl_name, NULL, image);
}

static void read_containerd(struct store_scan *scan, const char *directory, GDir *namespaces)
{
	for (const char *entry; (entry = g_dir_read_name(namespaces));) {
		g_autofree char *tasks = g_build_filename(directory, entry, NULL);
		g_autoptr(GDir) ids = open_directory(scan, tasks);

		for (const char *id; ids && (id = g_dir_read_name(ids));)
			if (is_wanted(scan, id))
				read_containerd_task(scan, tasks, id);
	}
}

static void read_storage_entry(struct store_scan *scan, const json_t *entry)
{
	const char *id = member_string(entry, "id");
	const json_t *aliases = json_object_get(entry, "names");
	const char *name = engine_text(json_array_get(aliases, 0));
	json_auto_t *metadata = NULL;

	if (!name || !is_wanted(scan, id))
		return;
	metadata = json_loads(member_string(entry, "metadata"), 0, NULL);
	report_engine_name(scan, id, name, member_string(metadata, "image-name"));
}

static void read_storage_list(struct store_scan *scan, const char *directory, const char *driver,
			      const char *file)
{
	g_autofree char *subdirectory = g_strconcat(driver, "-containers", NULL);
	json_auto_t *list = load_file(scan, directory, subdirectory, file);

	for (size_t i = 0; i < json_array_size(list); i++)
		read_storage_entry(scan, json_array_get(list, i));
}

/* Podman and CRI-O. The drivers are a fixed list, so that a user cannot add files to parse. */
static void read_storage(struct store_scan *scan, const char *directory, GDir *entries)
{
	static const char *const drivers[] = {
		"overlay", "overlay2", "vfs", "btrfs", "zfs", "devicemapper", "aufs",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
		read_storage_list(scan, directory, drivers[i], "containers.json");
		read_storage_list(scan, directory, drivers[i], "volatile-containers.json");
	}
}

/* The kubelet links "POD_NAMESPACE_CONTAINER-ID.log", whatever the engine. It tells no image. */
static void read_kubelet_log(struct store_scan *scan, const char *file)
{
	const char *dash = strrchr(file, '-');
	g_autofree char *stem = NULL;
	g_autofree char *id = NULL;
	g_auto(GStrv) parts = NULL;

	if (!dash || !g_str_has_suffix(dash, ".log"))
		return;
	stem = g_strndup(file, dash - file);
	id = g_strndup(dash + 1, strlen(dash + 1) - strlen(".log"));
	parts = g_strsplit(stem, "_", 0);
	if (g_strv_length(parts) == 3 && is_wanted(scan, id))
		report_in_pod(scan, id, parts[1], parts[0], parts[2], NULL);
}

static void read_kubelet_logs(struct store_scan *scan, const char *directory, GDir *files)
{
	for (const char *file; (file = g_dir_read_name(files));)
		read_kubelet_log(scan, file);
}

/* A node of kind is a container of Docker's, with a containerd inside. */
static void read_kind_nodes(struct store_scan *scan, const char *directory, GDir *ids)
{
	static const struct store tasks = { "run/containerd/" CONTAINERD_TASKS, read_containerd,
					    MAX_USER_FILE };

	for (const char *id; (id = g_dir_read_name(ids));) {
		json_auto_t *config = load_file(scan, directory, id, "config.v2.json");
		const json_t *labels = json_object_get(json_object_get(config, "Config"), "Labels");
		const json_t *pid = json_object_get(json_object_get(config, "State"), "Pid");
		g_autofree char *root = g_strdup_printf("/proc/%.0f/root", json_number_value(pid));

		if (member_string(labels, "io.x-k8s.kind.cluster"))
			store_read(&tasks, root, tasks.directory, scan->visitor);
	}
}

/* Its /var is a volume. That has the kubelet's logs, and takes no right to look into a process. */
static void read_kind_volumes(struct store_scan *scan, const char *directory, GDir *volumes)
{
	for (const char *volume; (volume = g_dir_read_name(volumes));) {
		g_autofree char *logs =
			g_build_filename(directory, volume, "_data/log/containers", NULL);
		g_autoptr(GDir) files = open_directory(scan, logs);

		if (files)
			read_kubelet_logs(scan, logs, files);
	}
}

const struct store system_stores[] = {
	{ "containers", read_docker, MAX_SYSTEM_FILE, engine_docker_roots },
	{ "var/lib/docker/containers", read_docker, MAX_SYSTEM_FILE },
	{ "var/snap/docker/common/var-lib-docker/containers", read_docker, MAX_SYSTEM_FILE },
	{ CONTAINERD_TASKS, read_containerd, MAX_SYSTEM_FILE, engine_containerd_states },
	{ "run/containerd/" CONTAINERD_TASKS, read_containerd, MAX_SYSTEM_FILE },
	{ "run/k3s/containerd/" CONTAINERD_TASKS, read_containerd, MAX_SYSTEM_FILE },
	{ "var/snap/microk8s/common/run/containerd/" CONTAINERD_TASKS, read_containerd,
	  MAX_SYSTEM_FILE },
	{ "", read_storage, MAX_SYSTEM_FILE, engine_storage_roots },
	{ "var/lib/containers/storage", read_storage, MAX_SYSTEM_FILE },
	{ "run/containers/storage", read_storage, MAX_SYSTEM_FILE },
	{ "var/log/containers", read_kubelet_logs },
	{ 0 },
};

const struct store home_stores[] = {
	{ "containers", read_docker, MAX_USER_FILE, engine_rootless_docker_roots },
	{ ".local/share/docker/containers", read_docker, MAX_USER_FILE },
	{ ".local/share/containers/storage", read_storage, MAX_USER_FILE },
	{ 0 },
};

const struct store nested_stores[] = {
	{ "containers", read_kind_nodes, MAX_SYSTEM_FILE, engine_docker_roots },
	{ "var/lib/docker/containers", read_kind_nodes, MAX_SYSTEM_FILE },
	{ "volumes", read_kind_volumes, 0, engine_docker_roots },
	{ "var/lib/docker/volumes", read_kind_volumes },
	{ "var/lib/containers/storage/volumes", read_kind_volumes },
	{ 0 },
};

GPtrArray *store_locate(const struct store *store, const char *root, const char *home,
			GError **error)
{
	g_autoptr(GPtrArray) bases = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	if (store->find_bases)
		store->find_bases(&(struct engine_search){ root, home, bases }, error);
	else
		g_ptr_array_add(bases, g_strdup(home));
	for (unsigned int i = 0; i < bases->len; i++)
		g_ptr_array_add(paths, g_build_filename(bases->pdata[i], store->directory, NULL));
	return paths;
}

bool store_read(const struct store *store, const char *root, const char *path,
		const struct store_visitor *visitor)
{
	struct store_scan scan = { visitor, root, store->max_file_bytes };
	g_autoptr(GDir) entries = open_directory(&scan, path);

	if (entries)
		store->read_entries(&scan, path, entries);
	return !scan.denied;
}
