kmem-top(1)

# NAME

kmem-top - show who allocates and holds kernel memory, live

# SYNOPSIS

*kmem top* [_OPTION_]...

# DESCRIPTION

Traces as *kmem-record*(1) does, and shows the report with no file in between.
LIVE counts what was allocated since it started, and is not yet freed. HELD is
all that a container holds, from a snapshot every 2 seconds, or less often where
that would take over a twentieth of the time. The largest holder is among the
first three rows even if it is idle. Without a
terminal it prints plain tables. What an exited cgroup or task allocated leaves
the counts once it is all freed and has been idle for an update.

# OPTIONS

*-s*, *--sort*=_LIST_
	Keys to group by and metrics to order by, from *kmem list*. The default is
	*container*.

*--domain*=_NAME_
	Show the domain of a decoder from *-e*, or *all*, and not the slab. With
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
	The live objects to keep track of, by default 4000000. Evictions are shown.

These are as in *kmem-record*(1): *-d*, *--duration*; *-g*, *--stacks*; *-G*,
*--cgroup*; *-C*, *--cpu*; *-e*, *--event*; *--plugin*; *--no-slab*; *--page*;
*--sample*; *--no-snapshot*; *--source*=*auto*|*bpf*|*perf*; *-m*, *--ring-size*;
*--filter*; *--rootfs*.

# KEYS

Up, Down, PgUp, PgDn, Home, End, *k*, *j*
	Move.

Enter, Right
	Open a row into its call sites and then, with *-g*, its stacks.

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
