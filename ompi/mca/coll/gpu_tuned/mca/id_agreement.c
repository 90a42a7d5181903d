#include "mca/id_agreement.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "mca/component.h"

typedef struct gpu_tuned_held_round {
    gpu_tuned_request* request;
    const void* input;
    struct gpu_tuned_held_round* next;
} held_round;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Unlike MPI's functions, its own callers have no exported name. Asking for one is slow. */
bool gpu_tuned_is_called_by_open_mpi(void* address) {
    static void* _Atomic internal;
    static void* _Atomic other;
    if (address == internal) {
        return true;
    }
    if (address == other) {
        return false;
    }
    Dl_info caller;
    Dl_info library;
    const bool found = dladdr(address, &caller) != 0 &&
                       dladdr(ompi_communicator_t_class.cls_name, &library) != 0 &&
                       caller.dli_fbase == library.dli_fbase && caller.dli_sname == NULL;
    *(found ? &internal : &other) = address;
    return found;
}

/* MPIX_Comm_shrink finds its id by agreements, which may be allreduces with MPI_IN_PLACE. */
bool gpu_tuned_is_id_round(const gpu_tuned_call* call, void* return_address) {
    return !call->in_place && call->collective == GPU_TUNED_ALLREDUCE && call->receive.count == 1 &&
           call->receive.datatype == MPI_INT && (call->op == MPI_MAX || call->op == MPI_MIN) &&
           gpu_tuned_is_called_by_open_mpi(return_address);
}

/* Open MPI gives up after the first round if it has no id left. */
static const void* agreement_of(const void* input) {
    return (unsigned)*(const int*)input == mca_pml.pml_max_contextid ? NULL : input;
}

static bool hold(gpu_tuned_id_agreements* agreements, gpu_tuned_request* request,
                 const void* input) {
    held_round** end = &agreements->held;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = malloc(sizeof **end);
    if (*end != NULL) {
        **end = (held_round){request, input, NULL};
    }
    return *end != NULL;
}

/* Starts what has been held, as far as it is its turn. */
static void release(gpu_tuned_id_agreements* agreements) {
    for (;;) {
        gpu_tuned_lock(&mutex);
        held_round* round =
            agreements->current == NULL || agreements->has_failed ? agreements->held : NULL;
        if (round != NULL) {
            agreements->held = round->next;
            agreements->current = agreement_of(round->input);
            agreements->last_input = round->input;
            agreements->last_op = MPI_MAX;
        }
        gpu_tuned_unlock(&mutex);
        if (round == NULL) {
            return;
        }
        gpu_tuned_request_start(round->request);
        free(round);
    }
}

static void end_agreement(gpu_tuned_id_agreements* agreements) {
    gpu_tuned_lock(&mutex);
    agreements->current = agreements->last_input = NULL;
    agreements->last_op = NULL;
    gpu_tuned_unlock(&mutex);
    release(agreements);
}

void gpu_tuned_start_id_round(gpu_tuned_id_agreements* agreements, const gpu_tuned_call* call,
                              gpu_tuned_request* request) {
    const void* input = call->send.address;
    const void* result = call->collective != GPU_TUNED_REDUCE ? call->receive.address : NULL;
    bool is_held = false;
    gpu_tuned_lock(&mutex);
    if (call->op == MPI_MAX && input != agreements->current && !agreements->has_failed &&
        !gpu_tuned_is_activation(input, result, call->op)) {
        if (agreements->current == NULL && agreements->held == NULL) {
            agreements->current = agreement_of(input);
        } else {
            is_held = agreement_of(input) != NULL && hold(agreements, request, input);
        }
    }
    if (call->op != NULL && !is_held) {
        agreements->last_input = input;
        agreements->last_op = call->op;
    }
    if (!GPU_TUNED_ACTIVATES_INTER_COMMUNICATORS && call->collective == GPU_TUNED_BCAST &&
        agreements->last_op == MPI_MIN) {
        agreements->id_is_found = result;
    }
    const bool is_last =
        !is_held && result != NULL &&
        gpu_tuned_is_activation(agreements->last_input, result, agreements->last_op);
    gpu_tuned_unlock(&mutex);

    if (!is_held) {
        gpu_tuned_request_start(request);
    }
    if (is_last) { /* Only now, so that the next agreement comes behind it in the queue. */
        end_agreement(agreements);
    }
}

void gpu_tuned_end_id_round(gpu_tuned_id_agreements* agreements) {
    gpu_tuned_lock(&mutex);
    const bool is_last = agreements->id_is_found != NULL && *agreements->id_is_found != 0;
    agreements->id_is_found = NULL;
    gpu_tuned_unlock(&mutex);
    if (is_last) {
        end_agreement(agreements);
    }
}

void gpu_tuned_fail_id_agreements(gpu_tuned_id_agreements* agreements) {
    gpu_tuned_lock(&mutex);
    agreements->has_failed = true;
    gpu_tuned_unlock(&mutex);
    release(agreements);
}

void gpu_tuned_release_reserved_ids(ompi_communicator_t* parent) {
    opal_pointer_array_t* all = &ompi_mpi_communicators;
    for (int id = 0; id < opal_pointer_array_get_size(all); ++id) {
        if (opal_pointer_array_get_item(all, id) == parent && id != gpu_tuned_local_id(parent)) {
            opal_pointer_array_set_item(all, id, NULL);
        }
    }
}
