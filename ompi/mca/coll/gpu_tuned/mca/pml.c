/* Point-to-point messages, tags, and who the ranks are. */
#include "mca/component.h"

#include <string.h>

#include "bridge/p2p.h"

static const char* name_of(void* communicator) {
    const char* name = ((ompi_communicator_t*)communicator)->c_name;
    return name != NULL ? name : "";
}

static opal_process_name_t process_of(ompi_communicator_t* comm, int rank) {
    return ompi_group_get_proc_name(comm->c_local_group, rank);
}

static int rank_in_job(void* comm, int rank) { return (int)process_of(comm, rank).vpid; }

static int rank_in_world(void* comm, int rank) {
    const opal_process_name_t name = process_of(comm, rank);
    return name.jobid == OMPI_PROC_MY_NAME->jobid ? (int)name.vpid : -1;
}

static void host_of(void* comm, int rank, char* name, size_t bytes) {
    gpu_tuned_name_host(process_of(comm, rank), name, bytes);
}

static int communicator_id(void* communicator) { return gpu_tuned_common_id(communicator); }

static unsigned communicator_epoch(void* communicator) { return gpu_tuned_epoch_of(communicator); }

static bool id_is_in_use(int id) {
    return id >= 0 && opal_pointer_array_get_item(&ompi_mpi_communicators, id) != NULL;
}

/* A peer that has no process object yet is on another node. A group may not know of one that
 * exists, until the two have talked. */
bool gpu_tuned_is_on_this_node(opal_process_name_t process) {
    const ompi_proc_t* peer = (ompi_proc_t*)ompi_proc_lookup(process);
    return peer != NULL && OPAL_PROC_ON_LOCAL_NODE(peer->super.proc_flags);
}

static int first_rank_on_this_node(void* communicator) {
    ompi_communicator_t* comm = communicator;
    for (int rank = 0; rank < ompi_comm_rank(comm); ++rank) {
        if (gpu_tuned_is_on_this_node(process_of(comm, rank))) {
            return rank;
        }
    }
    return ompi_comm_rank(comm);
}

static int reserve_tags(void* communicator, int count) {
    return ompi_coll_base_nbc_reserve_tags(communicator, count);
}

/* Open MPI's counter runs to -2^30, but pml/ucx keeps 24 bits of a tag, and would match the rest
 * with the application's. The lowest tags are for the displaced modules, in two equal ranges.
 * Those for point-to-point on device memory follow. */
static int tag_count(void) {
    const int of_counter = -(MCA_COLL_BASE_TAG_NONBLOCKING_END + 1);
    return mca_pml.pml_max_tag < of_counter ? mca_pml.pml_max_tag : of_counter;
}

static int tags_in_displaced_range(void) { return tag_count() / 128; }

int gpu_tuned_first_p2p_tag(void) { return 2 * tags_in_displaced_range() - tag_count(); }

static int lowest_tag(void) { return gpu_tuned_first_p2p_tag() + GPU_TUNED_P2P_TAGS; }

int gpu_tuned_displaced_tag(bool persistent, unsigned long long call) {
    const int range = tags_in_displaced_range();
    return (persistent ? range : 0) + (int)(call % (unsigned)range) - tag_count();
}

bool gpu_tuned_holds_on_all_ranks(void* communicator, bool* truth) {
    ompi_communicator_t* comm = communicator;
    return comm->c_coll->coll_allreduce(MPI_IN_PLACE, truth, 1, MPI_C_BOOL, MPI_LAND, comm,
                                        comm->c_coll->coll_allreduce_module) == MPI_SUCCESS;
}

static bool pml_may_reorder(void* communicator) {
    return gpu_tuned_reorders_collectives(communicator);
}

/* pml/monitoring and pml/v put their own names on the selected component, but leave this list. */
bool gpu_tuned_pml_is(const char* name) {
    mca_base_component_list_item_t* item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_pml_base_framework.framework_components,
                      mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->mca_component_name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Truncation reads nothing of a buffer that the application may have freed, but mtl/ofi crashes on
 * it. */
gpu_tuned_unmatched_sends gpu_tuned_pml_unmatched_sends(void) {
    if (gpu_tuned_pml_is("ucx")) {
        return GPU_TUNED_RECEIVE_TRUNCATED;
    }
    return gpu_tuned_pml_is("cm") ? GPU_TUNED_RECEIVE_WHOLE : GPU_TUNED_LEAVE_UNMATCHED;
}

/* The BTL's limit includes ob1's header, whose type is not installed. */
static size_t ob1_eager_limit(void* communicator, int peer) {
    const size_t most_header_bytes = 96;
    mca_bml_base_endpoint_t* endpoint =
        mca_bml_base_get_endpoint(ompi_comm_peer_lookup(communicator, peer));
    if (endpoint == NULL || mca_bml_base_btl_array_get_size(&endpoint->btl_eager) == 0) {
        return SIZE_MAX;
    }
    const size_t limit =
        mca_bml_base_btl_array_get_index(&endpoint->btl_eager, 0)->btl->btl_eager_limit;
    return limit > most_header_bytes ? limit - most_header_bytes : 0;
}

static int pml_send(void* communicator, const void* data, size_t bytes, int peer, int tag,
                    void** request) {
    const mca_pml_base_send_mode_t mode = gpu_tuned_reorders_collectives(communicator)
                                              ? MCA_PML_BASE_SEND_SYNCHRONOUS
                                              : MCA_PML_BASE_SEND_STANDARD;
    ompi_request_t* pending = &ompi_request_empty;
    const int code =
        MCA_PML_CALL(isend(data, bytes, MPI_BYTE, peer, tag, mode, communicator, &pending));
    *request = pending == &ompi_request_empty ? NULL : pending;
    return code;
}

static int pml_receive(void* communicator, void* data, size_t bytes, int peer, int tag,
                       void** request) {
    return MCA_PML_CALL(
        irecv(data, bytes, MPI_BYTE, peer, tag, communicator, (ompi_request_t**)request));
}

static void pml_wait_briefly(void* request) {
    ompi_request_t* pending = request;
    for (int turn = 0; turn < 16 && !REQUEST_COMPLETE(pending); ++turn) {
        opal_progress();
    }
}

static int pml_test(void* request, bool* complete, size_t* bytes) {
    ompi_request_t* pending = request;
    *complete = REQUEST_COMPLETE(pending);
    if (!*complete) {
        return OMPI_SUCCESS;
    }
    opal_atomic_rmb();
    *bytes = pending->req_status._cancelled ? 0 : pending->req_status._ucount;
    const int code = pending->req_status.MPI_ERROR;
    ompi_request_free(&pending);
    return code;
}

static const char* error_text(int code) {
    return code < 0 ? opal_strerror(code) : ompi_mpi_errnum_get_string(code);
}

static void pml_cancel(void* request) {
    ompi_request_t* pending = request;
    if (!REQUEST_COMPLETE(pending)) {
        ompi_request_cancel(pending);
    }
}

static void pml_abandon(void* request) {
    ompi_request_t* pending = request;
    ompi_request_free(&pending);
}

static int pml_probe(void* communicator, int peer, int tag, size_t* bytes) {
    const int source = peer == GPU_TUNED_ANY_SOURCE ? MPI_ANY_SOURCE : peer;
    int found = 0;
    ompi_status_public_t status;
    const int code = MCA_PML_CALL(iprobe(source, tag, communicator, &found, &status));
    if (code != OMPI_SUCCESS || !found) {
        return -1;
    }
    *bytes = status._ucount;
    return status.MPI_SOURCE;
}

static gpu_tuned_status comm_state(void* communicator) {
    const int fault = gpu_tuned_fault_of(communicator);
    if (fault == MPI_SUCCESS) {
        return GPU_TUNED_OK;
    }
    return fault == GPU_TUNED_ERR_REVOKED ? GPU_TUNED_REVOKED : GPU_TUNED_RANK_FAILED;
}

static bool pml_withdraw(void* request) {
    ompi_request_t* pending = request;
    return REQUEST_COMPLETE(pending) || gpu_tuned_fault_ends(pending);
}

void gpu_tuned_add_pml_services(gpu_tuned_services* services) {
    services->name_of = name_of;
    services->rank_in_job = rank_in_job;
    services->rank_in_world = rank_in_world;
    services->host_of = host_of;
    services->communicator_id = communicator_id;
    services->communicator_epoch = communicator_epoch;
    services->id_is_in_use = id_is_in_use;
    services->first_rank_on_this_node = first_rank_on_this_node;
    services->reserve_tags = reserve_tags;
    services->lowest_tag = lowest_tag;
    services->holds_on_all_ranks = gpu_tuned_holds_on_all_ranks;
    services->send = pml_send;
    services->receive = pml_receive;
    services->wait_briefly = pml_wait_briefly;
    services->test = pml_test;
    services->error_text = error_text;
    services->cancel = pml_cancel;
    services->abandon = pml_abandon;
    services->probe = pml_probe;
    services->eager_limit = gpu_tuned_pml_is("ob1") ? ob1_eager_limit : NULL;
    services->may_reorder = pml_may_reorder;
    services->comm_state = comm_state;
    services->withdraw = pml_withdraw;
}
