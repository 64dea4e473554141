kmem-report(1)

# NAME

kmem-report - show who allocated, wasted and still holds kernel memory

# SYNOPSIS

*kmem report* [_OPTION_]... [_FILE_|_DIR_]...

# DESCRIPTION

Pairs a capture's allocations with their frees, and adds them up in rows. A free
is credited to the row of its allocation, whoever frees. *kmem list* has the
keys and the metrics.

Without *--sort*, *--fields* or *--view*, it prints an overview that fits one
screen. It opens with a verdict, and shows any OOM kill, who has grown, and how
much of that growth the trace explains. It also reads what *kmem-snapshot*(1) has saved.

Each _FILE_ is an input, as with *-i*, and a directory stands for its captures.
Snapshots and captures of *kmem-watch*(1) that follow each other in one boot of a
host are read as one history, and the overview then says what grew and when. Any
other capture stands on its own. What a host holds comes from its last snapshot.

The sums of a sampled capture are estimates, and *live_bytes_error* is half of
the 95% interval about *live_bytes*. Its default domain is *all*, and it has no
peak.

# OPTIONS

## Input

*-i*, *--input*=_FILE_
	A capture or a perf.data, by default _kmem.data_. If repeated, rows add up
	by name, and the key *host* tells the machines apart.

*--kallsyms*=_FILE_, *-e*, *--event*=_DECODER_, *--plugin*=_FILE_
	For a perf.data, as in *kmem-import*(1).

*--strict*
	Exit with 3 if the data is incomplete. The report still prints.

## Selection

*--domain*=_NAME_
	The allocator to report on: *slab*, *page*, or another decoder's. They
	overlap, because the slab is made of pages. *all* adds up the slab, the
	kernel's other pages and percpu memory, and counts each byte once.

*--filter*=_KEY_=_GLOB_
	Only allocations that match, or with *!=* those that do not. May be
	repeated. See *FILTERS*.

*--container*=_NAME_
	The same as *--filter container=*_NAME_.

*-G*, *--cgroup*=_CGROUP_
	Only this container or pod, or this cgroup and all below it.

*--time*=_START_,_STOP_
	Only this span. Each end is in seconds from the start, or a time of day as
	a log gives it, such as *14:03:22*, *Dec 29 14:03:22*,
	*2026-12-29T13:03:22Z* or dmesg's *[221.408297]*. Either end may be left out.
	A single time of day is _STOP_. A time that fits several moments is refused.

*--at*=*oom*|*peak*
	End at the first OOM kill among the selected rows, or where their live
	bytes were highest. The report shows what was live at that moment.

## Rows

*-s*, *--sort*=_LIST_
	Keys group the rows, and metrics order them, largest first. The default
	metric is *bytes_alloc*, and for a snapshot *held_bytes*.

*-F*, *--fields*=_LIST_
	The metrics to show.

*-l*, *--limit*=_N_
	Show _N_ rows at each level, or all with 0.

*--flat*
	Do not nest the table under its first key. Do not join leaks by system call,
	or holders by name.

*--depth*=_N_
	Add up cgroups into their ancestors at this depth.

*--irq*=*separate*|*task*
	Give an interrupt's allocations to the row *[interrupt]*, which is the
	default, or to the task that it interrupted.

*--raw-ip*
	Show call sites as addresses.

*--offsets*
	Show call sites and frames as _function_+0x_offset_/0x_size_, which the
	kernel's faddr2line takes. Older captures store no sizes.

*--vmlinux*=_FILE_
	Debug information: a vmlinux, a module, or a directory into which a debug
	package was unpacked. May be repeated. With *none*, kmem looks for none. See
	*SOURCE LINES*.

*--caller*, *--alloc*, *--page*
	As in perf: *-s callsite*, *-s ptr* and *--domain page*.

## Output

*--view*=_VIEW_
	*overview*: the containers that pay, by growth, and the leading call sites.

	*leaks*: what is old and still allocated, with steady growth first. With
	stacks, the rows that grow together under one system call are joined.

	*frag*: memory that is wasted by rounding and in half-empty slabs, and who
	blocks huge pages.

	*timeline*: live bytes over time, and the OOM kills.

	*holders*, *objects*, *host*, *exited* and *dentries* show the capture's last
	snapshot. See *kmem-snapshot*(1).

*--min-age*=_SECONDS_
	For *leaks*: how old an object must be. The default is a tenth of the
	recording, and at most 5.

*--format*=_FORMAT_
	*table*, the default, is for people.

	*json* has every row and every metric. What the capture cannot tell is
	null.

	*csv* has the rows alone.

	*folded* is for flame graphs. The keys are the root frames, and the
	ordering metric is the weight.

	*pprof* is a profile of allocated and in-use objects and bytes.

	*html* is one page that fetches nothing.

	The last three cannot be used with *--view*.

*-o*, *--output*=_FILE_
	Write to _FILE_ instead of standard output.

# FILTERS

A row must match one of the filters on each key. A value that is exactly the name
of something selects only that. Any other value may be a glob or a list with
commas, in upper or lower case. You can also write it as other tools print it:

*container*, *owner*
	An id of 12 digits or more, a pod, or the end of a name: *api* for
	*shop/cart-0/api*.

*pod*, *image*, *workload*
	Without the namespace, the registry or the tag.

*cache*
	As in slabtop, such as *kmalloc-cg-512* or *msg_msg-512*. A merged cache
	answers to each of its names, but a glob matches only the name that kmem shows.

*function*, *callsite*, *stack*
	With or without an offset, and without *.isra.0* or *\_noprof*. For *stack*,
	a plain name matches any of its functions, and a glob must match the whole stack. What kvmalloc
	allocates answers to that name and to its caller's.

*srcline*
	A file, with or without its directory and its line.

If a value matches nothing, a warning says which, and gives the nearest.

# SOURCE LINES

With debug information, the key *srcline* is the _file_:_line_ that called the
allocator, stacks gain their inlined frames, and pprof gets files and lines.

kmem takes a file only if it has the build id that the capture stores, which
*kmem-info*(1) shows. It looks beside *--vmlinux*, in _/usr/lib/debug_, _/boot_,
_/lib/modules/RELEASE/build_ and debuginfod's cache, and fetches nothing. A
capture may be too old to have build ids. Then *--vmlinux* must have the
capture's functions at the same distances, and modules get no lines.

# A DIAGNOSIS

A host's kernel memory keeps growing. Record with stacks while it does, and ask
who has grown. These tables lack some columns and rows.

```
$ sudo kmem record -g -d 20
$ kmem report
timers grows steadily, by 2.1 KiB/s, in __do_sys_timerfd_create.
CONTAINER      GROWTH  EXPLAINED     KERNEL  MOST OF IT
proxy       +26.0 MiB       2.7%   26.0 MiB  socket buffers
timers     +144.7 KiB      48.1%  124.0 KiB  kmalloc-256 x60 ...
Of proxy, 25.3 MiB of sock is unexplained: kmem record -e page
```

Read the report's first line before its numbers: it should say *0 lost* and
*all frees seen*. GROWTH is the change in the kernel's own figure, and what the
container allocated that nobody pays for. EXPLAINED is the part whose code is
known. Here the buffers of *proxy* need the page decoder, and *timers* leaks:

```
$ kmem report --filter container=timers --view=leaks
CONTAINER  CALLSITE              AGED  TREND         RATE  SURVIVED
timers     timerfd_create()  36.0 KiB  growing  2.1 KiB/s    100.0%
```

Something opens timerfds, and closes none. A cache that filled once and stopped
would rank below this row. Find the process that holds them, and then record
again to find the function that opens them:

```
$ sudo kmem snapshot --view=holders -G timers
$ sudo kmem record --user-stacks -G timers -d 20
$ kmem report --view=leaks
```

After the fix, record again and compare:

```
$ sudo kmem record -g -d 20
$ kmem diff kmem.data.old kmem.data
```

# LIMITS

Only the snapshots know of memory that was allocated before the recording. They
give its container, its cache and its holder, but not its code.

Bulk frees and *kfree_rcu* fire no tracepoint. kmem sees them only with BPF, on
a kernel that allows fentry. Elsewhere *live* is an upper bound, and the report
says so.

*container* is that of the running task, except in the overview. The kernel charges
a few objects to another: inotify events, buffer heads, BPF maps' entries and
accepted sockets. The key *owner* names that one, which only BPF can see.

A capture has kernel addresses, which give away the kernel's random offset, and
the names of tenants' processes. An HTML
page has no kernel address, unless *--raw-ip* or the key *ptr* asks for them.

# SEE ALSO

*kmem*(1), *kmem-snapshot*(1), *kmem-record*(1), *kmem-list*(1), *kmem-diff*(1)
