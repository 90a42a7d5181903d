/* The guards of one-sided calls. */
#include "mca/guards/guards.h"

#include <stdatomic.h>

#include "ompi/mca/osc/base/base.h"
#include "ompi/win/win.h"

/* The functions of each kind of window, which its osc_free tells apart. */
static ompi_osc_base_module_t kinds[2 * GPU_TUNED_SLOTS];
static atomic_size_t kind_count;
static pthread_mutex_t kinds_mutex = PTHREAD_MUTEX_INITIALIZER;

static const ompi_osc_base_module_t* original(const ompi_win_t* win) {
    const ompi_osc_base_module_t* kind = kinds;
    while (kind->osc_free != win->w_osc_module->osc_free) {
        ++kind;
    }
    return kind;
}

/* A reduction is done by the CPU, whatever the network takes. */
#define MOVED(buffer, count, datatype) gpu_tuned_refuses(buffer, count, datatype, true, function)
#define REDUCED(buffer, count, datatype) gpu_tuned_refuses(buffer, count, datatype, false, function)
#define OPERAND(buffer, count, datatype) (op != MPI_NO_OP && REDUCED(buffer, count, datatype))

#define LOCAL(name) gpu_tuned_count name##_count, ompi_datatype_t *name##_type
#define TARGET int target, ptrdiff_t displacement
#define MOVES const void *origin, LOCAL(origin), TARGET, LOCAL(target)
#define GETS void *origin, LOCAL(origin), TARGET, LOCAL(target)
#define MOVE origin, origin_count, origin_type, target, displacement, target_count, target_type
#define FETCHES                                                                            \
    const void *origin, LOCAL(origin), void *result, LOCAL(result), TARGET, LOCAL(target), \
        ompi_op_t *op
#define FETCH                                                                                   \
    origin, origin_count, origin_type, result, result_count, result_type, target, displacement, \
        target_count, target_type, op
#define WIN ompi_win_t* win
#define REQUEST ompi_request_t** request
#define MOVES_ORIGIN MOVED(origin, origin_count, origin_type)
#define REDUCES_ORIGIN REDUCED(origin, origin_count, origin_type)
#define REDUCES_BOTH \
    OPERAND(origin, origin_count, origin_type) || REDUCED(result, result_count, result_type)

#define GUARDS                                                                                    \
    GUARD(win_attach, "MPI_Win_attach", (WIN, void* base, size_t size), (win, base, size),        \
          MOVED(base, size, MPI_BYTE))                                                            \
    GUARD(put, "MPI_Put", (MOVES, WIN), (MOVE, win), MOVES_ORIGIN)                                \
    GUARD(get, "MPI_Get", (GETS, WIN), (MOVE, win), MOVES_ORIGIN)                                 \
    GUARD(rput, "MPI_Rput", (MOVES, WIN, REQUEST), (MOVE, win, request), MOVES_ORIGIN)            \
    GUARD(rget, "MPI_Rget", (GETS, WIN, REQUEST), (MOVE, win, request), MOVES_ORIGIN)             \
    GUARD(accumulate, "MPI_Accumulate", (MOVES, ompi_op_t * op, WIN), (MOVE, op, win),            \
          REDUCES_ORIGIN)                                                                         \
    GUARD(raccumulate, "MPI_Raccumulate", (MOVES, ompi_op_t * op, WIN, REQUEST),                  \
          (MOVE, op, win, request), REDUCES_ORIGIN)                                               \
    GUARD(get_accumulate, "MPI_Get_accumulate", (FETCHES, WIN), (FETCH, win), REDUCES_BOTH)       \
    GUARD(rget_accumulate, "MPI_Rget_accumulate", (FETCHES, WIN, REQUEST), (FETCH, win, request), \
          REDUCES_BOTH)                                                                           \
    GUARD(fetch_and_op, "MPI_Fetch_and_op",                                                       \
          (const void* origin, void* result, ompi_datatype_t* type, TARGET, ompi_op_t* op, WIN),  \
          (origin, result, type, target, displacement, op, win),                                  \
          OPERAND(origin, 1, type) || REDUCED(result, 1, type))                                   \
    GUARD(compare_and_swap, "MPI_Compare_and_swap",                                               \
          (const void* origin, const void* compare, void* result, ompi_datatype_t* type, TARGET,  \
           WIN),                                                                                  \
          (origin, compare, result, type, target, displacement, win),                             \
          REDUCED(origin, 1, type) || REDUCED(compare, 1, type) || REDUCED(result, 1, type))

#define GUARD(name, mpi_name, parameters, arguments, is_refused)                    \
    static int guard_##name parameters {                                            \
        const char* function = mpi_name;                                            \
        return (is_refused) ? MPI_ERR_BUFFER : original(win)->osc_##name arguments; \
    }
GUARDS
#undef GUARD

static void guard(ompi_osc_base_module_t* module) {
    pthread_mutex_lock(&kinds_mutex);
    size_t kind = 0;
    while (kind < kind_count && kinds[kind].osc_free != module->osc_free) {
        ++kind;
    }
    if (kind == kind_count && kind < sizeof kinds / sizeof *kinds) {
        kinds[kind] = *module;
        ++kind_count;
    }
    if (kind < kind_count) {
#define GUARD(name, ...) module->osc_##name = module->osc_##name != NULL ? guard_##name : NULL;
        GUARDS
#undef GUARD
    }
    pthread_mutex_unlock(&kinds_mutex);
}

/* All ranks must fail, or the others would wait for this one. */
static bool some_rank_refuses(void* base, size_t size, ompi_communicator_t* comm) {
    bool accepts = !gpu_tuned_refuses(base, size, MPI_BYTE, true, "MPI_Win_create");
    return !gpu_tuned_holds_on_all_ranks(comm, &accepts) || !accepts;
}

#define SELECT_PARAMETERS                                                        \
    ompi_win_t *win, void **base, size_t size, gpu_tuned_displacement_unit unit, \
        ompi_communicator_t *comm, opal_info_t *info, int flavor, int *model
#define SELECT_ARGUMENTS win, base, size, unit, comm, info, flavor, model

static ompi_osc_base_component_select_fn_t selects[GPU_TUNED_SLOTS];

static int select_and_guard(int slot, SELECT_PARAMETERS) {
    static _Thread_local bool is_selecting; /* osc/monitoring calls another component's select */
    if (is_selecting || !gpu_tuned_pml_is_wrapped()) {
        return selects[slot](SELECT_ARGUMENTS);
    }
    if (flavor == MPI_WIN_FLAVOR_CREATE && some_rank_refuses(*base, size, comm)) {
        return MPI_ERR_BUFFER;
    }
    is_selecting = true;
    const int code = selects[slot](SELECT_ARGUMENTS);
    is_selecting = false;
    if (code == OMPI_SUCCESS) {
        guard(win->w_osc_module);
    }
    return code;
}

#define SELECT(slot) \
    static int select_##slot(SELECT_PARAMETERS) { return select_and_guard(slot, SELECT_ARGUMENTS); }
GPU_TUNED_EACH_SLOT(SELECT)
#undef SELECT

void gpu_tuned_guard_windows(void) {
#define SELECT(slot) select_##slot,
    static const ompi_osc_base_component_select_fn_t guards[] = {GPU_TUNED_EACH_SLOT(SELECT)};
    static gpu_tuned_slots slots;
    kind_count = 0;
    mca_base_component_list_item_t* item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_osc_base_framework.framework_components,
                      mca_base_component_list_item_t) {
        ompi_osc_base_component_t* component = (ompi_osc_base_component_t*)item->cli_component;
        const int slot = gpu_tuned_slot_of(&slots, item->cli_component);
        if (slot >= 0 && component->osc_select != guards[slot]) {
            selects[slot] = component->osc_select;
            component->osc_select = guards[slot];
        }
    }
}
