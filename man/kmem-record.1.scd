kmem-record(1)

# NAME

kmem-record - record the kernel's allocations to a file

# SYNOPSIS

*kmem record* [_OPTION_]... [*--* _COMMAND_...]

# DESCRIPTION

Records the whole host until _COMMAND_ exits, *-d* or *--max-size* is reached,
or a signal arrives. _COMMAND_ only ends the recording, and selects nothing.

It begins and ends with a snapshot, as *kmem-snapshot*(1) takes, and keeps each
OOM kill. If the last snapshot takes too long, a second signal cuts it short.

The capture holds its own symbols and names, and what reached the disk can still
be read after a crash. It has mode 0600, and belongs to the user who ran sudo. An
existing file becomes _FILE_.old once recording has begun. Lost events are
counted, stored and reported.

If the recording ends first, _COMMAND_ gets SIGTERM, and a warning names it if it
still runs 2 seconds later. If kmem should end but cannot write its output for 20
seconds, it exits with 1. kmem raises its own soft limit on descriptors, but not
that of _COMMAND_.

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

*--user-stacks*
	Also record the application's frames, above the kernel's. This implies *-g*,
	and gives reports the key *user_function*. It works for Go, C, C++ and Rust,
	with or without frame pointers, and for runtimes that write a perf map. It
	needs BPF and CAP_SYS_PTRACE.

*--details*
	In the snapshots, also save the names of files and the addresses of sockets.

*--sample*
	Record only a sample of the slab, the kernel's pages and percpu memory, with
	stacks. A call site that allocates a few times a second in a cgroup is
	recorded whole. The figures of a busier one are estimates. Reports give *live_bytes_error*,
	and no *peak_bytes* or *pinned_bytes*. It needs BPF, and takes no other
	decoders.

*-G*, *--cgroup*=_CGROUP_
	Only allocations in this cgroup and its descendants, given as a path or as
	the name of a container, a pod or a service. It must exist at the start.
	kmem follows it across restarts, and sees the frees of its objects wherever
	they happen. May be repeated.

*--filter*=_KEY_=_GLOB_
	Only allocations that match, as in *kmem-report*(1). Reports say that the
	capture is a selection. May be repeated. A filter on *stack* or *syscall*
	implies *-g*.

	For the slab, the kernel itself applies filters on *cache*, *size*,
	*function* and *callsite*, so that following one cache with *-g* is cheap.
	Those must match something when kmem starts, and what a module brings later
	is not recorded. With more than 32 caches or functions, with *!=*, or with other keys,
	kmem stores every allocation, and applies the filter when the capture is read. To select a
	container cheaply, use *-G*.

*-C*, *--cpu*=_CPUS_
	Only allocations on these CPUs, such as *0-3,8*.

*-e*, *--event*=_DECODER_|_SYS_:_EVENT_
	Add a decoder from *kmem list decoders*, or count a tracepoint's hits. May
	be repeated.

*--plugin*=_FILE_
	Add this plugin's decoder. May be repeated.

*--no-slab*
	Do not record slab allocations.

*--no-snapshot*
	Take no snapshots. The overview then has only what was traced.

*--source*=*auto*|*bpf*|*perf*
	How to trace. BPF costs less, and needs Linux 6.1. If it cannot be used,
	*auto* falls back to perf, and says why.

*-m*, *--ring-size*=_SIZE_
	The size of each CPU's buffer for events, up to 1G. As in perf, a bare number below the page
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
sudo kmem record --user-stacks -d 30
sudo kmem record --sample -d 8h
sudo kmem record -g --filter cache=dentry -d 60
sudo kmem record -G web -e page -- ./load-test
ssh root@node7 kmem record -d 10 -o - | kmem report -i -
```

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-check*(1)
