kmem-import(1)

# NAME

kmem-import - turn a perf.data into a capture

# SYNOPSIS

*kmem import* [_OPTION_]... _PERF_DATA_

# DESCRIPTION

Converts what *perf kmem record* or *perf record* wrote, also with *-g*, *-z* or
to a pipe, into a capture, which is smaller and stands alone. *report*, *diff*,
*info* and *script* also read a perf.data directly.

A perf.data has cgroups and namespaces only if perf was given *--all-cgroups*
and *--namespaces*. What it lacks shows as *[unknown]*. A file from a perf that
left events out, as with *--overwrite*, *--filter* or *-G*, is marked incomplete.

# OPTIONS

*-o*, *--output*=_FILE_
	The capture to write, by default _kmem.data_. An existing one becomes
	_FILE_.old.

*--kallsyms*=_FILE_
	Take function names from this copy of _/proc/kallsyms_ or System.map.
	Without it, the running kernel's are used if the file is provably from this
	kernel. Otherwise call sites stay addresses. Symbols of another build are
	refused.

*-e*, *--event*=_DECODER_|_SYS_:_EVENT_
	Also use this decoder, or count this tracepoint's hits. May be repeated.

*--plugin*=_FILE_
	Also use this plugin's decoder. May be repeated.

# EXAMPLE

```
sudo perf kmem record --all-cgroups --namespaces -- sleep 10
sudo cat /proc/kallsyms >kallsyms
sudo kmem import --kallsyms kallsyms perf.data
```

# SEE ALSO

*kmem*(1), *kmem-report*(1), *perf-kmem*(1)
