dependencies += libbpf.as_system()
sources += files(
  'counters.c',
  'events.c',
  'kernel_layout.c',
  'kernel_probe.c',
  'kernel_types.c',
  'loader.c',
  'peek.c',
  'refusal.c',
  'ring.c',
)

bpf_flags = ['-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-fno-stack-protector',
             '-fdebug-prefix-map=@0@=.'.format(meson.project_build_root()),
             '-I', meson.project_source_root() / 'src',
             '-idirafter', libbpf.get_variable('includedir')]
# Debian keeps <asm/types.h> in a directory that clang does not search for this target.
architecture = run_command(cc.cmd_array(), '-dumpmachine', check: true).stdout().split('-')[0]
bpf_flags += ['-idirafter', '/usr/include' / architecture + '-linux-gnu']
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
