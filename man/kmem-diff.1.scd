kmem-diff(1)

# NAME

kmem-diff - compare two captures

# SYNOPSIS

*kmem diff* [_OPTION_]... _OLD_ _NEW_

# DESCRIPTION

Shows _NEW_ minus _OLD_, with the largest change first. Each is a capture or a
perf.data. Rows are matched by name and never by address, so the comparison
holds across reboots and new container ids. For two snapshots, it shows which
containers grew, and which processes hold more than before.

Where a release has renamed its containers, compare by the key *workload*: a
pod's name without its generated suffixes, or else the image without its tag.
kmem suggests that when it sees such rows.

# OPTIONS

*-s*, *--sort*=_LIST_
	Keys to compare by and metrics to order by, from *kmem list*. The default
	is *container,function,live_bytes*, and for snapshots
	*container,kind,cache,held_bytes*. The key *ptr* is refused.

*--domain*=_NAME_
	*slab*, *page*, or another decoder's. Both captures must have it.

*--filter*=_KEY_=_GLOB_
	As in *kmem-report*(1).

*--rate*
	Divide each sum by its recording's length, to compare recordings that
	differ in that. Peaks, shares and what a snapshot holds stay as they are.

*--vmlinux*=_FILE_
	As in *kmem-report*(1). Give it once for each kernel.

*-l*, *--limit*=_N_
	Show _N_ rows.

*--format*=*table*|*json*|*csv*
	In *json*, a metric is the change, and *old\_* and *new\_* before its name
	give the two values.

*--strict*
	Exit with 3 if either capture is incomplete.

*--kallsyms*=_FILE_, *-e*, *--event*=_DECODER_, *--plugin*=_FILE_
	For a perf.data, as in *kmem-import*(1). They apply to both files, so
	import files from different boots first.

# SEE ALSO

*kmem*(1), *kmem-report*(1)
