/* SPDX-License-Identifier: MIT */
/*
 * Marks a plugin as built with kmem, and so as one whose work the BPF programs may do in its place.
 * Your own copy of a decoder lacks this mark, and always runs. It is no part of the plugin API.
 */
extern __attribute__((visibility("default"))) const char kmem_shipped;
const char kmem_shipped = 1;
