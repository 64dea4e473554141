scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : ['kmem', 'kmem-check', 'kmem-diff', 'kmem-import', 'kmem-info', 'kmem-list',
                'kmem-record', 'kmem-report', 'kmem-script', 'kmem-snapshot', 'kmem-stat',
                'kmem-top', 'kmem-watch']
  custom_target(
    input: page + '.1.scd',
    output: page + '.1',
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endforeach
