/* Puts the wrappers into Open MPI's table of the PML's functions, and gives the engine the PML that
 * is beneath them. */
#include "mca/p2p/wrappers.h"

#if MCA_ompi_pml_DIRECT_CALL
#error "coll/gpu_tuned needs an Open MPI that was built without a direct-call PML"
#endif

_Static_assert(MPI_ANY_TAG == GPU_TUNED_ANY_TAG && MPI_ANY_SOURCE == GPU_TUNED_ANY_SOURCE,
               "wildcards cross the bridge as they are");

mca_pml_base_module_t gpu_tuned_real_pml;
bool gpu_tuned_pml_hides_lengths;
static bool is_wrapped;

gpu_tuned_peer_kind gpu_tuned_kind_of_peer(void* communicator, int peer) {
    const opal_process_name_t name =
        ompi_group_get_proc_name(((ompi_communicator_t*)communicator)->c_remote_group, peer);
    if (gpu_tuned_tolerates_faults() || name.jobid != OMPI_PROC_MY_NAME->jobid) {
        return GPU_TUNED_PLAIN_PEER;
    }
    if (name.vpid == OMPI_PROC_MY_NAME->vpid) {
        return GPU_TUNED_SELF;
    }
    return gpu_tuned_is_on_this_node(name) ? GPU_TUNED_SAME_NODE : GPU_TUNED_OTHER_NODE;
}

static bool allows_overtaking(void* communicator) {
    return OMPI_COMM_CHECK_ASSERT_ALLOW_OVERTAKE((ompi_communicator_t*)communicator);
}

static int isend(void* data, size_t bytes, gpu_tuned_match to, gpu_tuned_send_mode mode,
                 void** request) {
    static const mca_pml_base_send_mode_t modes[] = {
        [GPU_TUNED_STANDARD] = MCA_PML_BASE_SEND_STANDARD,
        [GPU_TUNED_SYNCHRONOUS] = MCA_PML_BASE_SEND_SYNCHRONOUS,
        [GPU_TUNED_BUFFERED] = MCA_PML_BASE_SEND_BUFFERED};
    return gpu_tuned_real_pml.pml_isend(data, bytes, MPI_BYTE, to.peer, to.tag, modes[mode],
                                        to.communicator, (ompi_request_t**)request);
}

static int irecv(void* data, size_t bytes, gpu_tuned_match from, void** request) {
    return gpu_tuned_real_pml.pml_irecv(data, bytes, MPI_BYTE, from.peer, from.tag,
                                        from.communicator, (ompi_request_t**)request);
}

static int imrecv(void* data, size_t bytes, void* message, void** request) {
    ompi_message_t* matched = message;
    return gpu_tuned_real_pml.pml_imrecv(data, bytes, MPI_BYTE, &matched,
                                         (ompi_request_t**)request);
}

static int iprobe(gpu_tuned_match from, bool* found, gpu_tuned_arrival* arrival, void** message) {
    int flag = 0;
    ompi_status_public_t status = ompi_status_empty;
    const int code =
        message == NULL
            ? gpu_tuned_real_pml.pml_iprobe(from.peer, from.tag, from.communicator, &flag, &status)
            : gpu_tuned_real_pml.pml_improbe(from.peer, from.tag, from.communicator, &flag,
                                             (ompi_message_t**)message, &status);
    *found = flag != 0;
    *arrival = gpu_tuned_arrival_of(&status);
    return code;
}

/* The PML's own would take our requests for its own. */
static int start_requests(size_t count, ompi_request_t** requests) {
    int code = OMPI_SUCCESS;
    for (size_t i = 0; i < count && code == OMPI_SUCCESS; ++i) {
        if (requests[i] != NULL && requests[i]->req_type == OMPI_REQUEST_PML) {
            code = requests[i]->req_start(1, &requests[i]);
        }
    }
    return code;
}

bool gpu_tuned_pml_is_wrapped(void) { return is_wrapped; }

void gpu_tuned_wrap_pml(void) {
    static const gpu_tuned_pml beneath = {.isend = isend,
                                          .irecv = irecv,
                                          .imrecv = imrecv,
                                          .iprobe = iprobe,
                                          .kind_of_peer = gpu_tuned_kind_of_peer,
                                          .allows_overtaking = allows_overtaking,
                                          .first_tag = gpu_tuned_first_p2p_tag,
                                          .complete = gpu_tuned_p2p_complete};
    gpu_tuned_p2p_open(&beneath);
    gpu_tuned_p2p_requests_open();
    gpu_tuned_watches_open();
    gpu_tuned_pml_hides_lengths = gpu_tuned_pml_is("cm");
    gpu_tuned_real_pml = mca_pml;
    mca_pml.pml_start = start_requests;
    gpu_tuned_wrap_sends();
    gpu_tuned_wrap_receives();
    gpu_tuned_wrap_probes();
    is_wrapped = true;
}

/* The table stays as it is: the PML has ended, and a new session fills it anew. */
void gpu_tuned_close_pml_wrappers(void) {
    if (is_wrapped) {
        gpu_tuned_p2p_requests_close();
        gpu_tuned_messages_close();
        is_wrapped = false;
    }
}
