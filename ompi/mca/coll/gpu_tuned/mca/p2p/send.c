/* The wrappers of the PML's sends. */
#include "mca/p2p/wrappers.h"

#define SEND_PARAMETERS                                                             \
    const void *buffer, size_t count, ompi_datatype_t *datatype, int peer, int tag, \
        mca_pml_base_send_mode_t mode, ompi_communicator_t *comm
#define SEND_ARGUMENTS buffer, count, datatype, peer, tag, mode, comm

/* All that a job without GPUs pays. */
static inline bool surely_goes_to_pml(size_t count, const ompi_datatype_t* datatype, int tag) {
    return OPAL_LIKELY(count * datatype->super.size != GPU_TUNED_PLACEHOLDER_BYTES &&
                       gpu_tuned_surely_has_no_gpu_memory()) ||
           gpu_tuned_is_internal_tag(tag);
}

static bool is_ours(SEND_PARAMETERS) {
    (void)mode;
    return gpu_tuned_serves_send(&(gpu_tuned_data){(void*)buffer, count, datatype},
                                 count * datatype->super.size, &(gpu_tuned_match){comm, peer, tag});
}

/* Null if there is no memory. A ready send is a standard one, as MPI allows. */
static gpu_tuned_p2p_request* create(SEND_PARAMETERS, ompi_request_start_fn_t start) {
    gpu_tuned_p2p_request* request = gpu_tuned_p2p_request_create(
        MCA_PML_REQUEST_SEND, &(gpu_tuned_data){(void*)buffer, count, datatype},
        &(gpu_tuned_match){comm, peer, tag}, start);
    if (request != NULL) {
        request->mode = mode == MCA_PML_BASE_SEND_SYNCHRONOUS ? GPU_TUNED_SYNCHRONOUS
                        : mode == MCA_PML_BASE_SEND_BUFFERED  ? GPU_TUNED_BUFFERED
                                                              : GPU_TUNED_STANDARD;
    }
    return request;
}

/* The error, if it has failed at once. */
static int start(gpu_tuned_p2p_request* request) {
    const ompi_request_t* handle = gpu_tuned_handle_of(request);
    gpu_tuned_p2p_activate(request);
    gpu_tuned_start_send(&request->data, &request->match, request->mode, false, request);
    return REQUEST_COMPLETE(handle) ? handle->req_status.MPI_ERROR : OMPI_SUCCESS;
}

/* An error shows when the request is completed. */
static int start_persistent(size_t count, ompi_request_t** requests) {
    for (size_t i = 0; i < count; ++i) {
        start((gpu_tuned_p2p_request*)requests[i]);
    }
    return OMPI_SUCCESS;
}

static int isend_ourselves(SEND_PARAMETERS, ompi_request_t** result) {
    gpu_tuned_p2p_request* request = create(SEND_ARGUMENTS, NULL);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *result = gpu_tuned_handle_of(request);
    const int code = start(request);
    if (code != OMPI_SUCCESS) {
        ompi_request_free(result);
    }
    return code;
}

/* Out of line, so that the wrappers save no registers. */
__attribute__((noinline)) static int isend_slowly(SEND_PARAMETERS, ompi_request_t** result) {
    return is_ours(SEND_ARGUMENTS) ? isend_ourselves(SEND_ARGUMENTS, result)
                                   : gpu_tuned_real_pml.pml_isend(SEND_ARGUMENTS, result);
}

__attribute__((noinline)) static int send_slowly(SEND_PARAMETERS) {
    if (!is_ours(SEND_ARGUMENTS)) {
        return gpu_tuned_real_pml.pml_send(SEND_ARGUMENTS);
    }
    ompi_request_t* request = NULL;
    const int code = isend_ourselves(SEND_ARGUMENTS, &request);
    return code != OMPI_SUCCESS ? code : gpu_tuned_p2p_wait(request, MPI_STATUS_IGNORE);
}

static int wrapped_send(SEND_PARAMETERS) {
    return surely_goes_to_pml(count, datatype, tag) ? gpu_tuned_real_pml.pml_send(SEND_ARGUMENTS)
                                                    : send_slowly(SEND_ARGUMENTS);
}

static int wrapped_isend(SEND_PARAMETERS, ompi_request_t** result) {
    return surely_goes_to_pml(count, datatype, tag)
               ? gpu_tuned_real_pml.pml_isend(SEND_ARGUMENTS, result)
               : isend_slowly(SEND_ARGUMENTS, result);
}

static int wrapped_isend_init(SEND_PARAMETERS, ompi_request_t** result) {
    if (surely_goes_to_pml(count, datatype, tag) || !is_ours(SEND_ARGUMENTS)) {
        return gpu_tuned_real_pml.pml_isend_init(SEND_ARGUMENTS, result);
    }
    gpu_tuned_p2p_request* request = create(SEND_ARGUMENTS, start_persistent);
    *result = request != NULL ? gpu_tuned_handle_of(request) : MPI_REQUEST_NULL;
    return request != NULL ? OMPI_SUCCESS : MPI_ERR_NO_MEM;
}

void gpu_tuned_wrap_sends(void) {
    mca_pml.pml_send = wrapped_send;
    mca_pml.pml_isend = wrapped_isend;
    mca_pml.pml_isend_init = wrapped_isend_init;
}
