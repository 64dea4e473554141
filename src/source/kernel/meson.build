# These read BTF through libbpf, so a build without BPF leaves them out.
sources += files('kernel_layout.c', 'kernel_types.c')
