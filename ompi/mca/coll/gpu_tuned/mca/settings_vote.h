/* A new communicator takes over what the job agreed on in MPI_Init, unless a rank has since written
 * a parameter through MPI_T. All its ranks must know whether one has, and asking would cost a round
 * trip. So the answer rides on the minimum by which Open MPI confirms the communicator's id: a rank
 * that can take the id says 1 if it has changed a parameter, and 2 if not. */
#ifndef GPU_TUNED_SETTINGS_VOTE_H
#define GPU_TUNED_SETTINGS_VOTE_H

#include "bridge/bridge.h"
#include "mca/open_mpi.h"

/* The operands of a round of an id agreement. */
typedef struct {
    int* input;
    int* output;
    ompi_op_t* op;
} gpu_tuned_id_round;

/* When the component opens. */
void gpu_tuned_remember_settings(void);

/* Before the round starts, and after it has ended well. The second restores what Open MPI expects.
 * `proposed_id` is kept from each round on `parent` to the next. */
void gpu_tuned_cast_vote(gpu_tuned_id_round round);
void gpu_tuned_count_votes(gpu_tuned_id_round round, ompi_communicator_t* parent, int* proposed_id);

/* Once for each new communicator. False too if it was made without such a round. */
bool gpu_tuned_some_rank_changed_settings(ompi_communicator_t* comm);

#endif
