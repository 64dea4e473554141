subdir('helper')
