kmem-list(1)

# NAME

kmem-list - list the keys, metrics and decoders

# SYNOPSIS

*kmem list* [_OPTION_]... [*keys*|*metrics*|*decoders*]

# DESCRIPTION

Lists what *--sort*, *--fields*, *--filter* and *-e* can take. Keys group rows,
and metrics order them. Each decoder is shown with the keys that it adds, and
with whether this kernel can serve it, which takes access to tracefs.

When one section is named there is no heading, and each line begins with a name.

# OPTIONS

*--plugin*=_FILE_
	List this plugin's decoder too, or say why it cannot be loaded.

*--rootfs*=_DIR_
	Where the host's root is mounted. See *kmem*(1).

# SEE ALSO

*kmem*(1), *kmem-report*(1), *kmem-record*(1)
