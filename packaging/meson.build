datadir = get_option('datadir')
install_data('completion/kmem.bash', rename: 'kmem',
  install_dir: datadir / 'bash-completion/completions')
install_data('completion/_kmem', install_dir: datadir / 'zsh/site-functions')

# systemd looks in lib, whatever the architecture's libdir is.
configure_file(
  input: 'kmem-stat.service.in',
  output: 'kmem-stat.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
