/* What the wrappers of the PML's functions share. */
#ifndef GPU_TUNED_WRAPPERS_H
#define GPU_TUNED_WRAPPERS_H

#include "mca/component.h"

#include "bridge/p2p.h"

#define RECEIVE_PARAMETERS                                                    \
    void *buffer, size_t count, ompi_datatype_t *datatype, int peer, int tag, \
        ompi_communicator_t *comm
#define RECEIVE_ARGUMENTS buffer, count, datatype, peer, tag, comm

/* Open MPI's own messages, and ours. They are in host memory, or the PML takes them. */
static inline bool gpu_tuned_is_internal_tag(int tag) { return tag < MPI_ANY_TAG; }

static inline int gpu_tuned_p2p_error(gpu_tuned_p2p_result result) {
    return result.pml_code != OMPI_SUCCESS ? result.pml_code : gpu_tuned_mpi_error(result.status);
}

static inline gpu_tuned_arrival gpu_tuned_arrival_of(const ompi_status_public_t* status) {
    return (gpu_tuned_arrival){status->MPI_SOURCE, status->MPI_TAG, status->_ucount};
}

static inline void gpu_tuned_describe_arrival(const gpu_tuned_arrival* arrival,
                                              ompi_status_public_t* status) {
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = arrival->source;
        status->MPI_TAG = arrival->tag;
        status->_ucount = arrival->bytes;
        status->_cancelled = false;
    }
}

static inline bool gpu_tuned_is_behind_gpu_receive(const gpu_tuned_match* from) {
    return !gpu_tuned_surely_has_no_gpu_memory() && gpu_tuned_overlaps_posted_receive(from);
}

/* table.c */
extern mca_pml_base_module_t gpu_tuned_real_pml;
gpu_tuned_peer_kind gpu_tuned_kind_of_peer(void* communicator, int peer);

/* The MTLs of pml/cm do not tell how long a truncated message was. */
extern bool gpu_tuned_pml_hides_lengths;

static inline bool gpu_tuned_length_is_known(int code) {
    return code != MPI_ERR_TRUNCATE || !gpu_tuned_pml_hides_lengths;
}

/* All that most messages pay. If it is false, so are the next two. */
static inline bool gpu_tuned_is_unusual(int code, const ompi_status_public_t* status) {
    return OPAL_UNLIKELY(code != MPI_SUCCESS || status->_ucount == GPU_TUNED_PLACEHOLDER_BYTES);
}

/* For the probe or receive that gave `code` and `status`. It must not have been cancelled. */
static inline bool gpu_tuned_may_be_placeholder(int code, const ompi_status_public_t* status,
                                                ompi_communicator_t* comm) {
    return (code == MPI_SUCCESS || code == MPI_ERR_TRUNCATE) &&
           (status->_ucount == GPU_TUNED_PLACEHOLDER_BYTES || !gpu_tuned_length_is_known(code)) &&
           gpu_tuned_kind_of_peer(comm, status->MPI_SOURCE) != GPU_TUNED_PLAIN_PEER;
}

/* For a receive that the PML has ended. */
static inline bool gpu_tuned_may_have_placeholder(const ompi_request_t* request,
                                                  ompi_communicator_t* comm) {
    const ompi_status_public_t* status = &request->req_status;
    return !status->_cancelled && gpu_tuned_may_be_placeholder(status->MPI_ERROR, status, comm);
}

/* request.c */
typedef struct gpu_tuned_p2p_request {
    mca_pml_base_request_t super; /* fault tolerance casts to this */
    gpu_tuned_data data;
    gpu_tuned_match match;
    gpu_tuned_send_mode mode;
    /* The application holds one, and a started transfer the other. */
    int references;
    /* These three are for a persistent receive. */
    bool is_on_gpu;
    bool is_in_pml;        /* `inner` has been started */
    ompi_request_t* inner; /* may be null */
    /* In MPI_Sendrecv_replace, the receive stands for both. The send points to it. */
    struct gpu_tuned_p2p_request* parent;
    bool has_child;
    int unfinished; /* of the two */
    int error_of_child;
} gpu_tuned_p2p_request;

static inline ompi_request_t* gpu_tuned_handle_of(gpu_tuned_p2p_request* request) {
    return &request->super.req_ompi;
}

void gpu_tuned_p2p_requests_open(void);
void gpu_tuned_p2p_requests_close(void);
/* Null if there is no memory. It is persistent if it has a `start`. */
gpu_tuned_p2p_request* gpu_tuned_p2p_request_create(mca_pml_base_request_type_t type,
                                                    const gpu_tuned_data* data,
                                                    const gpu_tuned_match* match,
                                                    ompi_request_start_fn_t start);
/* To be followed by one gpu_tuned_p2p_finish, once the status is set. */
void gpu_tuned_p2p_activate(gpu_tuned_p2p_request* request);
void gpu_tuned_p2p_finish(gpu_tuned_p2p_request* request);
/* For an active receive, in whose place the PML's has ended with what may be a placeholder. */
void gpu_tuned_p2p_resume(gpu_tuned_p2p_request* request, int code,
                          const ompi_status_public_t* status);
/* As gpu_tuned_pml::complete. */
void gpu_tuned_p2p_complete(void* owner, gpu_tuned_p2p_result result,
                            const gpu_tuned_arrival* arrival);
/* For a blocking call. Frees the request. */
int gpu_tuned_p2p_wait(ompi_request_t* request, ompi_status_public_t* status);

/* send.c */
void gpu_tuned_wrap_sends(void);

/* receive.c */
void gpu_tuned_wrap_receives(void);

/* watch.c */
void gpu_tuned_watches_open(void);
/* As the PML's irecv, but a placeholder is replaced by its message. */
int gpu_tuned_irecv_watched(RECEIVE_PARAMETERS, ompi_request_t** result);

/* probe.c */
void gpu_tuned_wrap_probes(void);
void gpu_tuned_messages_close(void);

#endif
