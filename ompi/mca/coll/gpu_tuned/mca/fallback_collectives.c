/* The entry points of the collectives that the displaced modules run. */
#include "mca/fallback.h"
#include "mca/signatures.h"

typedef enum { blocking, non_blocking, persistent } call_form;

/* What an entry point is given besides the collective's own arguments. */
typedef struct {
    call_form form;
    ompi_communicator_t* comm;
    mca_coll_base_module_t* module;
    ompi_request_t** request;
    ompi_info_t* info;
} invocation;

typedef int forwarder(const gpu_tuned_call* call, const invocation* how);

static gpu_tuned_role role_of(int root) {
    if (root == MPI_ROOT) {
        return GPU_TUNED_ROOT;
    }
    return root == MPI_PROC_NULL ? GPU_TUNED_PROC_NULL : GPU_TUNED_MEMBER;
}

static int deliver(gpu_tuned_staging* staging) {
    bool done = false;
    gpu_tuned_status status = GPU_TUNED_OK;
    while ((status = gpu_tuned_staging_deliver(staging, &done)) == GPU_TUNED_OK && !done) {
        opal_progress();
    }
    return gpu_tuned_mpi_error(status);
}

/* A request of the displaced module takes the next tag of the communicator's counter, which would
 * come across those of our calls on the local group. */
static int forward_with_own_tag(forwarder* forward, const gpu_tuned_call* call,
                                const invocation* how) {
    if (how->form == blocking) {
        return forward(call, how);
    }
    const bool is_persistent = how->form == persistent;
    unsigned long long* requests =
        &((gpu_tuned_module*)how->module)->displaced_requests[is_persistent];
    const int counter = how->comm->c_nbc_tag;
    how->comm->c_nbc_tag = gpu_tuned_displaced_tag(is_persistent, (*requests)++);
    const int code = forward(call, how);
    how->comm->c_nbc_tag = counter;
    return code;
}

/* Each rank decides alone whether to stage: either way it makes the same call of the same module,
 * with the same counts. */
static int stage_and_forward(gpu_tuned_call* call, forwarder* forward, const invocation* how) {
    const gpu_tuned_peers peers = {.rank = ompi_comm_rank(how->comm),
                                   .ranks = ompi_comm_size(how->comm),
                                   .remote_ranks = ompi_comm_remote_size(how->comm),
                                   .role = role_of(call->root)};
    gpu_tuned_staging* staging = NULL;
    call->op = gpu_tuned_clone_of(call->op);
    int code = gpu_tuned_mpi_error(gpu_tuned_staging_create(call, &peers, &staging));
    if (staging == NULL) {
        return code == MPI_SUCCESS ? forward_with_own_tag(forward, call, how) : code;
    }
    if (how->form != persistent) {
        code = gpu_tuned_mpi_error(gpu_tuned_staging_fetch(staging));
    }
    if (code == MPI_SUCCESS) {
        code = forward_with_own_tag(forward, call, how);
    }
    if (code == MPI_SUCCESS && how->form != blocking) {
        return gpu_tuned_wrap_request(staging, how->form == persistent, how->comm, how->request);
    }
    if (code == MPI_SUCCESS) {
        code = deliver(staging);
    }
    gpu_tuned_staging_destroy(staging);
    return code;
}

#define COLLECTIVE(name, parameters, arguments, ...)                                        \
    static int forward_##name(const gpu_tuned_call* call, const invocation* how) {          \
        const mca_coll_base_comm_coll_t* to = &((gpu_tuned_module*)how->module)->displaced; \
        if (how->form == blocking) {                                                        \
            return to->coll_##name(SPREAD arguments how->comm, to->coll_##name##_module);   \
        }                                                                                   \
        if (how->form == non_blocking) {                                                    \
            return to->coll_i##name(SPREAD arguments how->comm, how->request,               \
                                    to->coll_i##name##_module);                             \
        }                                                                                   \
        return to->coll_##name##_init(SPREAD arguments how->comm, how->info, how->request,  \
                                      to->coll_##name##_init_module);                       \
    }                                                                                       \
    static int fallback_blocking_##name(SPREAD parameters ompi_communicator_t* comm,        \
                                        mca_coll_base_module_t* module) {                   \
        const invocation how = {blocking, comm, module, NULL, NULL};                        \
        return stage_and_forward(&(gpu_tuned_call){__VA_ARGS__}, forward_##name, &how);     \
    }                                                                                       \
    static int fallback_non_blocking_##name(SPREAD parameters ompi_communicator_t* comm,    \
                                            ompi_request_t** request,                       \
                                            mca_coll_base_module_t* module) {               \
        const invocation how = {non_blocking, comm, module, request, NULL};                 \
        return stage_and_forward(&(gpu_tuned_call){__VA_ARGS__}, forward_##name, &how);     \
    }                                                                                       \
    static int fallback_persistent_##name(SPREAD parameters ompi_communicator_t* comm,      \
                                          ompi_info_t* info, ompi_request_t** request,      \
                                          mca_coll_base_module_t* module) {                 \
        const invocation how = {persistent, comm, module, request, info};                   \
        return stage_and_forward(&(gpu_tuned_call){__VA_ARGS__}, forward_##name, &how);     \
    }
COMMON_COLLECTIVES
#undef COLLECTIVE

/* A slot that nobody below us fills stays empty, as it would be without us. */
#define FILL(slot, function) \
    module->super.slot = module->displaced.slot == NULL ? NULL : (function);
#define COLLECTIVE(name, ...)                        \
    FILL(coll_##name, fallback_blocking_##name)      \
    FILL(coll_i##name, fallback_non_blocking_##name) \
    FILL(coll_##name##_init, fallback_persistent_##name)

/* The communicator keeps every enabled module until it goes, so the displaced ones need no
 * reference of ours. */
void gpu_tuned_fill_staged_slots(gpu_tuned_module* module) { COMMON_COLLECTIVES }
