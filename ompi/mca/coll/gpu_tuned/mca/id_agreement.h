/* Open MPI agrees on the id of a new communicator in rounds of non-blocking collectives on the
 * parent: a maximum and a minimum until an id is found, and then one that activates the new
 * communicator. Since 6.0, an inter-communicator goes without the last. Open MPI starts each round
 * from its progress loop, and so at moments that differ between ranks. Left alone, the rounds of
 * one MPI_Comm_idup would be matched with those of another, or with the program's own calls. */
#ifndef GPU_TUNED_ID_AGREEMENT_H
#define GPU_TUNED_ID_AGREEMENT_H

#include "mca/open_mpi.h"

#include "bridge/bridge.h"

/* Runs one agreement after another. Zeroed, it is ready for use. */
typedef struct {
    const void* current;    /* the input of its first round, or null if none is under way */
    const void* last_input; /* of its latest reduction */
    const ompi_op_t* last_op;
    const int* id_is_found; /* the result of the round under way, if that may be the last */
    struct gpu_tuned_held_round* held;
    int proposed_id;
    bool has_failed;
} gpu_tuned_id_agreements;

/* Both take the address that a collective's entry point returns to. */
bool gpu_tuned_is_called_by_open_mpi(void* return_address);
bool gpu_tuned_is_id_round(const gpu_tuned_call* call, void* return_address);

/* Starts the request, unless it begins an agreement while another is under way. A round is an
 * allreduce, or on the local group of an inter-communicator a reduce and a bcast. */
void gpu_tuned_start_id_round(gpu_tuned_id_agreements* agreements, const gpu_tuned_call* call,
                              gpu_tuned_request* request);

/* After a round has ended well, before Open MPI hears of that. */
void gpu_tuned_end_id_round(gpu_tuned_id_agreements* agreements);

/* After a round has ended in an error, as all later ones will: holds none back any more. */
void gpu_tuned_fail_id_agreements(gpu_tuned_id_agreements* agreements);

/* After a call of Open MPI's has been refused. It reserves an id by entering the parent under it,
 * leaves that entry then, and MPI_Finalize would destroy the parent twice. */
void gpu_tuned_release_reserved_ids(ompi_communicator_t* parent);

#endif
