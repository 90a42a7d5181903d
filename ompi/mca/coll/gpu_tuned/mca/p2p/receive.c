/* The wrappers of the PML's receives. One into host memory goes to the PML, and is ours only if it
 * meets a placeholder there. Any may, since its sender may have a GPU although this rank has none.
 */
#include "mca/p2p/wrappers.h"

#define RECEIVE_PARAMETERS                                                    \
    void *buffer, size_t count, ompi_datatype_t *datatype, int peer, int tag, \
        ompi_communicator_t *comm
#define RECEIVE_ARGUMENTS buffer, count, datatype, peer, tag, comm

/* Its persistent receives are not safe with threads. */
static bool pml_is_ucx;

static inline bool is_on_gpu(const gpu_tuned_data* data) {
    return !gpu_tuned_surely_has_no_gpu_memory() && gpu_tuned_serves_receive(data);
}

static inline bool is_ours(const gpu_tuned_data* data, const gpu_tuned_match* from) {
    return is_on_gpu(data) || gpu_tuned_is_behind_gpu_receive(from);
}

static void resume(gpu_tuned_p2p_request* request, const ompi_status_public_t* status) {
    const gpu_tuned_match matched = {request->match.communicator, status->MPI_SOURCE,
                                     status->MPI_TAG};
    gpu_tuned_resume_receive(&request->data, &matched, request);
}

/* It returns 1, so that the PML does not touch a request that may have been freed by then. */
static int on_inner_complete(ompi_request_t* inner) {
    gpu_tuned_p2p_request* request = inner->req_complete_cb_data;
    const ompi_status_public_t* status = &inner->req_status;
    request->is_in_pml = false;
    if (OPAL_UNLIKELY(status->_cancelled)) {
        gpu_tuned_p2p_complete(request, (gpu_tuned_p2p_result){0}, NULL);
    } else if (gpu_tuned_is_placeholder(status->MPI_ERROR, status, request->match.communicator)) {
        resume(request, status);
    } else {
        gpu_tuned_handle_of(request)->req_status = *status;
        gpu_tuned_p2p_finish(request);
    }
    return 1;
}

static void set_callback(gpu_tuned_p2p_request* request) {
    request->inner->req_complete_cb_data = request;
    request->inner->req_complete_cb = on_inner_complete;
}

/* For an inner request that has been started. With threads, that is one of pml/ucx, which completes
 * requests under a lock. After a probe has held that, it is either complete or will call back. */
static void watch(gpu_tuned_p2p_request* request) {
    ompi_request_t* inner = request->inner;
    request->is_in_pml = true;
    set_callback(request);
    if (opal_using_threads()) {
        int found = 0;
        gpu_tuned_real_pml.pml_iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, request->match.communicator,
                                      &found, MPI_STATUS_IGNORE);
    }
    if (REQUEST_COMPLETE(inner)) {
        inner->req_complete_cb = NULL;
        on_inner_complete(inner);
    }
}

/* A persistent inner request can get its callback before another thread could complete it. */
static int start_in_pml(gpu_tuned_p2p_request* request) {
    const gpu_tuned_data* data = &request->data;
    const gpu_tuned_match* from = &request->match;
    const bool is_persistent =
        opal_using_threads() ? !pml_is_ucx : gpu_tuned_handle_of(request)->req_persistent;
    if (request->inner != NULL && !(is_persistent && request->inner->req_persistent)) {
        ompi_request_free(&request->inner);
        request->inner = NULL;
    }
    if (request->inner == NULL) {
        const int code =
            (is_persistent ? gpu_tuned_real_pml.pml_irecv_init : gpu_tuned_real_pml.pml_irecv)(
                data->address, data->count, data->datatype, from->peer, from->tag,
                from->communicator, &request->inner);
        if (code != OMPI_SUCCESS) {
            return code;
        }
    }
    if (!is_persistent) {
        watch(request);
        return OMPI_SUCCESS;
    }
    request->is_in_pml = true;
    set_callback(request);
    return request->inner->req_start(1, &request->inner);
}

void gpu_tuned_p2p_start_receive(gpu_tuned_p2p_request* request) {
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
        gpu_tuned_p2p_start_receive((gpu_tuned_p2p_request*)requests[i]);
    }
    return OMPI_SUCCESS;
}

/* Starts it, unless it is persistent. */
static int create(const gpu_tuned_data* data, const gpu_tuned_match* from, bool on_gpu,
                  ompi_request_start_fn_t start, ompi_request_t** result) {
    gpu_tuned_p2p_request* request =
        gpu_tuned_p2p_request_create(MCA_PML_REQUEST_RECV, data, from, start);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    request->is_on_gpu = on_gpu;
    *result = gpu_tuned_handle_of(request);
    if (start == NULL) {
        gpu_tuned_p2p_start_receive(request);
    }
    return OMPI_SUCCESS;
}

/* With fault tolerance there are no placeholders, and the PML's requests handle faults best. */
static int wrapped_irecv(RECEIVE_PARAMETERS, ompi_request_t** result) {
    const gpu_tuned_data data = {buffer, count, datatype};
    const gpu_tuned_match from = {comm, peer, tag};
    if (gpu_tuned_is_internal_tag(tag) ||
        (gpu_tuned_tolerates_faults() && !is_ours(&data, &from))) {
        return gpu_tuned_real_pml.pml_irecv(RECEIVE_ARGUMENTS, result);
    }
    return create(&data, &from, is_on_gpu(&data), NULL, result);
}

static int wrapped_irecv_init(RECEIVE_PARAMETERS, ompi_request_t** result) {
    if (gpu_tuned_is_internal_tag(tag)) {
        return gpu_tuned_real_pml.pml_irecv_init(RECEIVE_ARGUMENTS, result);
    }
    const gpu_tuned_data data = {buffer, count, datatype};
    return create(&data, &(gpu_tuned_match){comm, peer, tag}, is_on_gpu(&data), start_persistent,
                  result);
}

/* `met` is the status of a placeholder that it has met, or null. */
__attribute__((noinline)) static int receive_ourselves(RECEIVE_PARAMETERS,
                                                       const ompi_status_public_t* met,
                                                       ompi_status_public_t* status) {
    gpu_tuned_p2p_request* request = gpu_tuned_p2p_request_create(
        MCA_PML_REQUEST_RECV, &(gpu_tuned_data){buffer, count, datatype},
        &(gpu_tuned_match){comm, peer, tag}, NULL);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    gpu_tuned_p2p_activate(request);
    if (met != NULL) {
        resume(request, met);
    } else {
        gpu_tuned_start_receive(&request->data, &request->match, request);
    }
    return gpu_tuned_p2p_wait(gpu_tuned_handle_of(request), status);
}

static int wrapped_recv(RECEIVE_PARAMETERS, ompi_status_public_t* status) {
    if (gpu_tuned_is_internal_tag(tag)) {
        return gpu_tuned_real_pml.pml_recv(RECEIVE_ARGUMENTS, status);
    }
    if (!gpu_tuned_surely_has_no_gpu_memory() &&
        is_ours(&(gpu_tuned_data){buffer, count, datatype}, &(gpu_tuned_match){comm, peer, tag})) {
        return receive_ourselves(RECEIVE_ARGUMENTS, NULL, status);
    }
    ompi_status_public_t own;
    ompi_status_public_t* met = status != MPI_STATUS_IGNORE ? status : &own;
    const int code = gpu_tuned_real_pml.pml_recv(RECEIVE_ARGUMENTS, met);
    return gpu_tuned_is_placeholder(code, met, comm)
               ? receive_ourselves(RECEIVE_ARGUMENTS, met, status)
               : code;
}

void gpu_tuned_wrap_receives(void) {
    pml_is_ucx = gpu_tuned_pml_is("ucx");
    mca_pml.pml_recv = wrapped_recv;
    mca_pml.pml_irecv = wrapped_irecv;
    mca_pml.pml_irecv_init = wrapped_irecv_init;
}
