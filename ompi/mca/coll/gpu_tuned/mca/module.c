/* The module of one communicator. Only that of MPI_COMM_WORLD communicates when it is enabled: the
 * others may be inside opal_progress. */
#include "mca/component.h"
#include "mca/signatures.h"

static void construct(gpu_tuned_module* module) {
    module->communicator = NULL;
    module->competitor = NULL;
    module->displaced_requests[0] = module->displaced_requests[1] = 0;
    module->own_ids = module->inter_ids = (gpu_tuned_id_agreements){0};
    module->is_local_group = false;
    module->neighbourhoods[0] = module->neighbourhoods[1] = NULL;
}

static void destruct(gpu_tuned_module* module) {
    if (module->communicator != NULL) {
        gpu_tuned_communicator_destroy(module->communicator);
        gpu_tuned_release_guarded_slots(module);
        gpu_tuned_neighbourhood_destroy(module->neighbourhoods[0]);
        gpu_tuned_neighbourhood_destroy(module->neighbourhoods[1]);
    }
}

static OBJ_CLASS_INSTANCE(gpu_tuned_module, mca_coll_base_module_t, construct, destruct);

static int on_finalize(MPI_Comm comm, int keyval, void* value, void* state) {
    (void)comm, (void)keyval, (void)value, (void)state;
    gpu_tuned_prepare_to_close(gpu_tuned_has_open_sessions());
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF before its barrier, the oldest last. */
static int watch_for_finalize(void) {
    const ompi_attribute_fn_ptr_union_t on_delete = {.attr_communicator_delete_fn = on_finalize};
    int keyval = MPI_KEYVAL_INVALID;
    const int code = gpu_tuned_create_keyval(COMM_ATTR, on_delete, &keyval);
    if (code != OMPI_SUCCESS) {
        return code;
    }
    ompi_communicator_t* self = MPI_COMM_SELF;
    const int result = ompi_attr_set_c(COMM_ATTR, self, &self->c_keyhash, keyval, NULL, false);
    ompi_attr_free_keyval(COMM_ATTR, &keyval, false); /* the attribute stays */
    return result;
}

static void mark_local_group(const ompi_communicator_t* inter) {
    const ompi_communicator_t* local = inter->c_local_comm;
    mca_coll_base_module_t* module =
        local != NULL && local->c_coll != NULL ? local->c_coll->coll_ireduce_module : NULL;
    if (module != NULL && module->super.obj_class == OBJ_CLASS(gpu_tuned_module)) {
        ((gpu_tuned_module*)module)->is_local_group = true;
    }
}

#define COLLECTIVE(name, ...) SLOT(coll_##name) SLOT(coll_i##name) SLOT(coll_##name##_init)
#define ALL_SLOTS INTRA_COLLECTIVES SLOT(coll_reduce_local)

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): one test for each slot */
static int uninstall_slots(mca_coll_base_module_t* module, ompi_communicator_t* comm) {
    const mca_coll_base_comm_coll_t* displaced = &((gpu_tuned_module*)module)->displaced;
#define SLOT(slot)                                              \
    if (comm->c_coll->slot##_module == module) {                \
        comm->c_coll->slot = displaced->slot;                   \
        comm->c_coll->slot##_module = displaced->slot##_module; \
    }
    ALL_SLOTS
#undef SLOT
    return OMPI_SUCCESS;
}

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): one test for each slot */
static void install_slots(mca_coll_base_module_t* module, ompi_communicator_t* comm) {
#define SLOT(slot)                            \
    if (module->slot != NULL) {               \
        comm->c_coll->slot = module->slot;    \
        comm->c_coll->slot##_module = module; \
    }
    ALL_SLOTS
#undef SLOT
    module->coll_module_disable = uninstall_slots;
}

static int join(mca_coll_base_module_t* base, ompi_communicator_t* comm) {
    gpu_tuned_module* module = (gpu_tuned_module*)base;
    module->comm = comm;
    module->displaced = *comm->c_coll;
    if (OMPI_COMM_IS_INTER(comm)) {
        gpu_tuned_fill_staged_slots(module);
        mark_local_group(comm);
        return OMPI_SUCCESS;
    }
    gpu_tuned_fill_slots(base);
    gpu_tuned_guard_slots(module);
    const gpu_tuned_new_communicator facts = {
        .handle = comm,
        .rank = ompi_comm_rank(comm),
        .ranks = ompi_comm_size(comm),
        .predefined = OMPI_COMM_IS_INTRINSIC(comm),
        .spans_the_job = gpu_tuned_spans_the_job(comm),
        .starts_job = comm == MPI_COMM_WORLD && !gpu_tuned_is_switched_off(),
        .has_changed_settings = gpu_tuned_some_rank_changed_settings(comm),
    };
    module->communicator = gpu_tuned_communicator_create(&facts);
    if (module->communicator == NULL) {
        /* Returning an error would have this rank fall back alone, and the job hang. */
        return ompi_mpi_abort(comm, MPI_ERR_NO_MEM);
    }
    gpu_tuned_watch_waits();
    return comm == MPI_COMM_SELF ? watch_for_finalize() : OMPI_SUCCESS;
}

static int enable(mca_coll_base_module_t* module, ompi_communicator_t* comm) {
    const int code = join(module, comm);
    if (GPU_TUNED_MODULES_INSTALL_SLOTS && code == OMPI_SUCCESS) {
        install_slots(module, comm);
    }
    return code;
}

gpu_tuned_communicator* gpu_tuned_find_communicator(const ompi_communicator_t* comm) {
    /* No component that may come after ours has this slot. */
    mca_coll_base_module_t* module = comm->c_coll->coll_neighbor_alltoallw_init_module;
    return module != NULL && module->super.obj_class == OBJ_CLASS(gpu_tuned_module)
               ? gpu_tuned_communicator_of(module)
               : NULL;
}

mca_coll_base_module_t* gpu_tuned_comm_query(ompi_communicator_t* comm, int* priority) {
    (void)comm;
    gpu_tuned_module* module = OBJ_NEW(gpu_tuned_module);
    if (module == NULL) {
        return NULL;
    }
    module->super.coll_module_enable = enable;
    *priority = gpu_tuned_module_priority();
    return &module->super;
}
