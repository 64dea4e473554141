/* SPDX-License-Identifier: MIT */
/* Stands for the BPF programs in a build without them. */
#include "base/error.h"
#include "source/bpf/source.h"

static struct bpf_source *refuse(const struct source_request *request, const Bindings *bindings,
				 GError **error)
{
	fail(error, "this kmem was built without BPF");
	return NULL;
}

const struct bpf_class bpf_events = { .open = refuse };
const struct bpf_class bpf_counters = { .open = refuse };
