/* The wrappers of the PML's receives. One into host memory goes to the PML, and is ours only if it
 * meets a placeholder there. Any may, since its sender may have a GPU although this rank has none.
 */
#include "mca/p2p/wrappers.h"

static inline bool is_on_gpu(const gpu_tuned_data* data) {
    return !gpu_tuned_surely_has_no_gpu_memory() && gpu_tuned_serves_receive(data);
}

static inline bool is_ours(const gpu_tuned_data* data, const gpu_tuned_match* from) {
    return is_on_gpu(data) || gpu_tuned_is_behind_gpu_receive(from);
}

/* It returns 1, so that the PML does not touch a request that may have been freed by then. */
static int on_inner_complete(ompi_request_t* inner) {
    gpu_tuned_p2p_request* request = inner->req_complete_cb_data;
    const ompi_status_public_t* status = &inner->req_status;
    request->is_in_pml = false;
    if (gpu_tuned_may_have_placeholder(inner, request->match.communicator)) {
        gpu_tuned_p2p_resume(request, status->MPI_ERROR, status);
    } else {
        gpu_tuned_handle_of(request)->req_status = *status;
        gpu_tuned_p2p_finish(request);
    }
    return 1;
}

/* A persistent receive cannot be watched as others are: at its start it may have to wait behind a
 * receive on a GPU, and osc/pt2pt gives it a callback of its own. */
static int start_in_pml(gpu_tuned_p2p_request* request) {
    const gpu_tuned_data* data = &request->data;
    const gpu_tuned_match* from = &request->match;
    if (request->inner == NULL) {
        const int code = gpu_tuned_real_pml.pml_irecv_init(data->address, data->count,
                                                           data->datatype, from->peer, from->tag,
                                                           from->communicator, &request->inner);
        if (code != OMPI_SUCCESS) {
            return code;
        }
    }
    request->is_in_pml = true;
    request->inner->req_complete_cb_data = request;
    request->inner->req_complete_cb = on_inner_complete;
    return request->inner->req_start(1, &request->inner);
}

static void start(gpu_tuned_p2p_request* request) {
    gpu_tuned_p2p_activate(request);
    if (request->is_on_gpu || gpu_tuned_is_behind_gpu_receive(&request->match)) {
        gpu_tuned_start_receive(&request->data, &request->match, request);
        return;
    }
    const int code = start_in_pml(request);
    if (code != OMPI_SUCCESS) {
        gpu_tuned_p2p_complete(request, (gpu_tuned_p2p_result){GPU_TUNED_FAILED, code}, NULL);
    }
}

static int start_persistent(size_t count, ompi_request_t** requests) {
    for (size_t i = 0; i < count; ++i) {
        start((gpu_tuned_p2p_request*)requests[i]);
    }
    return OMPI_SUCCESS;
}

static int wrapped_irecv_init(RECEIVE_PARAMETERS, ompi_request_t** result) {
    if (gpu_tuned_is_internal_tag(tag)) {
        return gpu_tuned_real_pml.pml_irecv_init(RECEIVE_ARGUMENTS, result);
    }
    gpu_tuned_p2p_request* request = gpu_tuned_p2p_request_create(
        MCA_PML_REQUEST_RECV, &(gpu_tuned_data){buffer, count, datatype},
        &(gpu_tuned_match){comm, peer, tag}, start_persistent);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    request->is_on_gpu = is_on_gpu(&request->data);
    *result = gpu_tuned_handle_of(request);
    return OMPI_SUCCESS;
}

/* Null if there is no memory. */
static gpu_tuned_p2p_request* create_active(const gpu_tuned_data* data,
                                            const gpu_tuned_match* from) {
    gpu_tuned_p2p_request* request =
        gpu_tuned_p2p_request_create(MCA_PML_REQUEST_RECV, data, from, NULL);
    if (request != NULL) {
        gpu_tuned_p2p_activate(request);
    }
    return request;
}

static int irecv_ourselves(const gpu_tuned_data* data, const gpu_tuned_match* from,
                           ompi_request_t** result) {
    gpu_tuned_p2p_request* request = create_active(data, from);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *result = gpu_tuned_handle_of(request);
    gpu_tuned_start_receive(data, from, request);
    return OMPI_SUCCESS;
}

/* These three are out of line, so that the wrappers save no registers. */
__attribute__((noinline)) static int irecv_slowly(RECEIVE_PARAMETERS, ompi_request_t** result) {
    const gpu_tuned_data data = {buffer, count, datatype};
    const gpu_tuned_match from = {comm, peer, tag};
    return is_ours(&data, &from) ? irecv_ourselves(&data, &from, result)
                                 : gpu_tuned_irecv_watched(RECEIVE_ARGUMENTS, result);
}

typedef struct {
    gpu_tuned_data data;
    ompi_communicator_t* comm;
    ompi_status_public_t* status;
    ompi_status_public_t if_ignored;
} blocking_receive;

__attribute__((noinline)) static int end_unusual(int code, blocking_receive* receive) {
    ompi_status_public_t* status = receive->status;
    if (!gpu_tuned_may_be_placeholder(code, status, receive->comm)) {
        return code;
    }
    gpu_tuned_p2p_request* request = create_active(
        &receive->data, &(gpu_tuned_match){receive->comm, status->MPI_SOURCE, status->MPI_TAG});
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    gpu_tuned_p2p_resume(request, code, status);
    return gpu_tuned_p2p_wait(gpu_tuned_handle_of(request), status);
}

static inline int receive_in_pml(RECEIVE_PARAMETERS, ompi_status_public_t* status) {
    blocking_receive receive;
    receive.data = (gpu_tuned_data){buffer, count, datatype};
    receive.comm = comm;
    receive.status = status != MPI_STATUS_IGNORE ? status : &receive.if_ignored;
    const int code = gpu_tuned_real_pml.pml_recv(RECEIVE_ARGUMENTS, receive.status);
    return gpu_tuned_is_unusual(code, receive.status) ? end_unusual(code, &receive) : code;
}

__attribute__((noinline)) static int receive_slowly(RECEIVE_PARAMETERS,
                                                    ompi_status_public_t* status) {
    const gpu_tuned_data data = {buffer, count, datatype};
    const gpu_tuned_match from = {comm, peer, tag};
    if (!is_ours(&data, &from)) {
        return receive_in_pml(RECEIVE_ARGUMENTS, status);
    }
    ompi_request_t* request = NULL;
    const int code = irecv_ourselves(&data, &from, &request);
    return code != OMPI_SUCCESS ? code : gpu_tuned_p2p_wait(request, status);
}

static int wrapped_irecv(RECEIVE_PARAMETERS, ompi_request_t** result) {
    if (gpu_tuned_is_internal_tag(tag)) {
        return gpu_tuned_real_pml.pml_irecv(RECEIVE_ARGUMENTS, result);
    }
    return gpu_tuned_surely_has_no_gpu_memory() ? gpu_tuned_irecv_watched(RECEIVE_ARGUMENTS, result)
                                                : irecv_slowly(RECEIVE_ARGUMENTS, result);
}

static int wrapped_recv(RECEIVE_PARAMETERS, ompi_status_public_t* status) {
    if (gpu_tuned_is_internal_tag(tag)) {
        return gpu_tuned_real_pml.pml_recv(RECEIVE_ARGUMENTS, status);
    }
    return OPAL_LIKELY(gpu_tuned_surely_has_no_gpu_memory())
               ? receive_in_pml(RECEIVE_ARGUMENTS, status)
               : receive_slowly(RECEIVE_ARGUMENTS, status);
}

void gpu_tuned_wrap_receives(void) {
    mca_pml.pml_recv = wrapped_recv;
    mca_pml.pml_irecv = wrapped_irecv;
    mca_pml.pml_irecv_init = wrapped_irecv_init;
}
