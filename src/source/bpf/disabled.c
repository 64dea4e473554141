/* SPDX-License-Identifier: MIT */
/* Stands for the BPF programs in a build without them. */
#include "base/error.h"
#include "source/bpf/peek.h"
#include "source/bpf/source.h"

#define NO_BPF "this kmem was built without BPF"

static struct bpf_source *refuse(const struct source_request *request, const Bindings *bindings,
				 GError **error)
{
	fail(error, NO_BPF);
	return NULL;
}

struct kernel_memory *peek_open(struct layout *layout, GError **error)
{
	fail(error, NO_BPF);
	return NULL;
}

const struct bpf_class bpf_events = { .open = refuse };
const struct bpf_class bpf_counters = { .open = refuse };
