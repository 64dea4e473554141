/* SPDX-License-Identifier: MIT */
/* The classes of things. Each claims the objects that one kind of thing is made of. */
#pragma once

#include "source/holders/walk.h"

/* processes.c: walks every process, and all that it keeps alive. */
void processes_hold(struct walk *walk);

/* mappings.c: a struct mm_struct. @payer is charged for its new page tables. */
void mappings_hold(struct walk *walk, uint64_t mm, const struct payer *payer);

/* files.c: a struct files_struct, and its descriptors. */
void files_hold_table(struct walk *walk, uint64_t files);

/*
 * The same for one reference to a @file, with the share of it that @thing has. The class of the
 * file names the thing, unless that has a name already. The caller ends it.
 */
void files_hold(struct thing *thing, uint64_t file);

/* Whether @file is more than a path that was opened, and so has a class of its own. */
bool files_has_class(struct walk *walk, uint64_t file);

/* The @part of an @inode that @thing keeps. */
void files_hold_inode(struct thing *thing, uint64_t inode, double part);

/* contents.c: the same part of what the kernel keeps about the data of a deleted @inode. */
void contents_hold(struct thing *thing, uint64_t inode, double part);

/* A class of files gets the thing, the file, and the file's private_data. */
typedef void file_class(struct thing *thing, uint64_t file, uint64_t object);

/* sockets.c. The first returns the noun for a struct socket. */
const char *sockets_name(const struct walk *walk, uint64_t socket);
file_class sockets_hold;

/* queues.c */
file_class pipes_hold, epoll_hold, notify_hold;

/* rings.c */
file_class io_uring_hold, bpf_map_hold, perf_event_hold;

/* namespaces.c: notes that a task is in those of a struct @nsproxy. Comes first, for all tasks. */
void namespaces_occupy(struct walk *walk, uint64_t nsproxy);
/* Those of them that no earlier holder has. */
void namespaces_hold(struct walk *walk, uint64_t nsproxy);
/* One that only a descriptor keeps. */
file_class namespaces_hold_file;
/* Those that only a bind mount keeps. Comes last. */
void namespaces_hold_bound(struct walk *walk);

/* ipc.c: what is in a struct ipc_namespace. */
void ipc_hold(struct walk *walk, uint64_t namespace);
