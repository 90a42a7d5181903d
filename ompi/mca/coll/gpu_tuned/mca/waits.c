/* For the job's profile: tells when the program waits for a request of ours. Open MPI's progress
 * loop looks the same from within MPI_Wait as from any other call. */
#include "mca/component.h"

static ompi_request_fns_t beneath;

/* True if the wait has to be ended. */
static bool begin_wait(size_t count, ompi_request_t** requests) {
    bool has_begun = false;
    for (size_t i = 0; i < count; ++i) {
        gpu_tuned_request* work = gpu_tuned_pending_work_of(requests[i]);
        if (work != NULL) {
            if (!has_begun) {
                gpu_tuned_begin_wait();
                has_begun = true;
            }
            gpu_tuned_request_await(work);
        }
    }
    return has_begun;
}

static int end_wait(bool has_begun, int code) {
    if (has_begun) {
        gpu_tuned_end_wait();
    }
    return code;
}

static int wait_one(ompi_request_t** request, ompi_status_public_t* status) {
    const bool has_begun = begin_wait(1, request);
    return end_wait(has_begun, beneath.req_wait(request, status));
}

static int wait_any(size_t count, ompi_request_t** requests, int* index,
                    ompi_status_public_t* status) {
    const bool has_begun = begin_wait(count, requests);
    return end_wait(has_begun, beneath.req_wait_any(count, requests, index, status));
}

static int wait_all(size_t count, ompi_request_t** requests, ompi_status_public_t* statuses) {
    const bool has_begun = begin_wait(count, requests);
    return end_wait(has_begun, beneath.req_wait_all(count, requests, statuses));
}

static int wait_some(size_t count, ompi_request_t** requests, int* ended, int* indices,
                     ompi_status_public_t* statuses) {
    const bool has_begun = begin_wait(count, requests);
    return end_wait(has_begun, beneath.req_wait_some(count, requests, ended, indices, statuses));
}

/* The table outlasts a session, and so does the component's code. */
void gpu_tuned_watch_waits(void) {
    if (gpu_tuned_is_profiling() && beneath.req_wait == NULL) {
        beneath = ompi_request_functions;
        ompi_request_functions.req_wait = wait_one;
        ompi_request_functions.req_wait_any = wait_any;
        ompi_request_functions.req_wait_all = wait_all;
        ompi_request_functions.req_wait_some = wait_some;
    }
}
