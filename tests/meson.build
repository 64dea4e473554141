subdir('generate')
subdir('helper')

if not get_option('tests').disabled()
  subdir('unit/support')
  subdir('unit')
  subdir('fuzz')
endif
