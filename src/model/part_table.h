/* SPDX-License-Identifier: MIT */
/*
 * The parts of a snapshot. Whoever includes this defines PART() and COLLECTOR() first.
 *
 * An entry gives the note in which a part is stored, and what each field of that note is in a row.
 * The first field of every such note is the snapshot's number, and is not listed. The numbers and
 * the order of the fields are part of the capture format, so add fields at the end only.
 *
 * The notes of a COLLECTOR(ID, name) are made by collector_name, in source/collectors/name.c.
 */

PART(HEADER, NOTE_SNAPSHOT, .fields = { UNUSED, UNUSED, BYTES("reclaimable_bytes") })

PART(WARNINGS, NOTE_SNAPSHOT_WARNING, .fields = { PRIVATE_TEXT("text") })

/* These two are of the whole host. */
PART(USES, NOTE_HOST_USE, .fields = { BYTES("bytes"), ID("is_kernel"), TEXT("use") })

PART(DETAILS, NOTE_HOST_DETAIL,
     .fields = { ID("sort"), BYTES("bytes"), COUNT("count"), PRIVATE_TEXT("name") })

PART(HOLDINGS, NOTE_HOLDING, .extent = OF_OBJECTS,
     .fields = { PAYER, ROLE(HELD_BYTES), ROLE(HELD), ROLE(RECLAIMABLE), ROLE(KNOWN), ROLE(KIND),
		 ROLE(CACHE) })

/* The figures of a limit are with all cgroups below it. Those of a usage are without. */
PART(LIMITS, NOTE_LIMIT, .extent = OF_CGROUPS,
     .fields = { PAYER, BYTES("limit"), BYTES("in_use"), BYTES("used"), BYTES("kernel"),
		 BYTES("anon"), BYTES("shmem") })

PART(USAGE, NOTE_USAGE, .extent = OF_CGROUPS,
     .fields = { PAYER, BYTES("used"), BYTES("anon"), BYTES("cache"), BYTES("shmem") })

PART(DYING, NOTE_DYING, .extent = OF_CGROUPS, .fields = { PAYER, COUNT("dying") })

/* A directory of "" stands for all the others. */
COLLECTOR(DENTRIES, dentries, 26, .extent = OF_OBJECTS, .kind = "slab", .cache = CACHE_DENTRY,
	  .fields = { PAYER, BYTES("bytes"), COUNT("dentries"), COUNT("negative"),
		      TEXT("filesystem"), PRIVATE_TEXT("directory") })

COLLECTOR(PINS, pins, 28, .extent = OF_CGROUPS,
	  .fields = { PAYER, BYTES("bytes"), COUNT("cgroups"), TEXT("filesystem") })

/* A pid of 0, and a text of "", is none. */
COLLECTOR(HOLDERS, holders, NOTE_HOLDER, .extent = OF_OBJECTS,
	  .fields = { PAYER, ROLE(HELD_BYTES), ROLE(HELD), ROLE(KNOWN), ROLE(HOLDER_CGROUP),
		      ID("pid"), ID("inner_pid"), PRIVATE_TEXT("holder"), TEXT("object"),
		      PRIVATE_TEXT("example") })

/* Each is a cluster of like objects in a sample. Its bytes are an estimate, and a text of "" is
 * none. */
COLLECTOR(OBJECTS, objects, 34, .extent = OF_OBJECTS, .kind = "slab",
	  .fields = { PAYER, ROLE(HELD_BYTES), COUNT("sampled"), ROLE(CACHE), TEXT("evidence"),
		      TEXT("symbol"), TEXT("module") })

/* The slabs that are mostly empty, shared among the objects that keep them. */
COLLECTOR(SPARSE, sparse, 35, .extent = OF_OBJECTS, .kind = "slab",
	  .fields = { PAYER, ROLE(HELD_BYTES), BYTES("slab_bytes"), COUNT("objects"), ROLE(CACHE) })

/* Whose unmovable pages lie in huge blocks. A mark stands for the container in the map, or is 0. */
COLLECTOR(BLOCKERS, blockers, 36, .extent = OF_CGROUPS,
	  .fields = { PAYER, COUNT("gain_high"), COUNT("gain_low"), COUNT("blocks"), ID("mark") })

/* All of the host's huge blocks. The map has a character of enum block_mark for each stretch. */
PART(BLOCKS, 37,
     .fields = { ID("block_bytes"), BYTES("free_bytes"), COUNT("free"), COUNT("compactable"),
		 COUNT("blocked"), COUNT("all"), TEXT("map") })

/* The rest have no note of their own. ledger/snapshot_rows.c makes their rows. */
PART(CACHES, 0, .extent = OF_CACHES, .fields = { BYTES("bytes"), COUNT("objects") })

PART(KILLS, 0, .extent = OF_CGROUPS, .fields = { COUNT("kills") })

/* Its series is of held bytes. The rest is about its largest holder, when it held the most. */
PART(HISTORY, 0, .extent = OF_CGROUPS,
     .fields = { BYTES("bytes"), COUNT("count"), ID("pid"), ID("inner_pid"), PRIVATE_TEXT("holder"),
		 TEXT("object"), PRIVATE_TEXT("example") })

/* The held_change of each cgroup's slab, in a capture that has that and no snapshots. */
PART(SLAB_CHANGES, 0, .extent = OF_CGROUPS)
