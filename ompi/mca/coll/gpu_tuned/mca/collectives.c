/* The entry points of the collectives that we run ourselves, in their three call forms. */
#include "mca/component.h"
#include "mca/self_copy.h"
#include "mca/signatures.h"

static inline void copy_buffer(gpu_tuned_buffer* to, const gpu_tuned_buffer* from) {
    to->address = from->address;
    to->datatype = from->datatype;
    to->count = from->count;
    to->counts.entries = from->counts.entries;
    to->counts.is_wide = from->counts.is_wide;
    to->displacements.entries = from->displacements.entries;
    to->displacements.is_wide = from->displacements.is_wide;
    to->datatypes = from->datatypes;
}

/* GCC clears a struct of this size with `rep stos` before it initializes it, which takes a tenth of
 * a small call. A copy made member by member is built in place. */
static inline void copy_call(gpu_tuned_call* to, const gpu_tuned_call* from,
                             mca_coll_base_module_t* module, bool blocking) {
    to->collective = from->collective;
    to->in_place = from->in_place;
    to->root = from->root;
    to->op = from->op;
    copy_buffer(&to->send, &from->send);
    copy_buffer(&to->receive, &from->receive);
    gpu_tuned_add_neighbourhood(to, (gpu_tuned_module*)module, blocking);
}

#define COLLECTIVE(name, parameters, arguments, ...)                                             \
    static int blocking_##name(SPREAD parameters ompi_communicator_t* comm,                      \
                               mca_coll_base_module_t* module) {                                 \
        (void)comm;                                                                              \
        gpu_tuned_call call;                                                                     \
        copy_call(&call, &(gpu_tuned_call){__VA_ARGS__}, module, true);                          \
        return gpu_tuned_mpi_error(gpu_tuned_run(gpu_tuned_communicator_of(module), &call));     \
    }                                                                                            \
    static int self_##name(SPREAD parameters ompi_communicator_t* comm,                          \
                           mca_coll_base_module_t* module) {                                     \
        (void)comm;                                                                              \
        gpu_tuned_communicator* communicator = gpu_tuned_communicator_of(module);                \
        const gpu_tuned_self_copy copy = gpu_tuned_self_copy_of(&(gpu_tuned_call){__VA_ARGS__}); \
        if (gpu_tuned_try_self_copy(communicator, copy)) {                                       \
            return OMPI_SUCCESS;                                                                 \
        }                                                                                        \
        gpu_tuned_call call;                                                                     \
        copy_call(&call, &(gpu_tuned_call){__VA_ARGS__}, module, true);                          \
        return gpu_tuned_mpi_error(                                                              \
            (copy.bytes > 0 ? gpu_tuned_run_self_copy : gpu_tuned_run)(communicator, &call));    \
    }                                                                                            \
    static int non_blocking_##name(SPREAD parameters ompi_communicator_t* comm,                  \
                                   ompi_request_t** request, mca_coll_base_module_t* module) {   \
        gpu_tuned_call call;                                                                     \
        copy_call(&call, &(gpu_tuned_call){__VA_ARGS__}, module, false);                         \
        (void)comm;                                                                              \
        return gpu_tuned_make_request(&call, false, __builtin_return_address(0),                 \
                                      (gpu_tuned_module*)module, request);                       \
    }                                                                                            \
    static int persistent_##name(SPREAD parameters ompi_communicator_t* comm, ompi_info_t* info, \
                                 ompi_request_t** request, mca_coll_base_module_t* module) {     \
        (void)comm, (void)info;                                                                  \
        gpu_tuned_call call;                                                                     \
        copy_call(&call, &(gpu_tuned_call){__VA_ARGS__}, module, false);                         \
        return gpu_tuned_make_request(&call, true, NULL, (gpu_tuned_module*)module, request);    \
    }
INTRA_COLLECTIVES
#undef COLLECTIVE

static int reduce_local(REDUCTION_PARAMETERS, mca_coll_base_module_t* module) {
    const gpu_tuned_call call = {REDUCTION_CALL(GPU_TUNED_REDUCE_LOCAL)};
    return gpu_tuned_mpi_error(gpu_tuned_run(gpu_tuned_communicator_of(module), &call));
}

#define COLLECTIVE(name, ...)                                       \
    module->coll_##name = is_alone ? self_##name : blocking_##name; \
    module->coll_i##name = non_blocking_##name;                     \
    module->coll_##name##_init = persistent_##name;

void gpu_tuned_fill_slots(mca_coll_base_module_t* module) {
    const bool is_alone = ompi_comm_size(((gpu_tuned_module*)module)->comm) == 1;
    module->coll_reduce_local = reduce_local;
    INTRA_COLLECTIVES
}
