kmem-report(1)

# NAME

kmem-report - show who allocated, wasted and still holds kernel memory

# SYNOPSIS

*kmem report* [_OPTION_]...

# DESCRIPTION

Pairs a capture's allocations with their frees, and adds them up in rows. A free
is credited to the row of its allocation, whoever frees. *kmem list* has the
keys and the metrics.

Without *--sort*, *--fields* or *--view*, it prints an overview that fits one
screen. It also reads what *kmem-snapshot*(1) has saved.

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
	The allocator to report on: *slab*, *page*, or another decoder's. Domains
	overlap, and are never added together.

*--filter*=_KEY_=_GLOB_
	Only allocations that match, or with *!=* those that do not. May be
	repeated.

*--time*=_START_,_STOP_
	Only this span, in seconds from the start. Either end may be left out.

## Rows

*-s*, *--sort*=_LIST_
	Keys group the rows, and metrics order them, largest first. The default
	metric is *bytes_alloc*, and for a snapshot *held_bytes*.

*-F*, *--fields*=_LIST_
	The metrics to show.

*-l*, *--limit*=_N_
	Show _N_ rows at each level, or all with 0.

*--flat*
	Do not nest the table under its first key.

*--depth*=_N_
	Roll cgroups up to their ancestors at this depth.

*--irq*=*separate*|*task*
	Give an interrupt's allocations to the row *[interrupt]*, which is the
	default, or to the task that it interrupted.

*--raw-ip*
	Show call sites as addresses.

*--caller*, *--alloc*, *--page*
	As in perf: *-s callsite*, *-s ptr* and *--domain page*.

## Output

*--view*=_VIEW_
	*overview*: containers, and the leading call sites.

	*leaks*: what is old and still held, with steady growth first.

	*frag*: waste by rounding, in slabs, and among pages.

	*timeline*: live bytes over time.

	*host*, *exited* and *dentries* are of a snapshot: see *kmem-snapshot*(1).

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

	The last three go with no *--view*.

*-o*, *--output*=_FILE_
	Write there, and not to standard output.

# A DIAGNOSIS

A host's slab memory keeps growing. Record with stacks while it does, and ask
who holds it. These tables lack some columns and rows.

```
$ sudo kmem record -g -d 30
$ kmem report
CONTAINER     IMAGE             LIVE    CHARGED  TOP HOLDER
web           nginx:1.27   364.1 KiB  299.4 KiB  dentry x911 __d_alloc
shop/db-0/db  postgres:16   64.1 KiB   47.7 KiB  dentry x121 __d_alloc
```

Read the report's first line before its numbers: it should say *0 lost* and
*all frees seen*. LIVE was allocated during the recording and not freed.
CHARGED is the part that a memory cgroup pays for, so no limit restrains the
rest. Here *web* leads, with directory entries. Ask how it got them:

```
$ kmem report --filter container=web --view=leaks
CONTAINER  CALLSITE            HELD  TREND        GROWTH  SURVIVED
web        __d_alloc+0x2b  70.3 KiB  growing  13.4 KiB/s    100.0%
      ... > __x64_sys_eventfd2 > do_eventfd > ... > __d_alloc
```

The path names the system call: something opens eventfds, and closes none. A
cache that filled once and stopped would rank below this row. Find the process:

```
$ kmem report --filter container=web --sort=comm,pid,live_bytes
```

After the fix, record again and compare:

```
$ sudo kmem record -g -d 30
$ kmem diff kmem.data.old kmem.data
```

# LIMITS

Memory that was allocated before the recording is in none of its rows.

Bulk frees and *kfree_rcu* fire no tracepoint. kmem sees them only with BPF, on
a kernel that allows fentry. Elsewhere *live* is an upper bound, and the report
says so.

A row is that of the running task. The kernel charges a few objects to another
cgroup: inotify events, buffer heads and BPF maps.

With the perf source, tracing namespaces makes the kernel allocate about 21
times in each fork, under *perf_event_namespaces*.

# SEE ALSO

*kmem*(1), *kmem-snapshot*(1), *kmem-record*(1), *kmem-list*(1), *kmem-diff*(1)
