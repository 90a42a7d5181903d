/* The guards of file calls. A refused call still runs, with no data, since other ranks may be
 * waiting for it. */
#include "mca/guards/guards.h"

#include "ompi/file/file.h"
#include "ompi/mca/io/base/base.h"

typedef GPU_TUNED_IO(module) io_module;
typedef GPU_TUNED_IO(component) io_component;

static struct {
    GPU_TUNED_IO_QUERY query;
    const io_module* _Atomic original;
    io_module guarded;
} components[GPU_TUNED_SLOTS];
static pthread_mutex_t components_mutex = PTHREAD_MUTEX_INITIALIZER;

static const io_module* original(const ompi_file_t* file) {
    int slot = 0;
    while (components[slot].original == NULL ||
           components[slot].guarded.io_module_file_close !=
               GPU_TUNED_IO_MODULE_OF(file).io_module_file_close) {
        ++slot;
    }
    return components[slot].original;
}

/* Each macro has a parameter and its argument, with a comma where more follows. */
#define AT_PARAMETER MPI_Offset offset,
#define AT_ARGUMENT offset,
#define NEXT_PARAMETER
#define NEXT_ARGUMENT
#define STATUS_PARAMETER , ompi_status_public_t* status
#define STATUS_ARGUMENT , status
#define REQUEST_PARAMETER , ompi_request_t** request
#define REQUEST_ARGUMENT , request
#define SPLIT_PARAMETER
#define SPLIT_ARGUMENT

/* What a refused call has left. With no data, only a collective one can be pending. */
#define STATUS_LEFT NULL
#define REQUEST_LEFT request
#define SPLIT_LEFT NULL

static int refuse(int code, ompi_request_t** request) {
    if (code == OMPI_SUCCESS && request != NULL && REQUEST_COMPLETE(*request)) {
        ompi_request_wait(request, MPI_STATUS_IGNORE);
    }
    return MPI_ERR_BUFFER;
}

#define BOTH_WAYS(prefix, suffix, where, result)     \
    GUARD(prefix##read##suffix, void, where, result) \
    GUARD(prefix##write##suffix, const void, where, result)

#define GUARDS                               \
    BOTH_WAYS(, , NEXT, STATUS)              \
    BOTH_WAYS(, _all, NEXT, STATUS)          \
    BOTH_WAYS(, _shared, NEXT, STATUS)       \
    BOTH_WAYS(, _ordered, NEXT, STATUS)      \
    BOTH_WAYS(, _at, AT, STATUS)             \
    BOTH_WAYS(, _at_all, AT, STATUS)         \
    BOTH_WAYS(i, , NEXT, REQUEST)            \
    BOTH_WAYS(i, _all, NEXT, REQUEST)        \
    BOTH_WAYS(i, _shared, NEXT, REQUEST)     \
    BOTH_WAYS(i, _at, AT, REQUEST)           \
    BOTH_WAYS(i, _at_all, AT, REQUEST)       \
    BOTH_WAYS(, _all_begin, NEXT, SPLIT)     \
    BOTH_WAYS(, _ordered_begin, NEXT, SPLIT) \
    BOTH_WAYS(, _at_all_begin, AT, SPLIT)

/* NOLINTBEGIN(bugprone-macro-parentheses): a type */
#define GUARD(name, element, where, result)                                                        \
    static int guard_##name(ompi_file_t* file, where##_PARAMETER element* buffer,                  \
                            gpu_tuned_count count, ompi_datatype_t* datatype result##_PARAMETER) { \
        const bool is_refused =                                                                    \
            gpu_tuned_refuses(buffer, count, datatype, false, "MPI_File_" #name);                  \
        const int code = original(file)->io_module_file_##name(                                    \
            file, where##_ARGUMENT buffer, is_refused ? 0 : count, datatype result##_ARGUMENT);    \
        return is_refused ? refuse(code, result##_LEFT) : code;                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
GUARDS
#undef GUARD

static const io_module* query_and_guard(int slot, ompi_file_t* file,
                                        struct mca_io_base_file_t** data, int* priority) {
    const io_module* module = components[slot].query(file, data, priority);
    if (module == NULL || !gpu_tuned_pml_is_wrapped()) {
        return module;
    }
    io_module* guarded = &components[slot].guarded;
    pthread_mutex_lock(&components_mutex);
    if (components[slot].original == NULL) {
        *guarded = *module;
#define GUARD(name, ...) \
    guarded->io_module_file_##name = module->io_module_file_##name != NULL ? guard_##name : NULL;
        GUARDS
#undef GUARD
        components[slot].original = module;
    }
    pthread_mutex_unlock(&components_mutex);
    return guarded;
}

#define QUERY(slot)                                                                           \
    static const io_module* query_##slot(ompi_file_t* file, struct mca_io_base_file_t** data, \
                                         int* priority) {                                     \
        return query_and_guard(slot, file, data, priority);                                   \
    }
GPU_TUNED_EACH_SLOT(QUERY)
#undef QUERY

static mca_base_framework_open_fn_t open_framework;

static int open_and_guard(mca_base_open_flag_t flags) {
#define QUERY(slot) query_##slot,
    static const GPU_TUNED_IO_QUERY guards[] = {GPU_TUNED_EACH_SLOT(QUERY)};
    static gpu_tuned_slots slots;
    const int code = open_framework(flags);
    mca_base_component_list_item_t* item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_io_base_framework.framework_components,
                      mca_base_component_list_item_t) {
        io_component* component = (io_component*)item->cli_component;
        const int slot = gpu_tuned_slot_of(&slots, item->cli_component);
        if (slot >= 0 && component->io_file_query != guards[slot]) {
            components[slot].query = component->io_file_query;
            components[slot].original = NULL;
            component->io_file_query = guards[slot];
        }
    }
    return code;
}

/* Open MPI opens the framework when the first file is opened. */
void gpu_tuned_guard_files(void) {
    if (ompi_io_base_framework.framework_open != open_and_guard) {
        open_framework = ompi_io_base_framework.framework_open;
        ompi_io_base_framework.framework_open = open_and_guard;
    }
}
