#include "mca/settings_vote.h"

#include <pthread.h>
#include <string.h>

#include "mca/component.h"

/* The ids of communicators that are being made, and that have such a rank. */
typedef struct changed_id {
    int id;
    struct changed_id* next;
} changed_id;

static changed_id* changed_ids;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gpu_tuned_settings at_start;

void gpu_tuned_remember_settings(void) { at_start = gpu_tuned_parameters; }

static bool settings_have_changed(void) {
    const gpu_tuned_settings* now = &gpu_tuned_parameters;
    return now->device_flags != at_start.device_flags ||
           now->check_arguments != at_start.check_arguments ||
           now->reproducible != at_start.reproducible ||
           memcmp(now->forced, at_start.forced, sizeof now->forced) != 0;
}

gpu_tuned_call gpu_tuned_cast_vote(gpu_tuned_id_round* round, const gpu_tuned_call* call) {
    *round = (gpu_tuned_id_round){
        .result = (int*)call->receive.address,
        .confirms_id = call->op == MPI_MIN && call->send.address != call->receive.address,
    };
    gpu_tuned_call with_vote = *call;
    round->input[0] = *(const int*)call->send.address;
    if (round->confirms_id) {
        round->input[1] = !settings_have_changed();
        with_vote.send.address = round->input;
        with_vote.receive.address = round->output;
        with_vote.receive.count = 2;
    }
    return with_vote;
}

void gpu_tuned_count_votes(const gpu_tuned_id_round* round, ompi_communicator_t* parent,
                           int* proposed_id) {
    if (!round->confirms_id) {
        /* A rank that will not be in the new communicator proposes 0. */
        *proposed_id = round->input[0] != 0 ? *round->result : -1;
        return;
    }
    *round->result = round->output[0]; /* 0 if some rank cannot take the id */
    if (round->output[0] != 0 && !round->output[1] && *proposed_id >= 0) {
        changed_id* entry = malloc(sizeof *entry);
        if (entry == NULL) {
            ompi_mpi_abort(parent,
                           MPI_ERR_NO_MEM); /* or this rank would disagree with the others */
            return;
        }
        gpu_tuned_lock(&mutex);
        *entry = (changed_id){*proposed_id, changed_ids};
        changed_ids = entry;
        gpu_tuned_unlock(&mutex);
    }
}

bool gpu_tuned_some_rank_changed_settings(ompi_communicator_t* comm) {
    gpu_tuned_lock(&mutex);
    changed_id** link = &changed_ids;
    while (*link != NULL && (*link)->id != gpu_tuned_local_id(comm)) {
        link = &(*link)->next;
    }
    changed_id* found = *link;
    if (found != NULL) {
        *link = found->next;
    }
    gpu_tuned_unlock(&mutex);
    const bool is_found = found != NULL;
    free(found);
    return is_found;
}
