subdir('generate')
# It takes no sanitizer's runtime, which the fuzzers' instrumentation needs.
if not get_option('fuzzers')
  subdir('helper')
endif

if not get_option('tests').disabled()
  subdir('unit/support')
  subdir('unit')
  subdir('fuzz')
endif
