/* Stands in for a header that Open MPI 5.0 does not install; see threads_pthreads_mutex.h. */
#ifndef GPU_TUNED_THREADS_PTHREADS_THREADS_H
#define GPU_TUNED_THREADS_PTHREADS_THREADS_H

#include <sched.h>

static inline void opal_thread_yield(void) { sched_yield(); }

#endif
