kmem-watch(1)

# NAME

kmem-watch - serve who holds kernel memory, and the call paths of what grows

# SYNOPSIS

*kmem watch* [_OPTION_]...

# DESCRIPTION

Takes a snapshot at each interval, as *kmem-snapshot*(1) does, and serves it over
HTTP until a signal arrives. While something grows, it also samples allocations
with their stacks, as *kmem record --sample* does. What an exited container left
keeps its name, if a snapshot saw the container alive.

# OPTIONS

*--listen*=_ADDRESS_:_PORT_
	Where to serve, by default *127.0.0.1:9917*. *:9917* is all addresses, of
	IPv4 and IPv6. There is no authentication and no TLS, so no page has a
	directory, a task's name or a kernel address.

*-I*, *--interval*=_TIME_
	The time between snapshots. A bare number is in seconds. The default is 60, or
	longer if that would take more than 0.5% of one CPU. If you give an interval,
	kmem keeps to it whatever it costs.

*--sample*=*auto*|*always*|*never*
	With *auto*, the default, kmem starts to sample once a container or a cache has
	reached a new high three times, each a third of a MiB above the last. It
	samples for a minute, or until it has seen the next rise. If the growth goes
	on, it samples again after longer and longer pauses, for at most a tenth of a
	day in all. Without BPF it warns, and takes only snapshots.

	With *always*, kmem samples without a break, and follows each sampled object
	for as long as it runs.

*--user-stacks*
	Begin the sampled paths with the application's frames, as in *kmem-record*(1).
	The profiles then have the names of tenants' functions. The service also needs
	*CapabilityBoundingSet=CAP_SYS_PTRACE CAP_DAC_READ_SEARCH* and
	*RestrictSUIDSGID=no*.

*--dir*=_DIR_
	Also keep a history of captures there, for *kmem report* _DIR_. They name the
	processes that hold the most. The name of a capture with an OOM kill ends in
	_-oom.kmem_. After a failed write, kmem goes on serving, and tries
	again after each snapshot.

*--keep*=_SIZE_
	The room for those captures, by default 1G and at least 64K. kmem deletes
	the oldest first. It spares those with an OOM kill, unless they take more than
	half of the room.

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

# PAGES

_/_
	The HTML report, with the history since kmem started.

_/metrics_
	For Prometheus: held bytes, limits, caches, negative dentries, dying cgroups,
	huge blocks, OOM kills, and kmem's own cost.

_/debug/pprof/heap_, _/debug/pprof/allocs_
	The sampled paths, for pprof. *alloc_space* is cumulative. With *auto*,
	*inuse_space* covers only the last time that kmem sampled.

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
