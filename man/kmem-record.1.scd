kmem-record(1)

# NAME

kmem-record - record the kernel's allocations to a file

# SYNOPSIS

*kmem record* [_OPTION_]... [*--* _COMMAND_...]

# DESCRIPTION

Records the whole host until _COMMAND_ exits, *-d* or *--max-size* is reached,
or a signal arrives. _COMMAND_ only ends the recording, and selects nothing.

It begins and ends with a snapshot, as *kmem-snapshot*(1) takes, and keeps each
OOM kill. A second signal ends the last snapshot's scan.

The capture holds its own symbols and names, and what reached the disk still
reads after a crash. It has mode 0600, and belongs to the user who ran sudo. An
existing file becomes _FILE_.old once recording has begun. Lost events are
counted, stored and reported.

If the recording ends first, _COMMAND_ gets SIGTERM, and a warning names it if it
still runs 2 seconds later. If the output has stalled for 20 seconds by the time
that kmem should end, it exits with 1. kmem raises its own soft limit on
descriptors, and not that of _COMMAND_.

# OPTIONS

*-o*, *--output*=_FILE_
	The capture to write, by default _kmem.data_. With *-*, the output of
	_COMMAND_ goes to standard error.

*-d*, *--duration*=_SECONDS_
	End after this long.

*--max-size*=_SIZE_
	End once the capture is this large.

*-g*, *--stacks*
	Record each allocation's kernel stack.

*--sample*
	Record a weighted sample of the slab, the kernel's pages and percpu memory,
	with stacks. A call site that allocates a few times a second in a cgroup is
	recorded whole, and a busier one is thinned. Reports give *live_bytes_error*,
	and no *peak_bytes* or *pinned_bytes*. It needs BPF, and takes no other
	decoders.

*-G*, *--cgroup*=_CGROUP_
	Only allocations in this cgroup and its descendants, given as a path or as
	the name of a container, a pod or a service. It must exist at the start, and is followed
	across restarts. May be repeated. Frees still come from everywhere.

*--filter*=_KEY_=_GLOB_
	Only allocations that match, as in *kmem-report*(1). Reports say that the
	capture is a selection. May be repeated. One on *stack* or *syscall*
	implies *-g*.

	For the slab, the kernel itself applies filters on *cache*, *size*,
	*function* and *callsite*, so that following one cache with *-g* is cheap.
	Those must match something when kmem starts, and what a module brings later
	is not recorded. Past 32 caches or functions, with *!=*, and for other keys,
	all is stored, and the filter applies when the capture is read. To select a
	container cheaply, use *-G*.

*-C*, *--cpu*=_CPUS_
	Only allocations on these CPUs, such as *0-3,8*.

*-e*, *--event*=_DECODER_|_SYS_:_EVENT_
	Add a decoder from *kmem list decoders*, or count a tracepoint's hits. May
	be repeated.

*--plugin*=_FILE_
	Add this plugin's decoder. May be repeated.

*--no-slab*
	Leave out the slab decoder.

*--no-snapshot*
	Take no snapshots. The overview then has only what was traced.

*--source*=*auto*|*bpf*|*perf*
	How to trace. *auto* takes BPF, which costs less and needs Linux 6.1, or
	else perf, and then says why.

*-m*, *--ring-size*=_SIZE_
	The ring of each CPU, up to 1G. As in perf, a bare number below the page
	size counts pages. Raise it if events are lost. By default the rings fit
	into an eighth of kmem's memory limit.

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

*--page*
	As in perf: *-e page*.

perf's *-a*, *--all-cgroups*, *--namespaces* and *--slab* are accepted, and
change nothing.

# EXAMPLES

```
sudo kmem record -g -d 30
sudo kmem record --sample -d 8h
sudo kmem record -g --filter cache=dentry -d 60
sudo kmem record -G web -e page -- ./load-test
ssh root@node7 kmem record -d 10 -o - | kmem report -i -
```

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-check*(1)
