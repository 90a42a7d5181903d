#include "mca/settings_vote.h"

#include <pthread.h>
#include <string.h>

#include "mca/component.h"

enum { cannot_take_id, has_changed, has_not_changed };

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

static bool confirms_id(gpu_tuned_id_round round) {
    return round.op == MPI_MIN && round.input != round.output;
}

void gpu_tuned_cast_vote(gpu_tuned_id_round round) {
    if (confirms_id(round) && *round.input != cannot_take_id) {
        *round.input = settings_have_changed() ? has_changed : has_not_changed;
    }
}

void gpu_tuned_count_votes(gpu_tuned_id_round round, ompi_communicator_t* parent,
                           int* proposed_id) {
    if (!confirms_id(round)) {
        *proposed_id = *round.output;
        return;
    }
    /* Only the ranks of the new communicator reserve its id, by entering the parent under it. */
    if (*round.output == has_changed &&
        opal_pointer_array_get_item(&ompi_mpi_communicators, *proposed_id) == parent) {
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
    *round.input = *round.input != cannot_take_id;
    *round.output = *round.output != cannot_take_id;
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
