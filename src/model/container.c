/* SPDX-License-Identifier: MIT */
#include "model/container.h"

#include <stdbool.h>
#include <string.h>

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define MAX_NESTING 4
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* The innermost component of each sort so far. */
struct walk {
	struct container_path *guest;
	char *pod_uid; /* since the last guest, or NULL */
	const char *unit;
	const char *slice;
	const char *parent;
	const char *grandparent;
	unsigned int n_guests;
};

/* What follows @prefix. NULL if that is nothing, or if @text lacks the prefix or is NULL itself. */
static const char *after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return text && strncmp(text, prefix, length) == 0 && text[length] ? text + length : NULL;
}

/* The suffix alone does not count. */
static bool ends_in(const char *text, const char *suffix)
{
	return text && strlen(text) > strlen(suffix) && g_str_has_suffix(text, suffix);
}

/* A copy of what precedes @suffix, or NULL. */
static char *before(const char *text, const char *suffix)
{
	return ends_in(text, suffix) ? g_strndup(text, strlen(text) - strlen(suffix)) : NULL;
}

/* The byte that a leading "\xNN" stands for. 0 if there is none, so "\x00" stays as it is. */
static int escaped_byte(const char *text)
{
	const char *digits = after(text, "\\x");

	if (!digits || !g_ascii_isxdigit(digits[0]) || !g_ascii_isxdigit(digits[1]))
		return 0;
	return g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]);
}

/* Undoes systemd's escapes, in a copy. */
static char *unescape(const char *text)
{
	GString *name = g_string_new(NULL);

	while (*text) {
		int byte = escaped_byte(text);

		g_string_append_c(name, byte ? (char)byte : *text);
		text += byte ? strlen("\\xNN") : 1;
	}
	return g_string_free(name, FALSE);
}

/* conmon's cgroup carries the container's id too, under a prefix that is not listed here. */
static char *engine_id(const char *component)
{
	static const char *const prefixes[] = {
		"",	    "docker-", "cri-containerd-",
		"crio-",    "libpod-", "libpod-payload-",
		"nerdctl-", "kata_",   NULL,
	};
	size_t length = strlen(component) - (ends_in(component, ".scope") ? strlen(".scope") : 0);
	g_autofree char *prefix = NULL;

	if (length < ID_LENGTH || strspn(component + length - ID_LENGTH, HEX_DIGITS) < ID_LENGTH)
		return NULL;
	prefix = g_strndup(component, length - ID_LENGTH);
	/* A runtime on the cgroupfs driver takes systemd's "SLICE:ENGINE:ID" as one name. */
	if (g_strv_contains(prefixes, prefix) ||
	    (ends_in(prefix, ":") && !ends_in(prefix, "conmon:")))
		return g_strndup(component + strlen(prefix), ID_LENGTH);
	return NULL;
}

/* libvirt says "DRIVER-NUMBER-NAME", and the number changes with every start. */
static const char *skip_libvirt_prefix(const char *machine, const char *dash)
{
	const char *number = after(after(machine, *machine == 'q' ? "qemu" : "lxc"), dash);
	const char *name = number ? after(number + strspn(number, DIGITS), dash) : NULL;

	return name ? name : machine;
}

/* "slurmstepd.scope/job_N" under cgroup v2, and "slurm/uid_N/job_N" under v1. */
static bool is_slurm_job(const struct walk *walk, const char *component)
{
	bool v2 = g_str_equal(walk->parent, "slurmstepd.scope") ||
		  ends_in(walk->parent, "_slurmstepd.scope");
	bool v1 = after(walk->parent, "uid_") &&
		  (g_str_equal(walk->grandparent, "slurm") || after(walk->grandparent, "slurm_"));

	return (v1 || v2) && after(component, "job_");
}

static bool is_garden_class(const char *component)
{
	return g_str_equal(component, "good") || g_str_equal(component, "bad");
}

/* "garden.service/garden/HANDLE". To throttle CPUs, Garden adds a level "good" or "bad". */
static bool is_garden_handle(const struct walk *walk, const char *component)
{
	const char *directory = is_garden_class(walk->parent) ? walk->grandparent : walk->parent;

	return g_str_equal(walk->unit, "garden.service") && g_str_equal(directory, "garden") &&
	       !is_garden_class(component);
}

/* That of a guest which has no engine's id, or NULL if @component is no such guest. */
static char *guest_name(const struct walk *walk, const char *component)
{
	g_autofree char *machine = before(after(component, "machine-"), ".scope");
	g_autofree char *nspawn = before(after(component, "systemd-nspawn@"), ".service");
	g_autofree char *qemu = before(component, ".libvirt-qemu");
	g_autofree char *lxc = before(component, ".libvirt-lxc");

	if (after(component, "lxc.payload."))
		return g_strdup(after(component, "lxc.payload."));
	/* Before version 4, LXC put its containers in a directory of their own. */
	if (g_str_equal(walk->parent, "lxc") || g_str_equal(walk->parent, "lxc.payload"))
		return g_strdup(component);
	if (machine)
		return unescape(skip_libvirt_prefix(machine, "\\x2d"));
	if (nspawn)
		return unescape(nspawn);
	if (qemu || lxc)
		return g_strdup(skip_libvirt_prefix(qemu ? qemu : lxc, "-"));
	if (is_slurm_job(walk, component) || is_garden_handle(walk, component))
		return g_strdup(component);
	return NULL;
}

/* A UUID, or the bare 32-digit hash of a static pod. */
static bool is_pod_uid(const char *uid)
{
	return uid && (strlen(uid) == 32 || strlen(uid) == 36) &&
	       !uid[strspn(uid, HEX_DIGITS "-_")];
}

static void match_pod(struct walk *walk, const char *component)
{
	g_autofree char *name = g_strndup(component, strcspn(component, ":"));
	g_autofree char *slice = before(name, ".slice");
	const char *uid = slice ? after(strrchr(slice, '-'), "-pod") : after(name, "pod");

	if (!is_pod_uid(uid))
		return;
	g_free(walk->pod_uid);
	walk->pod_uid = g_strdelimit(g_strdup(uid), "_", '-');
}

/* @id may be NULL. */
static void enter_guest(struct walk *walk, const char *id, const char *name)
{
	struct container_path *outer = walk->guest;

	/* Podman repeats the id one level down. */
	if (id && outer && g_strcmp0(id, outer->id) == 0)
		return;
	/* A tenant could nest thousands. The deeper ones count as part of the one around them. */
	if (walk->n_guests++ >= MAX_NESTING)
		return;
	walk->guest = g_new(struct container_path, 1);
	*walk->guest =
		(struct container_path){ CONTAINER_GUEST, g_strdup(id),
					 g_steal_pointer(&walk->pod_uid), g_strdup(name), outer };
}

static void walk_component(struct walk *walk, const char *component)
{
	g_autofree char *id = engine_id(component);
	g_autofree char *name = id ? g_strndup(id, SHORT_ID_LENGTH) : guest_name(walk, component);

	match_pod(walk, component);
	if (name)
		enter_guest(walk, id, name);
	else if (ends_in(component, ".service") || ends_in(component, ".scope"))
		walk->unit = component;
	else if (ends_in(component, ".slice"))
		walk->slice = component;
	walk->grandparent = walk->parent;
	walk->parent = component;
}

void container_path_parse(const char *path, struct container_path *result)
{
	g_auto(GStrv) components = g_strsplit(path, "/", -1);
	struct walk walk = { .unit = "", .slice = "", .parent = "", .grandparent = "" };

	for (char **component = components; *component; component++)
		if (**component)
			walk_component(&walk, *component);
	if (walk.guest) {
		*result = *walk.guest;
		g_free(walk.guest);
		g_free(walk.pod_uid);
		return;
	}
	*result = (struct container_path){ .pod_uid = walk.pod_uid };
	if (*walk.unit || *walk.slice) {
		result->kind = CONTAINER_UNIT;
		result->name = unescape(*walk.unit ? walk.unit : walk.slice);
	} else if (*walk.parent) {
		result->kind = CONTAINER_PLAIN;
		result->name = g_strdup(path);
	} else {
		result->kind = CONTAINER_ROOT;
		result->name = g_strdup("/");
	}
}

void container_path_clear(struct container_path *result)
{
	if (result->outer)
		container_path_clear(result->outer);
	g_clear_pointer(&result->outer, g_free);
	g_clear_pointer(&result->id, g_free);
	g_clear_pointer(&result->pod_uid, g_free);
	g_clear_pointer(&result->name, g_free);
}

const struct container_path *container_path_outermost(const struct container_path *container)
{
	while (container->outer)
		container = container->outer;
	return container;
}
