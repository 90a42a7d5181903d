/* The MPI_Request of a send or a receive. */
#include "mca/p2p/wrappers.h"

#include "mca/object_pool.h"

static gpu_tuned_object_pool pool;

static bool is_receive(const gpu_tuned_p2p_request* request) {
    return request->super.req_type == MCA_PML_REQUEST_RECV;
}

/* Open MPI's own is relaxed, so the last thread to count down might miss what the others wrote. */
static int add_and_fetch(int* counter, int amount) {
    return opal_using_threads() ? __atomic_add_fetch(counter, amount, __ATOMIC_ACQ_REL)
                                : (*counter += amount);
}

static void release(gpu_tuned_p2p_request* request) {
    if (add_and_fetch(&request->references, -1) > 0) {
        return;
    }
    if (request->inner != NULL) {
        request->inner->req_complete_cb = NULL;
        request->inner->req_complete_cb_data = NULL;
        ompi_request_free(&request->inner);
    }
    ompi_request_t* handle = gpu_tuned_handle_of(request);
    ompi_communicator_t* comm = request->match.communicator;
    ompi_datatype_t* datatype = request->data.datatype;
    OMPI_REQUEST_FINI(handle);
    gpu_tuned_pool_return(&pool, request);
    OMPI_DATATYPE_RELEASE(datatype);
    OBJ_RELEASE(comm);
}

static int free_request(ompi_request_t** handle) {
    release((gpu_tuned_p2p_request*)*handle);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/* As with the PMLs, a send cannot be cancelled. */
static int cancel_request(ompi_request_t* handle, int complete) {
    (void)complete;
    gpu_tuned_p2p_request* request = (gpu_tuned_p2p_request*)handle;
    if (REQUEST_COMPLETE(handle) || !is_receive(request)) {
        return OMPI_SUCCESS;
    }
    if (request->is_in_pml) {
        return ompi_request_cancel(request->inner);
    }
    gpu_tuned_cancel_receive(request);
    return OMPI_SUCCESS;
}

static void construct(gpu_tuned_p2p_request* request) {
    ompi_request_t* handle = gpu_tuned_handle_of(request);
    handle->req_type = OMPI_REQUEST_PML;
    handle->req_free = free_request;
    handle->req_cancel = cancel_request;
}

static OBJ_CLASS_INSTANCE(gpu_tuned_p2p_request, mca_pml_base_request_t, construct, NULL);

gpu_tuned_p2p_request* gpu_tuned_p2p_request_create(mca_pml_base_request_type_t type,
                                                    const gpu_tuned_data* data,
                                                    const gpu_tuned_match* match,
                                                    ompi_request_start_fn_t start) {
    gpu_tuned_p2p_request* request = gpu_tuned_pool_take(&pool);
    if (request == NULL) {
        return NULL;
    }
    ompi_request_t* handle = gpu_tuned_handle_of(request);
    OMPI_REQUEST_INIT(handle, start != NULL);
    handle->req_start = start;
    handle->req_mpi_object.comm = request->super.req_comm = match->communicator;
    request->super.req_type = type;
    request->super.req_peer = match->peer;
    request->super.req_tag = match->tag;
    request->data = *data;
    request->match = *match;
    request->references = 1;
    request->is_on_gpu = request->is_in_pml = request->has_child = false;
    request->inner = NULL;
    request->parent = NULL;
    OBJ_RETAIN(handle->req_mpi_object.comm);
    OMPI_DATATYPE_RETAIN((ompi_datatype_t*)data->datatype);
    return request;
}

void gpu_tuned_p2p_activate(gpu_tuned_p2p_request* request) {
    add_and_fetch(&request->references, 1);
    gpu_tuned_handle_of(request)->req_status = ompi_status_empty;
    gpu_tuned_mark_active(gpu_tuned_handle_of(request));
}

void gpu_tuned_p2p_finish(gpu_tuned_p2p_request* request) {
    ompi_request_t* handle = gpu_tuned_handle_of(request);
    if (OPAL_UNLIKELY(request->parent != NULL)) {
        gpu_tuned_p2p_request* child = request;
        request = child->parent;
        request->error_of_child = handle->req_status.MPI_ERROR;
        handle = gpu_tuned_handle_of(request);
        release(child);
    }
    if (OPAL_UNLIKELY(request->has_child)) {
        if (add_and_fetch(&request->unfinished, -1) > 0) {
            return;
        }
        if (handle->req_status.MPI_ERROR == MPI_SUCCESS) {
            handle->req_status.MPI_ERROR = request->error_of_child;
        }
    }
    gpu_tuned_signal_completion(handle);
    release(request);
}

void gpu_tuned_p2p_resume(gpu_tuned_p2p_request* request, int code,
                          const ompi_status_public_t* status) {
    const gpu_tuned_match matched = {request->match.communicator, status->MPI_SOURCE,
                                     status->MPI_TAG};
    gpu_tuned_resume_receive(&request->data, &matched, gpu_tuned_length_is_known(code), request);
}

void gpu_tuned_p2p_complete(void* owner, gpu_tuned_p2p_result result,
                            const gpu_tuned_arrival* arrival) {
    ompi_status_public_t* status = &gpu_tuned_handle_of(owner)->req_status;
    if (arrival != NULL) {
        gpu_tuned_describe_arrival(arrival, status);
    } else if (is_receive(owner)) {
        status->_cancelled = result.status == GPU_TUNED_OK;
    } else {
        /* pml/ob1 reports success for a send that a revoked communicator has dropped. */
        gpu_tuned_fault_ends(gpu_tuned_handle_of(owner));
    }
    /* Otherwise an error that Open MPI has set for a fault stands. */
    if (result.status != GPU_TUNED_OK || gpu_tuned_awaits_failed_rank(status->MPI_ERROR)) {
        status->MPI_ERROR = gpu_tuned_p2p_error(result);
    }
    gpu_tuned_p2p_finish(owner);
}

int gpu_tuned_p2p_wait(ompi_request_t* request, ompi_status_public_t* status) {
    int code = ompi_request_wait(&request, status);
    if (gpu_tuned_awaits_failed_rank(code)) {
        ompi_request_cancel(request);
        code = GPU_TUNED_ERR_PROC_FAILED;
    }
    if (request != MPI_REQUEST_NULL) { /* one that has failed is left to its caller */
        ompi_request_free(&request);
    }
    return code;
}

void gpu_tuned_p2p_requests_open(void) {
    gpu_tuned_pool_open(&pool, OBJ_CLASS(gpu_tuned_p2p_request));
}

void gpu_tuned_p2p_requests_close(void) { gpu_tuned_pool_close(&pool); }
