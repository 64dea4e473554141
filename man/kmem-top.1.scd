kmem-top(1)

# NAME

kmem-top - show who allocates and holds kernel memory, live

# SYNOPSIS

*kmem top* [_OPTION_]...

# DESCRIPTION

Traces as *kmem-record*(1) does, and shows the report with no file in between.
LIVE counts what was allocated since it started, and is not yet freed. HELD is
all that a container holds, however old. It comes from a snapshot every 2
seconds, or less often if that would take more than a twentieth of the time.

The container that holds the most is among the first three rows even if it is
idle. A cgroup or task that has exited leaves the table once all of its
allocations are freed. Without a terminal, kmem prints plain tables.

# OPTIONS

*-s*, *--sort*=_LIST_
	Keys to group by and metrics to order by, from *kmem list*. The default is
	*container*.

*--domain*=_NAME_
	Show *all*, or the domain of a decoder from *-e*, instead of the slab. With
	*--sample*, the default is *all*.

*-I*, *--interval*=_MS_
	The time between updates, by default 1000. A bare number below 100 is
	refused: write *2s* or *2ms*.

*-b*, *--batch*
	Print plain tables, even on a terminal.

*-n*, *--count*=_COUNT_
	End after this many updates.

*-l*, *--limit*=_N_
	Show _N_ rows. The default is 20 in plain tables, and 1000 on the screen.

*--max-objects*=_N_
	How many live objects to keep track of, by default 4000000. Past that, kmem
	forgets some, and shows how many.

These are as in *kmem-record*(1): *-d*, *--duration*; *-g*, *--stacks*; *-G*,
*--cgroup*; *-C*, *--cpu*; *-e*, *--event*; *--plugin*; *--no-slab*; *--page*;
*--user-stacks*; *--sample*; *--no-snapshot*; *--source*=*auto*|*bpf*|*perf*; *-m*, *--ring-size*;
*--filter*; *--rootfs*.

# KEYS

Up, Down, PgUp, PgDn, Home, End, *k*, *j*
	Move.

Enter, Right
	Open a row into its call sites and then, with *-g*, its stacks.

*o*
	Open a row into the processes and mounts that hold its memory.

Left, Backspace, Esc
	Go back.

*<*, *>*, *s*
	Sort by another column.

*/*
	Show only the rows that contain some text.

*p*, Space
	Pause the screen. Tracing goes on.

*?*, *h*
	Help.

*q*
	Quit.

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-stat*(1)
