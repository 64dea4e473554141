# To fuzz, and not only replay the corpus:
#   CC=clang meson setup BUILD -Dfuzzers=true -Db_sanitize=address,undefined -Db_lundef=false \
#     -Dc_args='-fsanitize=fuzzer-no-link'
#   meson test -C BUILD --suite fuzz
#   export UBSAN_OPTIONS=halt_on_error=1
#   BUILD/tests/fuzz/fuzz_NAME -rss_limit_mb=1024 NEW_DIRECTORY tests/fuzz/corpus/NAME
libfuzzer = get_option('fuzzers')

foreach name : ['capture', 'chunks', 'kallsyms', 'names', 'perf']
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
