kmem-stat(1)

# NAME

kmem-stat - count slab allocations by cgroup

# SYNOPSIS

*kmem stat* [_OPTION_]... [*--* _COMMAND_...]

# DESCRIPTION

Counts *allocs*, *bytes_req*, *bytes_alloc* and *failed* for each cgroup, until
_COMMAND_, *-d* or a signal ends it. It traces no frees, so it cannot say what
is held. With BPF it adds up inside the kernel, and is cheap enough to leave on.

New cgroups appear by themselves, with their container names. A removed cgroup
is printed one last time. With *prometheus*, its series stay for two more
minutes, so that a scrape sees its last counts.

For what *perf kmem stat* shows, see *kmem-report*(1).

# OPTIONS

*--for-each-cgroup*=_REGEX_
	Only the cgroups whose paths match.

*-I*, *--interval*=_MS_
	Print this often, and not only at the end. Each interval has its own
	counts, except that *prometheus* has running totals. A bare number below 100
	is refused: write *2s* or *2ms*.

*--format*=*table*|*json*|*csv*|*prometheus*
	*json* is one line an interval. In *prometheus*, a pod's labels
	*namespace*, *pod* and *container* are as Kubernetes spells them.

*-o*, *--output*=_FILE_
	Write to _FILE_ instead of standard output. With *prometheus*, the file is
	replaced atomically at each interval.

*--max-cgroups*=_N_
	How many cgroups to count at a time, by default 16384. Any more go into the
	row *[overflow]*, with a warning.

These are as in *kmem-record*(1): *-d*, *--duration*; *-m*, *--ring-size*;
*--source*=*auto*|*bpf*|*perf*; *--rootfs*.

# THE SERVICE

*kmem-stat.service* feeds the textfile collector of node_exporter. It is
installed, and not enabled:

```
sudo systemctl enable --now kmem-stat
```

Every 15 seconds it replaces _/var/lib/prometheus/node-exporter/kmem.prom_, and it
makes that directory if need be. For another directory, run *systemctl edit kmem-stat* and add:

```
[Service]
Environment=KMEM_TEXTFILE=/srv/textfiles/kmem.prom
ReadWritePaths=/srv/textfiles
```

The directory must belong to root. The service runs as root, but only with
*CAP_BPF* and *CAP_PERFMON*. Where _kernel.perf_event_paranoid_ is above 2, as on Debian
and Ubuntu, the kernel also demands *CAP_SYS_ADMIN*. The Debian package grants
it. Elsewhere, add *CapabilityBoundingSet=CAP_SYS_ADMIN* in the same way. The
names of rootless containers take *CAP_DAC_READ_SEARCH*.

The service cannot read the kernel's symbols. Without BPF it may then count two
large kmallocs of one size and address as one, and warns when that could be so.

# SEE ALSO

*kmem*(1), *kmem-top*(1), *kmem-watch*(1)
