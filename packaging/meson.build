datadir = get_option('datadir')
install_data('completion/kmem.bash', rename: 'kmem',
  install_dir: datadir / 'bash-completion/completions')
install_data('completion/_kmem', install_dir: datadir / 'zsh/site-functions')
install_data('prometheus/scrape.yml', 'prometheus/alerts.yml',
  install_dir: datadir / 'kmem/prometheus')
install_data('grafana/kmem.json', install_dir: datadir / 'kmem/grafana')
install_data('kustomization.yaml', install_dir: datadir / 'kmem')
install_subdir('kubernetes', install_dir: datadir / 'kmem')

# systemd looks in lib, whatever the architecture's libdir is.
foreach unit : ['kmem-stat.service', 'kmem-watch.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: 'lib/systemd/system',
  )
endforeach

# Only build-bundle needs it.
executable('launcher', 'launcher.c', link_args: '-static', build_by_default: false)
