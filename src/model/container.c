/* SPDX-License-Identifier: MIT */
#include "model/container.h"

#include <stdbool.h>
#include <string.h>

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define MAX_NESTING 4

/* A piece of the path. Nothing is copied until the walk has settled on a name. */
struct span {
	const char *start;
	size_t length;
};

enum spelling {
	SPELLING_ID,
	SPELLING_LITERAL,
	SPELLING_ESCAPED, /* by systemd */
};

struct guest {
	struct span name;
	enum spelling spelling;
};

/* The innermost component of each sort so far. */
struct walk {
	struct container_path *guest;
	struct span pod; /* since the last guest */
	struct span unit;
	struct span slice;
	struct span parent;
	struct span grandparent;
	unsigned int n_guests;
};

static bool span_equals(struct span span, const char *text)
{
	return span.length == strlen(text) && !memcmp(span.start, text, span.length);
}

static void span_skip(struct span *span, size_t count)
{
	span->start += count;
	span->length -= count;
}

/* The strip functions never leave an empty span. */
static bool strip_prefix(struct span *span, const char *prefix)
{
	size_t length = strlen(prefix);

	if (span->length <= length || memcmp(span->start, prefix, length) != 0)
		return false;
	span_skip(span, length);
	return true;
}

static bool strip_suffix(struct span *span, const char *suffix)
{
	size_t length = strlen(suffix);

	if (span->length <= length ||
	    memcmp(span->start + span->length - length, suffix, length) != 0)
		return false;
	span->length -= length;
	return true;
}

static bool has_suffix(struct span span, const char *suffix)
{
	return strip_suffix(&span, suffix);
}

static bool is_hex(char c)
{
	return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

/* conmon's cgroup carries the container's id too, under a prefix that is not listed here. */
static bool match_engine(struct span component, struct guest *guest)
{
	static const char *const prefixes[] = {
		"",	   "docker-",	      "cri-containerd-", "crio-",
		"libpod-", "libpod-payload-", "nerdctl-",	 "kata_",
	};
	struct span prefix, id;
	bool known;

	strip_suffix(&component, ".scope");
	if (component.length < ID_LENGTH)
		return false;
	prefix = (struct span){ component.start, component.length - ID_LENGTH };
	id = (struct span){ component.start + prefix.length, ID_LENGTH };

	/* A runtime on the cgroupfs driver takes systemd's "SLICE:ENGINE:ID" as one name. */
	known = has_suffix(prefix, ":") && !has_suffix(prefix, "conmon:");
	for (size_t i = 0; !known && i < G_N_ELEMENTS(prefixes); i++)
		known = span_equals(prefix, prefixes[i]);
	for (size_t i = 0; known && i < ID_LENGTH; i++)
		known = is_hex(id.start[i]);
	if (known)
		*guest = (struct guest){ id, SPELLING_ID };
	return known;
}

/* libvirt says "DRIVER-NUMBER-NAME", and the number changes with every start. */
static struct span strip_libvirt_prefix(struct span machine, const char *dash)
{
	struct span name = machine;

	if (!(strip_prefix(&name, "qemu") || strip_prefix(&name, "lxc")) ||
	    !strip_prefix(&name, dash))
		return machine;
	while (name.length && g_ascii_isdigit(*name.start))
		span_skip(&name, 1);
	return strip_prefix(&name, dash) ? name : machine;
}

static bool match_machine(struct span component, struct guest *guest)
{
	struct span scope = component, service = component, directory = component;

	if (strip_prefix(&scope, "machine-") && strip_suffix(&scope, ".scope"))
		*guest = (struct guest){ strip_libvirt_prefix(scope, "\\x2d"), SPELLING_ESCAPED };
	else if (strip_prefix(&service, "systemd-nspawn@") && strip_suffix(&service, ".service"))
		*guest = (struct guest){ service, SPELLING_ESCAPED };
	else if (strip_suffix(&directory, ".libvirt-qemu") ||
		 strip_suffix(&directory, ".libvirt-lxc"))
		*guest = (struct guest){ strip_libvirt_prefix(directory, "-"), SPELLING_LITERAL };
	else
		return false;
	return true;
}

/* Before version 4, LXC put its containers in a directory of their own. */
static bool match_lxc(struct span parent, struct span component, struct guest *guest)
{
	if (!strip_prefix(&component, "lxc.payload.") && !span_equals(parent, "lxc") &&
	    !span_equals(parent, "lxc.payload"))
		return false;
	*guest = (struct guest){ component, SPELLING_LITERAL };
	return true;
}

/* "slurmstepd.scope/job_N" under cgroup v2, and "slurm/uid_N/job_N" under v1. */
static bool match_slurm(const struct walk *walk, struct span component, struct guest *guest)
{
	struct span parent = walk->parent, grandparent = walk->grandparent, number = component;
	bool v2 =
		span_equals(parent, "slurmstepd.scope") || has_suffix(parent, "_slurmstepd.scope");
	bool v1 = strip_prefix(&parent, "uid_") &&
		  (span_equals(grandparent, "slurm") || strip_prefix(&grandparent, "slurm_"));

	if (!(v1 || v2) || !strip_prefix(&number, "job_"))
		return false;
	*guest = (struct guest){ component, SPELLING_LITERAL };
	return true;
}

static bool is_garden_class(struct span component)
{
	return span_equals(component, "good") || span_equals(component, "bad");
}

/* "garden.service/garden/HANDLE". To throttle CPUs, Garden adds a level "good" or "bad". */
static bool match_garden(const struct walk *walk, struct span component, struct guest *guest)
{
	struct span directory = is_garden_class(walk->parent) ? walk->grandparent : walk->parent;

	if (!span_equals(walk->unit, "garden.service") || !span_equals(directory, "garden") ||
	    is_garden_class(component))
		return false;
	*guest = (struct guest){ component, SPELLING_LITERAL };
	return true;
}

/* A UUID, or the bare 32-digit hash of a static pod. */
static bool is_pod_uid(struct span uid)
{
	if (uid.length != 32 && uid.length != 36)
		return false;
	for (size_t i = 0; i < uid.length; i++)
		if (!is_hex(uid.start[i]) && uid.start[i] != '-' && uid.start[i] != '_')
			return false;
	return true;
}

static void match_pod(struct span component, struct span *pod)
{
	const char *colon = memchr(component.start, ':', component.length);
	const char *dash;

	if (colon)
		component.length = colon - component.start;
	if (strip_suffix(&component, ".slice")) {
		dash = memrchr(component.start, '-', component.length);
		if (!dash)
			return;
		span_skip(&component, dash + 1 - component.start);
	}
	if (strip_prefix(&component, "pod") && is_pod_uid(component))
		*pod = component;
}

/* The byte that a leading "\xNN" stands for. 0 if there is none, so "\x00" stays as it is. */
static int escaped_byte(struct span span)
{
	if (!strip_prefix(&span, "\\x") || span.length < 2 || !g_ascii_isxdigit(span.start[0]) ||
	    !g_ascii_isxdigit(span.start[1]))
		return 0;
	return g_ascii_xdigit_value(span.start[0]) * 16 + g_ascii_xdigit_value(span.start[1]);
}

static char *unescape(struct span span)
{
	char *name = g_malloc(span.length + 1);
	char *end = name;

	while (span.length) {
		int byte = escaped_byte(span);

		*end++ = byte ? (char)byte : *span.start;
		span_skip(&span, byte ? strlen("\\xNN") : 1);
	}
	*end = '\0';
	return name;
}

static void name_guest(const struct guest *guest, struct container_path *result)
{
	switch (guest->spelling) {
	case SPELLING_ID:
		result->id = g_strndup(guest->name.start, ID_LENGTH);
		result->name = g_strndup(guest->name.start, SHORT_ID_LENGTH);
		break;
	case SPELLING_LITERAL:
		result->name = g_strndup(guest->name.start, guest->name.length);
		break;
	case SPELLING_ESCAPED:
		result->name = unescape(guest->name);
		break;
	}
}

static char *pod_uid_of(struct span pod)
{
	return pod.length ? g_strdelimit(g_strndup(pod.start, pod.length), "_", '-') : NULL;
}

static void enter_guest(struct walk *walk, const struct guest *guest)
{
	struct container_path *outer = walk->guest;

	/* Podman repeats the id one level down. */
	if (guest->spelling == SPELLING_ID && outer && outer->id &&
	    span_equals(guest->name, outer->id))
		return;
	/* A tenant could nest thousands. The deeper ones count as part of the one around them. */
	if (walk->n_guests++ >= MAX_NESTING)
		return;
	walk->guest = g_new(struct container_path, 1);
	*walk->guest = (struct container_path){ CONTAINER_GUEST, .pod_uid = pod_uid_of(walk->pod),
						.outer = outer };
	name_guest(guest, walk->guest);
	walk->pod = (struct span){ "", 0 };
}

static void walk_component(struct walk *walk, struct span component)
{
	struct guest guest;

	match_pod(component, &walk->pod);
	if (match_engine(component, &guest) || match_lxc(walk->parent, component, &guest) ||
	    match_machine(component, &guest) || match_slurm(walk, component, &guest) ||
	    match_garden(walk, component, &guest))
		enter_guest(walk, &guest);
	else if (has_suffix(component, ".service") || has_suffix(component, ".scope"))
		walk->unit = component;
	else if (has_suffix(component, ".slice"))
		walk->slice = component;
	walk->grandparent = walk->parent;
	walk->parent = component;
}

void container_path_parse(const char *path, struct container_path *result)
{
	const struct span none = { "", 0 };
	struct walk walk = { NULL, none, none, none, none, none };

	for (const char *next = path + strspn(path, "/"); *next; next += strspn(next, "/")) {
		struct span component = { next, strcspn(next, "/") };

		walk_component(&walk, component);
		next += component.length;
	}
	if (walk.guest) {
		*result = *walk.guest;
		g_free(walk.guest);
		return;
	}
	*result = (struct container_path){ .pod_uid = pod_uid_of(walk.pod) };
	if (walk.unit.length || walk.slice.length) {
		result->kind = CONTAINER_UNIT;
		result->name = unescape(walk.unit.length ? walk.unit : walk.slice);
	} else if (walk.parent.length) {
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
