check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

foreach name : [
  'builder',
  'capture',
  'container',
  'damage',
  'decode',
  'ledger',
  'limits',
  'names',
  'options',
  'order',
  'perf',
  'quirks',
  'symbols',
  'tasks',
  'text',
  'top',
] + (have_bpf ? ['refusal', 'ring'] : [])
  test(name,
    executable('test_' + name, 'test_' + name + '.c', 'main.c', dependencies: [support, check]),
    # Check's own limit is four seconds a test, which a loaded machine can exceed.
    env: {
      'CK_DEFAULT_TIMEOUT': '240',
      'KMEM_SHARED': meson.project_source_root() / '../shared',
      'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
    },
    suite: 'unit',
    timeout: 600,
  )
endforeach
