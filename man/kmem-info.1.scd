kmem-info(1)

# NAME

kmem-info - say how a capture was made, and what it lacks

# SYNOPSIS

*kmem info* [_OPTION_]... [_FILE_]

# DESCRIPTION

Shows a capture's host, kernel, source and tracepoints, and any lost events,
gaps and damage. It has every warning, also those that a report's first screen
leaves out, and the build ids of the kernel and of applications. It reads and checks the whole file.

# OPTIONS

*-i*, *--input*=_FILE_
	A capture or a perf.data, by default _kmem.data_.

*--format*=*table*|*json*
	The default is *table*.

*--strict*
	Exit with 3 if the data is incomplete.

*--kallsyms*=_FILE_, *-e*, *--event*=_DECODER_, *--plugin*=_FILE_
	For a perf.data, as in *kmem-import*(1).

# SEE ALSO

*kmem*(1), *kmem-report*(1)
