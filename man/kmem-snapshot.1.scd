kmem-snapshot(1)

# NAME

kmem-snapshot - show who holds the kernel's memory now

# SYNOPSIS

*kmem snapshot* [_OPTION_]...++
*kmem snapshot* [*--details*] *-o* _FILE_

# DESCRIPTION

Shows how much kernel memory each container pays for, and which process or mount
holds it, however old it is. It only reads: it attaches no hook and takes no
lock.

The first sentence says which container is in trouble, and whether kernel memory
is the cause. The last line gives the next command, if there is more to learn.

The totals come from each cgroup's _memory.stat_. The rest comes from a scan of
the kernel's memory, which needs CAP_SYS_ADMIN and BTF. If kmem cannot scan, it
gives what the cgroups' files and _/proc_ have, and says why. It does the same
if you end a long scan with Ctrl-C.

The key *kind* is *slab*, *stacks*, *pagetables*, *percpu*, *vmalloc*, *sock* or
*pages*. The metrics are *held_bytes*, *held* and *reclaimable_bytes*. The
container *[uncharged]* is what no cgroup pays for, and *[exited]* is what
removed cgroups left. A *+* marks a cache that the kernel has merged with
others.

# OPTIONS

*-o*, *--output*=_FILE_
	Save a capture instead of printing a report. *kmem-report*(1) and
	*kmem-diff*(1) read it. It has the names of processes, mount points and a few
	directories. An existing file becomes _FILE_.old. The options that shape a
	report do not go with this one.

*--details*
	With *-o*, also save the names of files and the addresses of sockets. A
	printed report always has them.

*--view*=_VIEW_
	*overview*: the verdict and the largest containers, in one screen.

	*holders*: the processes and mounts that keep each container's memory alive,
	with an example for each. What kmem cannot tie to a holder is
	*[unexplained]*.

	*objects*: the kernel symbols and modules that objects with no holder point
	at. The figures are estimates from a sample.

	*frag*: who keeps huge pages from being made, and which slabs are mostly
	empty.

	*host*: all of the host's memory, in lines that add up to MemTotal.

	*exited*: what removed cgroups still hold, and what pins them.

	*dentries*: each container's cached names, and their directories.

*-s*, *--sort*=_LIST_
	Keys group the rows, and metrics order them. A snapshot has the keys
	*container*, *pod*, *image*, *cgroup*, *cgid*, *kind*, *cache* and *host*. The
	keys *holder*, *holder_pid*, *holder_container* and *object* divide it by
	holder instead of by kind and cache.

*-F*, *--fields*=_LIST_, *-l*, *--limit*=_N_, *--flat*, *--depth*=_N_
	As in *kmem-report*(1).

*--filter*=_KEY_=_GLOB_, *--container*=_NAME_, *-G*, *--cgroup*=_CGROUP_
	Show only what matches, as in *kmem-report*(1). Among holders, *-G* selects
	what a container pays for and also what it holds.

*--format*=*table*|*json*|*csv*|*folded*|*pprof*|*html*
	As in *kmem-report*(1).

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

# EXAMPLES

Who holds one container's memory, which caches it is in, and each pod's total:

```
sudo kmem snapshot --view=holders -G web
sudo kmem snapshot --filter container=web --sort=kind,cache
sudo kmem snapshot --sort=pod
```

Who grows in an hour:

```
sudo kmem snapshot -o before.kmem
sleep 1h
sudo kmem snapshot -o after.kmem
kmem diff before.kmem after.kmem
```

# LIMITS

A snapshot cannot tell which code allocated the memory. Use *kmem-record*(1) for
that.

The kernel keeps running during the scan, so kmem may miss what changes
meanwhile.

On cgroup v1 the kernel gives one sum for each container, without its sockets.
The scan finds the slab and the page tables in it, and the rest has no kind.

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-diff*(1), *kmem-check*(1), *slabtop*(1),
*lsfd*(1)
