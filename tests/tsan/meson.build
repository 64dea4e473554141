wraps = []
foreach name : ['g_mutex_lock', 'g_mutex_unlock', 'g_cond_wait', 'g_cond_wait_until',
                'g_async_queue_push', 'g_async_queue_pop', 'g_async_queue_try_pop',
                'g_async_queue_timeout_pop']
  wraps += '-Wl,--wrap=' + name
endforeach
annotations = static_library('annotations', 'glib.c', dependencies: dependencies)
if get_option('b_sanitize') == 'thread'
  core = declare_dependency(dependencies: core, link_whole: annotations,
    link_args: wraps + '-Wl,--export-dynamic-symbol=__tsan_default_suppressions')
endif
