# Without -Dfuzzers=true, each target only replays its corpus. See docs/architecture.md.
libfuzzer = get_option('fuzzers')

foreach name : ['binary', 'capture', 'chunks', 'kallsyms', 'names', 'perf', 'scan', 'text']
  test('fuzz_' + name,
    executable('fuzz_' + name, 'fuzz_' + name + '.c', libfuzzer ? [] : 'replay.c',
      dependencies: support,
      link_args: libfuzzer ? '-fsanitize=fuzzer' : [],
    ),
    # libFuzzer would report a fault with 77, which to Meson is a skip.
    args: (libfuzzer ? ['-runs=0', '-error_exitcode=1'] : []) + [meson.current_source_dir() / 'corpus' / name],
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'fuzz',
    timeout: 120,
  )
endforeach

executable('kmem-fuzz-seeds', 'seeds.c', dependencies: support)
