kmem-check(1)

# NAME

kmem-check - check what this host allows kmem to do

# SYNOPSIS

*kmem check* [_OPTION_]...

# DESCRIPTION

Tries what recording needs, with the caller's privileges, and prints a line for
each: *ok*; *limited*, if kmem can do without it; or *MISSING*. The last two
come with a cause and a remedy. It changes no sysctl, but mounts tracefs if that
is not mounted.

It also runs the scan of *kmem-snapshot*(1). It says whether kmem can name the
running containers, and which kinds of holders it cannot find on this kernel.

In a container, it lists all that the container lacks, with the option of Docker
and the field of a pod that gives each.

# OPTIONS

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

# EXIT STATUS

0 if kmem can record here, and 1 if it cannot.

# SEE ALSO

*kmem*(1), *kmem-record*(1), *capabilities*(7)
