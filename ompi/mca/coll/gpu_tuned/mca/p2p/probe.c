/* The wrappers of the PML's probes, and of the receives of what they have matched. */
#include "mca/p2p/wrappers.h"

#include "mca/object_pool.h"

/* The PML's own message does not tell its tag. */
typedef struct {
    ompi_message_t super;
    gpu_tuned_arrival arrival;
    ompi_message_t* inner; /* or else */
    gpu_tuned_rts* rts;
} matched_message;

static OBJ_CLASS_INSTANCE(matched_message, ompi_message_t, NULL, NULL);

static gpu_tuned_object_pool pool;

/* It is a matched probe, unless `message` is null. */
static int probe_in_pml(const gpu_tuned_match* from, bool blocks, int* found,
                        ompi_message_t** message, ompi_status_public_t* status) {
    const mca_pml_base_module_t* pml = &gpu_tuned_real_pml;
    ompi_communicator_t* comm = from->communicator;
    *found = 1;
    if (message == NULL) {
        return blocks ? pml->pml_probe(from->peer, from->tag, comm, status)
                      : pml->pml_iprobe(from->peer, from->tag, comm, found, status);
    }
    return blocks ? pml->pml_mprobe(from->peer, from->tag, comm, message, status)
                  : pml->pml_improbe(from->peer, from->tag, comm, found, message, status);
}

static int probe_ourselves(const gpu_tuned_match* from, bool blocks, int* found,
                           ompi_message_t** message, ompi_status_public_t* status) {
    for (;;) {
        bool is_there = false;
        gpu_tuned_arrival arrival;
        int code =
            gpu_tuned_p2p_error(gpu_tuned_iprobe(from, &is_there, &arrival, (void**)message));
        *found = is_there;
        if (is_there) {
            gpu_tuned_describe_arrival(&arrival, status);
        } else if (code == OMPI_SUCCESS && blocks) {
            code = gpu_tuned_fault_of_probe(from->communicator, from->peer);
        }
        if (is_there || code != OMPI_SUCCESS || !blocks) {
            return code;
        }
        opal_progress();
    }
}

static int probe(const gpu_tuned_match* from, bool blocks, int* found,
                 ompi_status_public_t* status) {
    if (gpu_tuned_is_internal_tag(from->tag)) {
        return probe_in_pml(from, blocks, found, NULL, status);
    }
    if (!gpu_tuned_is_behind_gpu_receive(from)) {
        ompi_status_public_t own;
        ompi_status_public_t* met = status != MPI_STATUS_IGNORE ? status : &own;
        const int code = probe_in_pml(from, blocks, found, NULL, met);
        if (!*found || !gpu_tuned_may_be_placeholder(code, met, from->communicator)) {
            return code;
        }
    }
    return probe_ourselves(from, blocks, found, NULL, status);
}

static int match(const gpu_tuned_match* from, bool blocks, int* found, ompi_message_t** result,
                 ompi_status_public_t* status) {
    if (gpu_tuned_is_internal_tag(from->tag)) {
        return probe_in_pml(from, blocks, found, result, status);
    }
    ompi_communicator_t* comm = from->communicator;
    ompi_message_t* inner = NULL;
    ompi_status_public_t met = ompi_status_empty;
    int code = (gpu_tuned_is_behind_gpu_receive(from) ? probe_ourselves : probe_in_pml)(
        from, blocks, found, &inner, &met);
    *result = MPI_MESSAGE_NULL;
    if (code != OMPI_SUCCESS || !*found) {
        return code;
    }
    matched_message* message = gpu_tuned_pool_take(&pool);
    if (message == NULL) {
        return MPI_ERR_NO_MEM;
    }
    message->arrival = gpu_tuned_arrival_of(&met);
    message->inner = inner;
    message->rts = NULL;
    if (gpu_tuned_may_be_placeholder(code, &met, comm)) {
        message->inner = NULL;
        code =
            gpu_tuned_p2p_error(gpu_tuned_claim_rts(comm, inner, &message->arrival, &message->rts));
    }
    if (code != OMPI_SUCCESS) {
        gpu_tuned_pool_return(&pool, message);
        return code;
    }
    message->super.comm = comm;
    OBJ_RETAIN(comm);
    gpu_tuned_describe_arrival(&message->arrival, status);
    *result = &message->super;
    return OMPI_SUCCESS;
}

static void release(matched_message* message) {
    ompi_message_t* handle = &message->super;
    ompi_communicator_t* comm = handle->comm;
    if (handle->m_f_to_c_index != MPI_UNDEFINED) {
        opal_pointer_array_set_item(&ompi_message_f_to_c_table, handle->m_f_to_c_index, NULL);
        handle->m_f_to_c_index = MPI_UNDEFINED;
    }
    gpu_tuned_pool_return(&pool, message);
    OBJ_RELEASE(comm);
}

static int receive_ourselves(const gpu_tuned_data* data, const matched_message* message,
                             ompi_request_t** result) {
    const gpu_tuned_match from = {message->super.comm, message->arrival.source,
                                  message->arrival.tag};
    gpu_tuned_p2p_request* request =
        gpu_tuned_p2p_request_create(MCA_PML_REQUEST_RECV, data, &from, NULL);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *result = gpu_tuned_handle_of(request);
    gpu_tuned_p2p_activate(request);
    gpu_tuned_start_matched_receive(data, from.communicator, &message->arrival, message->inner,
                                    message->rts, request);
    return OMPI_SUCCESS;
}

/* pml/ucx leaves the request's communicator unset, and Open MPI 5's MPI_Waitall reads it. */
static int imrecv_in_pml(const gpu_tuned_data* data, ompi_message_t** message,
                         ompi_request_t** result) {
    ompi_communicator_t* comm = (*message)->comm;
    const int code =
        gpu_tuned_real_pml.pml_imrecv(data->address, data->count, data->datatype, message, result);
    if (code == OMPI_SUCCESS) {
        (*result)->req_mpi_object.comm = comm;
    }
    return code;
}

/* It blocks, unless there is a `result`. */
static int receive(const gpu_tuned_data* data, ompi_message_t** handle, ompi_request_t** result,
                   ompi_status_public_t* status) {
    const bool is_wrapped = ((opal_object_t*)*handle)->obj_class == OBJ_CLASS(matched_message);
    matched_message* message = is_wrapped ? (matched_message*)*handle : NULL;
    int code = OMPI_SUCCESS;
    if (is_wrapped && (message->rts != NULL || gpu_tuned_serves_receive(data))) {
        ompi_request_t* request = NULL;
        code = receive_ourselves(data, message, result != NULL ? result : &request);
        code = request != NULL ? gpu_tuned_p2p_wait(request, status) : code;
    } else {
        ompi_message_t** inner = is_wrapped ? &message->inner : handle;
        code = result != NULL ? imrecv_in_pml(data, inner, result)
                              : gpu_tuned_real_pml.pml_mrecv(data->address, data->count,
                                                             data->datatype, inner, status);
    }
    if (is_wrapped) {
        release(message);
        *handle = MPI_MESSAGE_NULL;
    }
    return code;
}

static int wrapped_iprobe(int peer, int tag, ompi_communicator_t* comm, int* found,
                          ompi_status_public_t* status) {
    return probe(&(gpu_tuned_match){comm, peer, tag}, false, found, status);
}

static int wrapped_probe(int peer, int tag, ompi_communicator_t* comm,
                         ompi_status_public_t* status) {
    return probe(&(gpu_tuned_match){comm, peer, tag}, true, &(int){0}, status);
}

static int wrapped_improbe(int peer, int tag, ompi_communicator_t* comm, int* found,
                           ompi_message_t** message, ompi_status_public_t* status) {
    return match(&(gpu_tuned_match){comm, peer, tag}, false, found, message, status);
}

static int wrapped_mprobe(int peer, int tag, ompi_communicator_t* comm, ompi_message_t** message,
                          ompi_status_public_t* status) {
    return match(&(gpu_tuned_match){comm, peer, tag}, true, &(int){0}, message, status);
}

static int wrapped_imrecv(void* buffer, size_t count, ompi_datatype_t* datatype,
                          ompi_message_t** message, ompi_request_t** result) {
    return receive(&(gpu_tuned_data){buffer, count, datatype}, message, result, NULL);
}

static int wrapped_mrecv(void* buffer, size_t count, ompi_datatype_t* datatype,
                         ompi_message_t** message, ompi_status_public_t* status) {
    return receive(&(gpu_tuned_data){buffer, count, datatype}, message, NULL, status);
}

void gpu_tuned_wrap_probes(void) {
    gpu_tuned_pool_open(&pool, OBJ_CLASS(matched_message));
    mca_pml.pml_iprobe = wrapped_iprobe;
    mca_pml.pml_probe = wrapped_probe;
    mca_pml.pml_improbe = wrapped_improbe;
    mca_pml.pml_mprobe = wrapped_mprobe;
    mca_pml.pml_imrecv = wrapped_imrecv;
    mca_pml.pml_mrecv = wrapped_mrecv;
}

void gpu_tuned_messages_close(void) { gpu_tuned_pool_close(&pool); }
