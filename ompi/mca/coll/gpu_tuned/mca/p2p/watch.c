/* Non-blocking receives into host memory. The application holds the PML's own request, since any
 * object of ours beside it costs a fifth of the message rate. A callback watches the request for a
 * placeholder, and then holds its completion back until the message itself has arrived. */
#include "mca/p2p/wrappers.h"

#include <stdatomic.h>

/* It keeps neither communicators nor datatypes alive, and its persistent receives are not safe with
 * threads. */
static bool pml_is_ucx;
static _Atomic(ompi_request_free_fn_t) free_in_pml;

/* Not every PML's request tells its buffer. Each is an item of a free list and has no payload, so
 * the two fields for that are spare. */
static inline void store_data(ompi_request_t* request, void* buffer, size_t count,
                              ompi_datatype_t* datatype) {
    request->super.ptr = buffer;
    request->super.registration = (void*)datatype;
    request->req_complete_cb_data = (void*)count; /* NOLINT(performance-no-int-to-ptr) */
}

static gpu_tuned_data data_of(const ompi_request_t* request) {
    return (gpu_tuned_data){request->super.ptr, (size_t)request->req_complete_cb_data,
                            request->super.registration};
}

/* A PML does not call back for a request that has been freed, so freeing has to wait. What
 * req_free points to tells whether the application or the transfer has ended first. */
static inline ompi_request_free_fn_t exchange_free(ompi_request_t* request,
                                                   ompi_request_free_fn_t next) {
    if (opal_using_threads()) {
        return __atomic_exchange_n(&request->req_free, next, __ATOMIC_ACQ_REL);
    }
    const ompi_request_free_fn_t previous = request->req_free;
    request->req_free = next;
    return previous;
}

static int free_complete(ompi_request_t** handle) {
    ompi_request_t* request = *handle;
    ompi_communicator_t* comm = request->req_mpi_object.comm;
    ompi_datatype_t* datatype = data_of(request).datatype;
    request->req_complete_cb_data = NULL;
    request->req_free = atomic_load_explicit(&free_in_pml, memory_order_relaxed);
    const int code = ompi_request_free(handle);
    if (pml_is_ucx) {
        OMPI_DATATYPE_RELEASE(datatype);
        OBJ_RELEASE(comm);
    }
    return code;
}

static int free_pending(ompi_request_t** handle) {
    if (exchange_free(*handle, NULL) != free_pending) {
        return free_complete(handle);
    }
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/* As a callback: 1 if the request is gone, and 0 if it is to be completed. */
static inline int stop_watching(ompi_request_t* request) {
    const ompi_request_free_fn_t next =
        pml_is_ucx ? free_complete : atomic_load_explicit(&free_in_pml, memory_order_relaxed);
    if (OPAL_LIKELY(exchange_free(request, next) == free_pending)) {
        return 0;
    }
    free_complete(&request);
    return 1;
}

static int on_message(ompi_request_t* ours) {
    ompi_request_t* request = ours->req_complete_cb_data;
    request->req_status = ours->req_status;
    ompi_request_free(&ours);
    if (stop_watching(request) == 0) {
        gpu_tuned_signal_completion(request);
    }
    return 1;
}

/* Out of line, so that the callback saves no registers. */
__attribute__((noinline)) static int on_unusual_end(ompi_request_t* request) {
    ompi_communicator_t* comm = request->req_mpi_object.comm;
    if (!gpu_tuned_may_have_placeholder(request, comm)) {
        return stop_watching(request);
    }
    const gpu_tuned_data data = data_of(request);
    const gpu_tuned_match matched = {comm, request->req_status.MPI_SOURCE,
                                     request->req_status.MPI_TAG};
    gpu_tuned_p2p_request* ours =
        gpu_tuned_p2p_request_create(MCA_PML_REQUEST_RECV, &data, &matched, NULL);
    if (ours == NULL) {
        request->req_status.MPI_ERROR = MPI_ERR_NO_MEM;
        return stop_watching(request);
    }
    gpu_tuned_handle_of(ours)->req_complete_cb = on_message;
    gpu_tuned_handle_of(ours)->req_complete_cb_data = request;
    gpu_tuned_p2p_activate(ours);
    gpu_tuned_p2p_resume(ours, request->req_status.MPI_ERROR, &request->req_status);
    return 1;
}

static inline bool has_unusual_end(const ompi_request_t* request) {
    return gpu_tuned_is_unusual(request->req_status.MPI_ERROR, &request->req_status);
}

static int on_complete(ompi_request_t* request) {
    return has_unusual_end(request) ? on_unusual_end(request) : stop_watching(request);
}

static inline void watch(ompi_request_t* request, void* buffer, size_t count,
                         ompi_datatype_t* datatype) {
    if (pml_is_ucx) {
        OBJ_RETAIN(request->req_mpi_object.comm);
        OMPI_DATATYPE_RETAIN(datatype);
    }
    if (OPAL_UNLIKELY(atomic_load_explicit(&free_in_pml, memory_order_relaxed) == NULL)) {
        free_in_pml = request->req_free;
    }
    store_data(request, buffer, count, datatype);
    request->req_free = free_pending;
    opal_atomic_wmb();
    request->req_complete_cb = on_complete;
}

/* For a request that had ended before it was watched. */
static void complete_again(ompi_request_t* request) {
    request->req_complete = REQUEST_PENDING;
    ompi_request_complete(request, true);
}

/* A request that is made as a persistent one is watched before a thread can complete it. */
__attribute__((noinline)) static int irecv_before_threads(RECEIVE_PARAMETERS,
                                                          ompi_request_t** result) {
    const int code = gpu_tuned_real_pml.pml_irecv_init(RECEIVE_ARGUMENTS, result);
    if (code != OMPI_SUCCESS) {
        return code;
    }
    (*result)->req_persistent = false;
    watch(*result, buffer, count, datatype);
    return (*result)->req_start(1, result);
}

int gpu_tuned_irecv_watched(RECEIVE_PARAMETERS, ompi_request_t** result) {
    if (opal_using_threads() && !pml_is_ucx) {
        return irecv_before_threads(RECEIVE_ARGUMENTS, result);
    }
    const int code = gpu_tuned_real_pml.pml_irecv(RECEIVE_ARGUMENTS, result);
    ompi_request_t* request = *result;
    if (code != OMPI_SUCCESS || (REQUEST_COMPLETE(request) && !has_unusual_end(request))) {
        return code;
    }
    watch(request, buffer, count, datatype);
    if (opal_using_threads()) {
        /* UCX completes requests under a lock. After a probe has held that, this one is either
         * complete or will call back. Without a wildcard, the probe searches no queue. */
        gpu_tuned_real_pml.pml_iprobe(0, gpu_tuned_first_p2p_tag(), request->req_mpi_object.comm,
                                      &(int){0}, MPI_STATUS_IGNORE);
    }
    if (OPAL_UNLIKELY(REQUEST_COMPLETE(request)) && request->req_complete_cb != NULL) {
        complete_again(request);
    }
    return OMPI_SUCCESS;
}

void gpu_tuned_watches_open(void) {
    pml_is_ucx = gpu_tuned_pml_is("ucx");
    free_in_pml = NULL;
}
