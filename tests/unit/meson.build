check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

foreach name : [
  'accounts',
  'builder',
  'capture',
  'container',
  'damage',
  'decode',
  'directory',
  'growth',
  'holders',
  'kills',
  'kinds',
  'ledger',
  'limits',
  'names',
  'oom_log',
  'options',
  'pages',
  'perf',
  'prune',
  'quirks',
  'sampling',
  'scan',
  'sudden_exit',
  'symbols',
  'tasks',
  'text',
  'time_merge',
  'time_range',
  'top',
  'trends',
  'user_stacks',
  'verdict',
  'windows',
  'workloads',
] + (have_bpf ? ['kernel_types', 'refusal', 'ring'] : [])
  program = executable('test_' + name, 'test_' + name + '.c', 'main.c', dependencies: [support, check])
  test(name, program,
    # Check's own limit is four seconds a test, which a loaded machine can exceed.
    env: {
      'CK_DEFAULT_TIMEOUT': '240',
      'KMEM_FORMATS': meson.project_source_root() / 'tests/data/perf/formats',
      'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
    },
    suite: 'unit',
    timeout: 600,
  )
  if name == 'decode'
    test('decode, if ../shared/formats exists', program,
      env: {
        'CK_DEFAULT_TIMEOUT': '240',
        'KMEM_REFERENCE_FORMATS': meson.project_source_root() / '../shared/formats',
      },
      suite: 'unit',
      timeout: 600,
    )
  endif
endforeach
