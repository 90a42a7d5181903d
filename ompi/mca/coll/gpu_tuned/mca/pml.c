/* Point-to-point messages, tags, and who the ranks are. */
#include "mca/component.h"

const char* gpu_tuned_name_of(void* communicator) {
    const char* name = ((ompi_communicator_t*)communicator)->c_name;
    return name != NULL ? name : "";
}

int gpu_tuned_rank_in_job(void* communicator, int rank) {
    ompi_communicator_t* comm = communicator;
    return (int)ompi_group_get_proc_name(comm->c_local_group, rank).vpid;
}

int gpu_tuned_first_rank_on_this_node(void* communicator) {
    ompi_communicator_t* comm = communicator;
    for (int rank = 0; rank < ompi_comm_rank(comm); ++rank) {
        /* A peer that has no process object yet is on another node. */
        const ompi_proc_t* peer = ompi_group_peer_lookup_existing(comm->c_local_group, rank);
        if (peer != NULL && OPAL_PROC_ON_LOCAL_NODE(peer->super.proc_flags)) {
            return rank;
        }
    }
    return ompi_comm_rank(comm);
}

/* Open MPI's counter runs to -2^30, but pml/ucx keeps 24 bits of a tag, and would match the rest
 * with the application's. */
int gpu_tuned_reserve_tags(void* communicator, int count) {
    ompi_communicator_t* comm = communicator;
    if (comm->c_nbc_tag - count < -mca_pml.pml_max_tag) {
        comm->c_nbc_tag = MCA_COLL_BASE_TAG_NONBLOCKING_BASE;
    }
    return ompi_coll_base_nbc_reserve_tags(comm, count);
}

int gpu_tuned_pml_send(void* communicator, const void* data, size_t bytes, int peer, int tag,
                       void** request) {
    return MCA_PML_CALL(isend(data, bytes, MPI_BYTE, peer, tag, MCA_PML_BASE_SEND_STANDARD,
                              communicator, (ompi_request_t**)request));
}

int gpu_tuned_pml_receive(void* communicator, void* data, size_t bytes, int peer, int tag,
                          void** request) {
    return MCA_PML_CALL(
        irecv(data, bytes, MPI_BYTE, peer, tag, communicator, (ompi_request_t**)request));
}

int gpu_tuned_pml_test(void* request, bool* complete, size_t* bytes) {
    ompi_request_t* pending = request;
    *complete = REQUEST_COMPLETE(pending);
    if (!*complete) {
        return OMPI_SUCCESS;
    }
    opal_atomic_rmb();
    *bytes = pending->req_status._ucount;
    const int code = pending->req_status.MPI_ERROR;
    ompi_request_free(&pending);
    return code;
}

void gpu_tuned_pml_abandon(void* request) {
    ompi_request_t* pending = request;
    ompi_request_cancel(pending);
    ompi_request_free(&pending);
}

gpu_tuned_status gpu_tuned_standing(void* communicator) {
    const int fault = gpu_tuned_fault_of(communicator);
    if (fault == MPI_SUCCESS) {
        return GPU_TUNED_OK;
    }
    return fault == GPU_TUNED_ERR_REVOKED ? GPU_TUNED_REVOKED : GPU_TUNED_RANK_FAILED;
}

bool gpu_tuned_pml_withdraw(void* request) {
    ompi_request_t* pending = request;
    return REQUEST_COMPLETE(pending) || gpu_tuned_fault_ends(pending);
}
