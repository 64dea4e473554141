kmem(1)

# NAME

kmem - show which container, through which kernel code, holds kernel memory

# SYNOPSIS

*kmem* _SUBCOMMAND_ [_OPTION_]...++
*kmem* *--help* | *--version*

# DESCRIPTION

kmem shows which container and which process hold the kernel's memory now. To
find the code, it traces the kernel's allocations and frees on the whole host.
It tags each allocation with its cgroup, container, task and call site, and
matches it with its free. To begin:

```
sudo kmem snapshot
sudo kmem record -d 10
kmem report
```

Tracing needs privileges, and Linux 5.10 or later. Reading a capture needs
neither, and gives the same report on any machine.

# SUBCOMMANDS

*kmem-snapshot*(1)
	Show who holds the kernel's memory now.

*kmem-record*(1)
	Record the kernel's allocations to a file.

*kmem-report*(1)
	Show who allocated, wasted and still holds memory.

*kmem-top*(1)
	Show that report live.

*kmem-watch*(1)
	Run as a service that serves metrics, a history and the call paths of leaks.

*kmem-stat*(1)
	Count allocations by cgroup, at little cost.

*kmem-diff*(1)
	Compare two captures.

*kmem-import*(1)
	Turn a perf.data into a capture.

*kmem-script*(1)
	Print every event.

*kmem-info*(1)
	Say how a capture was made, and what it lacks.

*kmem-list*(1)
	List the keys, metrics and decoders.

*kmem-check*(1)
	Check what this host allows kmem to do.

# OPTIONS

*-h*, *--help*
	List the subcommands or, after a subcommand, its options.

*-V*, *--version*
	Print the version.

# VALUES

Keys, metrics, decoders and choices may be in any letter case, and a list may
have spaces after its commas. A size is like *512K*, *64Mi* or *1GiB*, in powers
of 1024. A time is a number in the option's own unit, or has the units *ms*, *s*,
*m*, *h* and *d*, as in *1h30m*. The file *-* is standard input or output. A long
option cannot be abbreviated.

Data goes to standard output, and all else to standard error. Output for
programs is the same in every locale.

# IN A CONTAINER

The subcommands that read this machine take *--rootfs*=_DIR_, where the host's
root is mounted. They read the containers' names, the cgroups and tracefs under
it, and resolve links inside it. The default is _/host_ if a host's root is
mounted there. Otherwise it is _/_.

Tracing needs the host's user, pid and cgroup namespaces. With *CAP_SYS_ADMIN*,
kmem joins the cgroup namespace by itself, and the UTS namespace for the host's
name. A command that it starts is in them too.

```
docker run --rm --privileged --pid=host -v /:/host:ro kmem snapshot
```

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	The data is incomplete, and *--strict* was given.

*record* and *stat* pass on their command's status, unless they failed
themselves.

# ENVIRONMENT

*COLUMNS*
	The width that tables fit into, also in a pipe.

*KMEM_BPF_DEBUG*
	If set, kmem prints why the kernel's verifier has refused a BPF program.

*KMEM_BPF_STAND_INS*
	A kernel that can preempt BPF programs needs spare copies of them. If this
	is set, kmem attaches those on any kernel, so that you can measure their
	cost.

*KMEM_CHECK_STACKS*
	If set, kmem compares every stack that it unwinds with the kernel's own
	result, and not only a share of them. *kmem-info*(1) shows the outcome.

*KMEM_IMAGE*
	Set in kmem's own image, where *record* then refuses to write its default
	capture outside a volume.

*KMEM_PLUGIN_PATH*
	More directories of plugins, separated by colons. A binary that has file
	capabilities ignores it.

*NO_COLOR*
	If set and not empty, tables have no colour.

*SUDO_UID*, *SUDO_GID*
	The owner of the files that kmem writes as root.

*TMPDIR*
	Where a piped input or a converted perf.data is kept while it is read.

# FILES

_kmem.data_
	The default capture, in the current directory.

_FILE_.kmem-tmp
	An output while it is being prepared. kmem refuses a _FILE_ that another
	kmem is writing.

_PREFIX/share/kmem/example-plugin.c_
	A whole plugin, to start your own from.

# SEE ALSO

*perf-kmem*(1), *slabtop*(1), *cgroups*(7)
