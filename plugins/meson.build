slab_decoder = files('slab.c')

plugins = []
foreach name : ['page', 'percpu', 'vmalloc']
  plugins += shared_module(name, name + '.c', 'shipped.c',
    name_prefix: '',
    include_directories: api,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: plugin_dir,
  )
endforeach

# Compiled to keep it honest, and installed as source.
static_library('example', 'example.c', include_directories: api)
install_data('example.c', rename: 'example-plugin.c', install_dir: get_option('datadir') / 'kmem')
