kmem-check(1)

# NAME

kmem-check - say what this host allows

# SYNOPSIS

*kmem check*

# DESCRIPTION

Tries what recording needs, with the caller's privileges, and prints a line for
each: *ok*; *limited*, if kmem can do without it; or *MISSING*. The last two
come with a cause and a remedy. It changes no sysctl, but mounts tracefs if that
is not mounted.

It also runs the scan of *kmem-snapshot*(1), and says whether the running
containers can be named.

To record, kmem must run in the host's user, pid and cgroup namespaces.

# EXIT STATUS

0 if kmem can record here, and 1 if it cannot.

# SEE ALSO

*kmem*(1), *kmem-record*(1), *capabilities*(7)
