kmem-script(1)

# NAME

kmem-script - print every event

# SYNOPSIS

*kmem script* [_OPTION_]... [_FILE_]

# DESCRIPTION

Prints a line for each event, in order of time: the seconds from the start, the
kind of event, and then _KEY_=_VALUE_ pairs. A free shows who freed, and not who
had allocated. In a sampled capture, *weight* is how many allocations an event
stands for.

# OPTIONS

*-i*, *--input*=_FILE_
	A capture or a perf.data, by default _kmem.data_.

*--filter*=_KEY_=_GLOB_
	As in *kmem-report*(1). A free is printed if its allocation was.

*--offsets*, *--vmlinux*=_FILE_
	As in *kmem-report*(1).

*--kallsyms*=_FILE_, *-e*, *--event*=_DECODER_, *--plugin*=_FILE_
	For a perf.data, as in *kmem-import*(1).

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-list*(1)
