/* Inter-communicator collectives. The modules that we displaced run them, and we see to it that
 * those get host memory only. */
#ifndef GPU_TUNED_FALLBACK_H
#define GPU_TUNED_FALLBACK_H

#include "mca/component.h"

/* fallback_op.c. Returns an op that is not predefined as it is. */
ompi_op_t* gpu_tuned_clone_of(ompi_op_t* op);

/* fallback_request.c */

/* Replaces the displaced module's request by one that also does the copying. A non-blocking call
 * must have fetched its input. Takes over the staging, even if it fails. */
int gpu_tuned_wrap_request(gpu_tuned_staging* staging, bool persistent, ompi_communicator_t* comm,
                           ompi_request_t** request);

#endif
