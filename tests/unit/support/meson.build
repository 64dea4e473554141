support = declare_dependency(
  link_with: static_library('support',
    'memory_sink.c', 'fake_kernel.c', 'fake_tasks.c',
    'files.c', 'go_program.c', 'perf_data.c', 'recording.c', 'report.c', 'story.c',
    dependencies: core,
  ),
  include_directories: '.',
  dependencies: core,
)
