kmem-snapshot(1)

# NAME

kmem-snapshot - show who holds the kernel's memory now

# SYNOPSIS

*kmem snapshot* [_OPTION_]...++
*kmem snapshot* *-o* _FILE_

# DESCRIPTION

Shows each container's kernel memory by kind, and its slab by cache, however old
it is. It only reads, and attaches no hook.

The totals are those of each cgroup's _memory.stat_. The caches, the dentries,
exited containers and drivers come from a scan of all pages, which takes
CAP_SYS_ADMIN and BTF. Without it kmem gives the rest, and says why.
Ctrl-C ends a long scan in the same way.

The key *kind* is *slab*, *stacks*, *pagetables*, *percpu*, *vmalloc*, *sock* or
*pages*. The metrics are *held_bytes*, *held* and *reclaimable_bytes*. The
container *[uncharged]* is what no cgroup pays for, and *[exited]* is what
removed cgroups left. A *+* marks a cache that the kernel has merged with
others.

# OPTIONS

*-o*, *--output*=_FILE_
	Save a capture in place of the report, for *kmem-report*(1) and
	*kmem-diff*(1). It has the paths of a few directories, and no file's name.
	A file that is there becomes _FILE_.old. It goes with no other option.

*--view*=_VIEW_
	*overview*: the largest holders, in one screen.

	*host*: each page in one line, so that the lines add up to MemTotal.

	*exited*: what removed cgroups hold, how many are dying, and what pins them.

	*dentries*: how many are negative, and in which directories.

	*frag*: the caches with the most unused room, and the free pages by order.

*-s*, *--sort*=_LIST_
	Keys group the rows, and metrics order them. A snapshot has the keys
	*container*, *pod*, *image*, *cgroup*, *cgid*, *kind*, *cache* and *host*.

*-F*, *--fields*=_LIST_, *-l*, *--limit*=_N_, *--flat*, *--depth*=_N_
	As in *kmem-report*(1).

*--filter*=_KEY_=_GLOB_, *--container*=_NAME_, *-G*, *--cgroup*=_CGROUP_
	Only what matches, as in *kmem-report*(1).

*--format*=*table*|*json*|*csv*|*folded*|*pprof*|*html*
	As in *kmem-report*(1).

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

# EXAMPLES

One container's memory, and then each pod's:

```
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

It cannot tell which code allocated: that takes *kmem-record*(1).

The kernel goes on during the scan, so what changes meanwhile may be missed.

On cgroup v1 the kernel gives one sum for each container, without its sockets.
The scan finds the slab and the page tables in it, and the rest has no kind.

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-diff*(1), *kmem-check*(1), *slabtop*(1)
