/* A new communicator takes over what the job agreed on in MPI_Init, unless a rank has since written
 * a parameter through MPI_T. All its ranks must know whether one has, and asking would cost a round
 * trip. So the answer rides as a second integer on the minimum by which Open MPI confirms the
 * communicator's id. */
#ifndef GPU_TUNED_SETTINGS_VOTE_H
#define GPU_TUNED_SETTINGS_VOTE_H

#include "bridge/bridge.h"
#include "mca/open_mpi.h"

/* A round of an id agreement. */
typedef struct {
    int* result; /* Open MPI's */
    bool confirms_id;
    int input[2], output[2]; /* its integer, and whether settings are unchanged */
} gpu_tuned_id_round;

/* When the component opens. */
void gpu_tuned_remember_settings(void);

/* Returns the call to make in place of Open MPI's. `round` must stay until that has ended. */
gpu_tuned_call gpu_tuned_cast_vote(gpu_tuned_id_round* round, const gpu_tuned_call* call);
/* After it has ended well. `proposed_id` is kept from each round on `parent` to the next. */
void gpu_tuned_count_votes(const gpu_tuned_id_round* round, ompi_communicator_t* parent,
                           int* proposed_id);

/* Once for each new communicator. False too if it was made without such a round. */
bool gpu_tuned_some_rank_changed_settings(ompi_communicator_t* comm);

#endif
