project('kmem', 'c',
  version: '3.0.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
if cc.sizeof('void *') != 8
  error('kmem needs a 64-bit machine')
endif

add_project_arguments('-D_GNU_SOURCE', cc.get_supported_arguments(
  '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla',
  # Callbacks ignore parameters, and tables leave their last members zero.
  '-Wno-missing-field-initializers', '-Wno-unused-parameter',
  # Wide loads of what was just stored member by member stall, and the hot paths are full of that.
  '-fno-tree-slp-vectorize',
), language: 'c')

# RHEL 9 has this GLib. A call of anything newer draws a warning.
add_project_arguments('-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68', language: 'c')

if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

plugin_dir = get_option('libdir') / 'kmem'
api = include_directories('include')

subdir('plugins')
subdir('src')
subdir('tests/tsan')

kmem = executable('kmem', 'src/main.c', dependencies: core, install: true)

install_headers('include/kmem/plugin.h', subdir: 'kmem')
import('pkgconfig').generate(
  name: 'kmem',
  description: 'The plugin API of kmem',
  subdirs: '.',
  variables: ['plugindir=${prefix}/' + plugin_dir],
)

subdir('man')
subdir('packaging')
subdir('tests')
