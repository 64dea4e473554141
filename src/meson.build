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
  'base/error.c',
  'base/nearest.c',
  'base/text.c',
  'base/thread_pool.c',
  'capture/codec.c',
  'capture/format.c',
  'capture/reader.c',
  'capture/unpacker.c',
  'capture/writer.c',
  'cli/child.c',
  'cli/filelock.c',
  'cli/input.c',
  'cli/options.c',
  'cli/outfile.c',
  'cli/printer.c',
  'cli/report_job.c',
  'cli/rescue.c',
  'cli/say.c',
  'cli/screen.c',
  'cli/session.c',
  'cli/signals.c',
  'cli/tracing_options.c',
  'cli/watchdog.c',
  'cmd/check.c',
  'cmd/diff.c',
  'cmd/import.c',
  'cmd/info.c',
  'cmd/list.c',
  'cmd/record.c',
  'cmd/report.c',
  'cmd/script.c',
  'cmd/stat.c',
  'cmd/top.c',
  'decode/binding.c',
  'decode/decoders.c',
  'decode/fields.c',
  'decode/gfp.c',
  'decode/plugin.c',
  'document/cell.c',
  'document/document.c',
  'host/access.c',
  'host/allowance.c',
  'host/boot.c',
  'host/cgroups.c',
  'host/cpus.c',
  'host/descriptors.c',
  'host/files.c',
  'host/hotplug.c',
  'host/kallsyms.c',
  'host/memory_stats.c',
  'host/names.c',
  'host/procs.c',
  'host/selection.c',
  'host/stores.c',
  'host/tracing.c',
  'host/untrusted_json.c',
  'ledger/analysis.c',
  'ledger/buckets.c',
  'ledger/ledger.c',
  'ledger/objects.c',
  'ledger/prune.c',
  'ledger/quirks.c',
  'ledger/rows.c',
  'ledger/time_merge.c',
  'model/attribution.c',
  'model/builder.c',
  'model/catalog.c',
  'model/container.c',
  'model/domain.c',
  'model/event.c',
  'model/gfp_masks.c',
  'model/naming.c',
  'model/note.c',
  'model/row.c',
  'model/sink.c',
  'model/symbols.c',
  'model/tasks.c',
  'output/csv.c',
  'output/folded.c',
  'output/grid.c',
  'output/html.c',
  'output/human.c',
  'output/json.c',
  'output/pprof.c',
  'output/prometheus.c',
  'output/table.c',
  'query/keys.c',
  'query/metrics.c',
  'query/query.c',
  'source/drainer.c',
  'source/intern.c',
  'source/live/namer.c',
  'source/live/selector.c',
  'source/live/span_filter.c',
  'source/live/tracer.c',
  'source/merge_queue.c',
  'source/perf/events.c',
  'source/perf/records.c',
  'source/perf/rings.c',
  'source/perf/samples.c',
  'source/perf/sideband.c',
  'source/perfdata/cmdline.c',
  'source/perfdata/decode_pool.c',
  'source/perfdata/faults.c',
  'source/perfdata/file.c',
  'source/perfdata/import.c',
  'source/perfdata/kernel.c',
  'source/perfdata/metadata.c',
  'source/symbolizer.c',
  'views/cgroup_change.c',
  'views/counts.c',
  'views/diff.c',
  'views/frag.c',
  'views/group.c',
  'views/info.c',
  'views/leaks.c',
  'views/listing.c',
  'views/overview.c',
  'views/report.c',
  'views/rows.c',
  'views/summary.c',
  'views/timeline.c',
  'views/top.c',
  'views/view.c',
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
