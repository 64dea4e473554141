dependencies += libbpf.as_system()
sources += files(
  'counters.c',
  'event_types.c',
  'events.c',
  'kernel_probe.c',
  'kernel_stack.c',
  'loader.c',
  'peek.c',
  'refusal.c',
  'ring.c',
  'sample_maps.c',
  'user_stack.c',
)

bpf_flags = ['-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-fno-stack-protector',
             '-fdebug-prefix-map=@0@=.'.format(meson.project_build_root()),
             '-I', meson.project_source_root() / 'src',
             '-nostdlibinc']
# For this target clang knows no system headers, so it is given those of the C compiler. In a
# cross-build they are the other machine's.
search = run_command('env', 'LC_ALL=C', cc.cmd_array(), get_option('c_args'), '-E', '-v', '-xc',
                     '/dev/null', check: true).stderr()
foreach line : search.split('<...> search starts here:')[1].split('End of search')[0].split('\n')
  if line != ''
    bpf_flags += ['-idirafter', line.strip()]
  endif
endforeach
bpf_flags += ['-idirafter', libbpf.get_variable('includedir')]
if host_machine.cpu_family() == 'x86_64'
  bpf_flags += '-DSTORES_ARE_ORDERED'
endif
if get_option('werror')
  bpf_flags += '-Werror'
endif

foreach name : ['counters', 'events', 'peek']
  object = custom_target(
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [clang, bpf_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  generated += custom_target(
    input: object,
    output: name + '.skel.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'],
    capture: true,
  )
endforeach
