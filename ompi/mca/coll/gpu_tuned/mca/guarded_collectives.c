/* The entry points of the collectives that a component of higher priority runs. They keep device
 * pointers from it. */
#include "mca/component.h"
#include "mca/signatures.h"

static int check(gpu_tuned_module* module, const gpu_tuned_call* given) {
    gpu_tuned_call call = *given;
    gpu_tuned_add_neighbourhood(&call, module, true);
    return gpu_tuned_mpi_error(
        gpu_tuned_refuse_gpu_memory(module->communicator, &call, module->competitor->name));
}

/* coll/han rewrites the table during a blocking call, and expects to find itself there. */
#define COLLECTIVE(name, parameters, arguments, ...)                                              \
    static int guarded_blocking_##name(SPREAD parameters ompi_communicator_t* comm,               \
                                       mca_coll_base_module_t* base) {                            \
        gpu_tuned_module* module = (gpu_tuned_module*)base;                                       \
        mca_coll_base_comm_coll_t* const ours = comm->c_coll;                                     \
        mca_coll_base_comm_coll_t* const to = &module->displaced;                                 \
        const gpu_tuned_call* call = &(gpu_tuned_call){__VA_ARGS__};                              \
        int code = check(module, call);                                                           \
        if (code == MPI_SUCCESS) {                                                                \
            comm->c_coll = to;                                                                    \
            code = to->coll_##name(SPREAD arguments comm, to->coll_##name##_module);              \
            comm->c_coll = ours;                                                                  \
        }                                                                                         \
        return code;                                                                              \
    }                                                                                             \
    static int guarded_non_blocking_##name(SPREAD parameters ompi_communicator_t* comm,           \
                                           ompi_request_t** request,                              \
                                           mca_coll_base_module_t* base) {                        \
        gpu_tuned_module* module = (gpu_tuned_module*)base;                                       \
        const mca_coll_base_comm_coll_t* to = &module->displaced;                                 \
        const gpu_tuned_call* call = &(gpu_tuned_call){__VA_ARGS__};                              \
        const int code = check(module, call);                                                     \
        return code != MPI_SUCCESS                                                                \
                   ? code                                                                         \
                   : to->coll_i##name(SPREAD arguments comm, request, to->coll_i##name##_module); \
    }                                                                                             \
    static int guarded_persistent_##name(SPREAD parameters ompi_communicator_t* comm,             \
                                         ompi_info_t* info, ompi_request_t** request,             \
                                         mca_coll_base_module_t* base) {                          \
        gpu_tuned_module* module = (gpu_tuned_module*)base;                                       \
        const mca_coll_base_comm_coll_t* to = &module->displaced;                                 \
        const gpu_tuned_call* call = &(gpu_tuned_call){__VA_ARGS__};                              \
        const int code = check(module, call);                                                     \
        return code != MPI_SUCCESS ? code                                                         \
                                   : to->coll_##name##_init(SPREAD arguments comm, info, request, \
                                                            to->coll_##name##_init_module);       \
    }
INTRA_COLLECTIVES
#undef COLLECTIVE

#define COLLECTIVE(name, ...)                       \
    SLOT(coll_##name, guarded_blocking_##name)      \
    SLOT(coll_i##name, guarded_non_blocking_##name) \
    SLOT(coll_##name##_init, guarded_persistent_##name)

/* The displaced table becomes what the communicator's would be without these entry points. Like
 * that, it may hold a reference for each slot of a competitor's. */
static bool is_competitor(gpu_tuned_module* module, mca_coll_base_module_t** holder) {
    const gpu_tuned_competitor* competitor = gpu_tuned_competitor_of(*holder);
    if (competitor == NULL) {
        *holder = &module->super;
        return false;
    }
    if (!GPU_TUNED_MODULES_INSTALL_SLOTS) {
        OBJ_RETAIN(*holder);
    }
    module->competitor = competitor;
    return true;
}

void gpu_tuned_guard_slots(gpu_tuned_module* module) {
    if (!gpu_tuned_has_competitors()) {
        return;
    }
#define SLOT(slot, guard)                                          \
    if (is_competitor(module, &module->displaced.slot##_module)) { \
        module->super.slot = (guard);                              \
    } else {                                                       \
        module->displaced.slot = module->super.slot;               \
    }
    INTRA_COLLECTIVES
#undef SLOT
}

/* As Open MPI would have. */
static void release_slot(gpu_tuned_module* module, mca_coll_base_module_t* holder) {
    if (holder == &module->super) {
        return;
    }
    if (holder->coll_module_disable != NULL) {
        holder->coll_module_disable(holder, module->comm);
    }
    OBJ_RELEASE(holder);
}

void gpu_tuned_release_guarded_slots(gpu_tuned_module* module) {
    if (module->competitor == NULL || GPU_TUNED_MODULES_INSTALL_SLOTS) {
        return;
    }
#define SLOT(slot, guard) release_slot(module, module->displaced.slot##_module);
    INTRA_COLLECTIVES
#undef SLOT
}
