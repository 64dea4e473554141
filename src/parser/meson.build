wanted = get_option('user_stacks')
libseccomp = dependency('libseccomp', required: wanted)
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: wanted)
wanted.require(libdw.found(), error_message: 'user stacks need libdw')
have_parser = libdw.found() and libseccomp.found() and libiberty.found()
if have_parser
  dependencies += [libseccomp.as_system(), libiberty]
  sources += files(
    'binary.c',
    'find_file.c',
    'frame_info.c',
    'functions.c',
    'sandbox.c',
    'serve.c',
  )
else
  sources += files('disabled.c')
endif
sources += files('go_table.c', 'perf_map.c')
summary('User stacks', have_parser, bool_yn: true)
