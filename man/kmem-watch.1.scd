kmem-watch(1)

# NAME

kmem-watch - serve who holds kernel memory, and the call paths of what grows

# SYNOPSIS

*kmem watch* [_OPTION_]...

# DESCRIPTION

Takes a snapshot at each interval, as *kmem-snapshot*(1) does, and serves it over
HTTP until a signal arrives. While something grows, it also samples allocations
with their stacks, as *kmem record --sample* does. What an exited container left
keeps its name, if a snapshot saw the container alive. It keeps no task names.

# OPTIONS

*--listen*=_ADDRESS_:_PORT_
	Where to serve, by default *127.0.0.1:9917*. *:9917* is all addresses, of
	IPv4 and IPv6. There is no authentication and no TLS, so no page has a
	directory, a task's name or a kernel address.

*-I*, *--interval*=_TIME_
	The time between snapshots. A bare number is seconds. The default is 60, or
	longer where that would take over 0.5% of one CPU. A given interval is kept,
	whatever it costs.

*--sample*=*auto*|*always*|*never*
	*auto*, the default, samples once a container's or a cache's held bytes have
	passed their last high three times, each by a third of a MiB. It stays on
	for a minute, or until it has seen the next rise. It then backs
	off, and samples for at most a tenth of a day. Without BPF it warns, and
	takes only snapshots. *always* samples without a break, and follows objects
	for as long as it runs.

*--dir*=_DIR_
	Also write captures there, each of which stands alone. One with an OOM kill
	ends in _-oom.kmem_. After a failed write, kmem goes on serving, and tries
	again after each snapshot.

*--keep*=_SIZE_
	The room for those captures, by default 1G and at least 64K. The oldest go
	first. Those with an OOM kill go last, but get at most half of the room.

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

# PAGES

_/_
	The HTML report.

_/metrics_
	For Prometheus: held bytes, limits, caches, negative dentries, dying cgroups,
	OOM kills, and kmem's own cost.

_/debug/pprof/heap_, _/debug/pprof/allocs_
	The sampled paths, for pprof. *alloc_space* is cumulative. With *auto*,
	*inuse_space* is of the last window alone.

# THE SERVICE

*kmem-watch.service* keeps captures in _/var/lib/kmem_. It is installed, and not
enabled. It runs as root, with *CAP_SYS_ADMIN* for the scan and *CAP_SYSLOG* for
symbols and OOM kills. The names of rootless containers also take
*CAP_DAC_READ_SEARCH*. For more options, run *systemctl edit kmem-watch* and add:

```
[Service]
Environment="KMEM_OPTIONS=--listen :9917 --keep 4G"
```

# FILES

_PREFIX/share/kmem/prometheus/_
	A scrape configuration and alert rules.

_PREFIX/share/kmem/grafana/kmem.json_
	A dashboard.

_PREFIX/share/kmem/kustomization.yaml_
	All of that and a DaemonSet, for *kubectl apply -k*.

# EXAMPLES

```
sudo systemctl enable --now kmem-watch
go tool pprof -top -tagfocus container=web http://127.0.0.1:9917/debug/pprof/heap
sudo kmem report /var/lib/kmem --view=leaks
```

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-snapshot*(1), *kmem-stat*(1)
