workload = executable(
  'kmem-workload',
  'descriptors.c',
  'files.c',
  'incidents.c',
  'interrupts.c',
  'main.c',
  'memory.c',
  'namespaces.c',
  'passing.c',
  'placement.c',
  'process.c',
  'queues.c',
  'rings.c',
  'sockets.c',
  'support.c',
  'timed.c',
  dependencies: dependency('threads'),
  # It also runs in container images that hold only the C library, and a sanitizer's runtime
  # would make kernel objects of its own.
  override_options: ['b_sanitize=none'],
)
