libraries = [
  dependency('glib-2.0', version: '>= 2.68'),
  dependency('gmodule-no-export-2.0'),
  dependency('jansson'),
  dependency('libtraceevent', version: '>= 1.5'),
  dependency('libtracefs'),
  dependency('libzstd'),
  dependency('ncursesw'),
  dependency('zlib'),
]
dependencies = [cc.find_library('m')]
foreach library : libraries
  dependencies += library.as_system()
endforeach

# From the binary's directory, so that an installation can be moved.
to_prefix = ''
foreach part : get_option('bindir').split('/')
  to_prefix += '../'
endforeach
configure_file(output: 'config.h', configuration: {
  'KMEM_VERSION': '"@0@"'.format(meson.project_version()),
  'KMEM_PLUGIN_DIR': '"@0@"'.format(get_option('prefix') / plugin_dir),
  'KMEM_PLUGIN_DIR_FROM_BIN': '"@0@"'.format(to_prefix / plugin_dir),
})

sources = files(
  'analysis/account.c',
  'analysis/accounts.c',
  'analysis/analysis.c',
  'analysis/books.c',
  'analysis/canvas.c',
  'analysis/cell.c',
  'analysis/diff.c',
  'analysis/document.c',
  'analysis/group.c',
  'analysis/keys.c',
  'analysis/ledger.c',
  'analysis/metrics.c',
  'analysis/objects.c',
  'analysis/order.c',
  'analysis/origin.c',
  'analysis/query.c',
  'analysis/quirks.c',
  'analysis/summary.c',
  'analysis/tally.c',
  'analysis/top.c',
  'analysis/view.c',
  'analysis/view_frag.c',
  'analysis/view_info.c',
  'analysis/view_leaks.c',
  'analysis/view_overview.c',
  'analysis/view_rows.c',
  'analysis/view_timeline.c',
  'capture/codec.c',
  'capture/format.c',
  'capture/reader.c',
  'capture/unpacker.c',
  'capture/writer.c',
  'cmd/check.c',
  'cmd/child.c',
  'cmd/diff.c',
  'cmd/filelock.c',
  'cmd/import.c',
  'cmd/info.c',
  'cmd/input.c',
  'cmd/list.c',
  'cmd/options.c',
  'cmd/outfile.c',
  'cmd/printer.c',
  'cmd/record.c',
  'cmd/report.c',
  'cmd/say.c',
  'cmd/script.c',
  'cmd/session.c',
  'cmd/signals.c',
  'cmd/stat.c',
  'cmd/study.c',
  'cmd/top.c',
  'cmd/tracing_options.c',
  'cmd/watchdog.c',
  'decode/binding.c',
  'decode/decoders.c',
  'decode/gfp.c',
  'decode/layout.c',
  'decode/plugin.c',
  'host/access.c',
  'host/allowance.c',
  'host/books.c',
  'host/boot.c',
  'host/cgroups.c',
  'host/cpus.c',
  'host/descriptors.c',
  'host/files.c',
  'host/hotplug.c',
  'host/kallsyms.c',
  'host/names.c',
  'host/procs.c',
  'host/selection.c',
  'host/stores.c',
  'host/tracing.c',
  'host/untrusted_json.c',
  'model/builder.c',
  'model/catalog.c',
  'model/container.c',
  'model/error.c',
  'model/event.c',
  'model/gfp_masks.c',
  'model/naming.c',
  'model/nearest.c',
  'model/note.c',
  'model/relay.c',
  'model/sink.c',
  'model/symbols.c',
  'model/tasks.c',
  'model/text.c',
  'output/csv.c',
  'output/folded.c',
  'output/grid.c',
  'output/html.c',
  'output/human.c',
  'output/json.c',
  'output/listing.c',
  'output/pprof.c',
  'output/prometheus.c',
  'output/rescue.c',
  'output/screen.c',
  'output/table.c',
  'source/drainer.c',
  'source/funnel.c',
  'source/gate.c',
  'source/intern.c',
  'source/live.c',
  'source/namer.c',
  'source/perf/cmdline.c',
  'source/perf/faults.c',
  'source/perf/file.c',
  'source/perf/import.c',
  'source/perf/kernel.c',
  'source/perf/metadata.c',
  'source/perf/mill.c',
  'source/perf/records.c',
  'source/perf/rings.c',
  'source/perf/samples.c',
  'source/perf/sideband.c',
  'source/perf/tap.c',
  'source/selector.c',
  'source/symbolizer.c',
)

# Builds a file into the binary, as NAME[] and NAME_size.
embed = [find_program('../tools/embed'), '@INPUT@', '@OUTPUT@']
generated = []
foreach name : ['page.html', 'page.css', 'page.js']
  generated += custom_target(input: 'output/html' / name, output: name + '.c', command: embed)
endforeach

libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))
clang = find_program(get_option('clang'), required: get_option('bpf'))
bpftool = find_program('bpftool', dirs: '/usr/sbin', required: get_option('bpf'))
have_bpf = libbpf.found() and clang.found() and bpftool.found()
if have_bpf
  subdir('source/bpf')
else
  sources += files('source/bpf/disabled.c')
endif
summary('BPF source', have_bpf, bool_yn: true)

includes = [api, include_directories('.', '../plugins')]
core = declare_dependency(
  link_with: static_library('kmem', sources, slab_decoder, generated,
    include_directories: includes,
    dependencies: dependencies,
  ),
  include_directories: includes,
  dependencies: dependencies,
)
