/* SPDX-License-Identifier: MIT */
/*
 * The directories that the container engines were told to use in place of their usual ones. Each
 * function reads the files under @root, and returns a path for the caller to free, or NULL.
 */
#pragma once

/* @home is ignored by those that are about the system's engine. */
char *engine_docker_root(const char *root, const char *home);
char *engine_docker_root_by_flag(const char *root, const char *home);
char *engine_rootless_docker_root(const char *root, const char *home);
char *engine_containerd_state(const char *root, const char *home);
char *engine_storage_root(const char *root, const char *home);
