/* One-sided and file calls go to other frameworks, whose components would crash on device memory.
 * Guards stand before their functions, and give an error instead. */
#ifndef GPU_TUNED_GUARDS_H
#define GPU_TUNED_GUARDS_H

#include "mca/component.h"

#include <string.h>

#include "bridge/p2p.h"

/* Open MPI does not tell a function which component it is called for, so each needs its own. */
#define GPU_TUNED_EACH_SLOT(apply) \
    apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7)
enum { GPU_TUNED_SLOTS = 8 };

typedef struct {
    char names[GPU_TUNED_SLOTS][MCA_BASE_MAX_COMPONENT_NAME_LEN + 1];
} gpu_tuned_slots;

/* A component keeps its slot, since it may stay loaded for a later session. -1 if none is left. */
static inline int gpu_tuned_slot_of(gpu_tuned_slots* slots, const mca_base_component_t* component) {
    for (int slot = 0; slot < GPU_TUNED_SLOTS; ++slot) {
        char* name = slots->names[slot];
        if (name[0] == '\0' || strcmp(name, component->mca_component_name) == 0) {
            memcpy(name, component->mca_component_name, sizeof slots->names[slot]);
            return slot;
        }
    }
    return -1;
}

/* `reaches_network`: a GPU-aware network takes the buffer, where that of the PML does. */
static inline bool gpu_tuned_refuses(const void* buffer, size_t count, ompi_datatype_t* datatype,
                                     bool reaches_network, const char* function) {
    return !gpu_tuned_surely_has_no_gpu_memory() &&
           gpu_tuned_refuses_buffer(&(gpu_tuned_data){(void*)buffer, count, datatype},
                                    reaches_network, function);
}

#endif
