/* SPDX-License-Identifier: MIT */
/*
 * Tells ThreadSanitizer about GLib's locks and queues, which use futexes that it cannot see. The
 * linker's --wrap sends kmem's calls through here.
 */
#include <glib.h>

/* NOLINTBEGIN(readability-redundant-declaration) */
void __tsan_acquire(void *address);
void __tsan_release(void *address);

/* @before and @after are the calls to make around the real function. */
#define WRAP(type, name, parameters, arguments, before, after) \
	type __real_##name parameters;                         \
	type __wrap_##name parameters;                         \
	type __wrap_##name parameters                          \
	{                                                      \
		type result;                                   \
                                                               \
		before;                                        \
		result = __real_##name arguments;              \
		after;                                         \
		return result;                                 \
	}
#define WRAP_VOID(name, parameters, arguments, before, after) \
	void __real_##name parameters;                        \
	void __wrap_##name parameters;                        \
	void __wrap_##name parameters                         \
	{                                                     \
		before;                                       \
		__real_##name arguments;                      \
		after;                                        \
	}

WRAP_VOID(g_mutex_lock, (GMutex * mutex), (mutex), , __tsan_acquire(mutex))
WRAP_VOID(g_mutex_unlock, (GMutex * mutex), (mutex), __tsan_release(mutex), )
WRAP_VOID(g_cond_wait, (GCond * cond, GMutex *mutex), (cond, mutex), __tsan_release(mutex),
	  __tsan_acquire(mutex))
WRAP(gboolean, g_cond_wait_until, (GCond * cond, GMutex *mutex, gint64 end), (cond, mutex, end),
     __tsan_release(mutex), __tsan_acquire(mutex))
WRAP_VOID(g_async_queue_push, (GAsyncQueue * queue, void *item), (queue, item),
	  __tsan_release(queue), )
WRAP(void *, g_async_queue_pop, (GAsyncQueue * queue), (queue), , __tsan_acquire(queue))
WRAP(void *, g_async_queue_try_pop, (GAsyncQueue * queue), (queue), , __tsan_acquire(queue))
WRAP(void *, g_async_queue_timeout_pop, (GAsyncQueue * queue, guint64 wait), (queue, wait), ,
     __tsan_acquire(queue))
/* NOLINTEND(readability-redundant-declaration) */

/* What GLib allocates and frees under its own locks cannot be judged either. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
	return "called_from_lib:libglib-2.0.so\n";
}
