/* Where the component stands among the other collective components.
 *
 * Open MPI gives each slot of a communicator's table to the module of the highest priority. A
 * component above ours would be handed device pointers, and coll/sync, below it, would lose its
 * barriers. So our module is enabled after all but coll/sync and those that take device memory, and
 * leaves the others their slots. */
#include "mca/component.h"

#include <stdio.h>
#include <string.h>

enum { highest_priority = 100, usual_of_tuned = 30, most_competitors = 16 };

static gpu_tuned_competitor competitors[most_competitors];
/* A module does not name its component, but the name of its class has this part. */
static char class_names[most_competitors][sizeof competitors->name + sizeof "coll__module"];
static int competitor_count;
static int module_priority;

static void* parameter_of(const char* component, const char* name) {
    const int index = mca_base_var_find("ompi", "coll", component, name);
    void* value = NULL;
    return index >= 0 && mca_base_var_get_value(index, &value, NULL, NULL) == OPAL_SUCCESS ? value
                                                                                           : NULL;
}

static bool is_set(const int* parameter) { return parameter != NULL && *parameter != 0; }

bool gpu_tuned_stock_rules_are_on(void) {
    const bool* value = parameter_of("tuned", "use_dynamic_rules");
    return value != NULL && *value;
}

bool gpu_tuned_is_switched_off(void) {
    const int* of_tuned = parameter_of("tuned", "priority");
    return gpu_tuned_parameters.priority < 0 ||
           (of_tuned != NULL && gpu_tuned_parameters.priority <= *of_tuned &&
            gpu_tuned_parameters.priority <= usual_of_tuned);
}

static int at_most(int priority, int limit) { return priority < limit ? priority : limit; }

static bool takes_gpu_memory(const char* component) {
    return strcmp(component, "ucc") == 0 || strcmp(component, "cuda") == 0 ||
           strcmp(component, "accelerator") == 0;
}

#define FOR_EACH_COMPONENT(item)                                            \
    OPAL_LIST_FOREACH(item, &ompi_coll_base_framework.framework_components, \
                      mca_base_component_list_item_t)

/* Null for a component that has none, or whose place is settled otherwise. */
static int* priority_of(const mca_base_component_list_item_t* item) {
    const char* name = item->cli_component->mca_component_name;
    return strcmp(name, "gpu_tuned") == 0 || strcmp(name, "sync") == 0
               ? NULL
               : parameter_of(name, "priority");
}

void gpu_tuned_arrange_priorities(void) {
    competitor_count = 0;
    module_priority = gpu_tuned_parameters.priority;
    if (gpu_tuned_is_switched_off()) {
        return;
    }
    mca_base_component_list_item_t* item = NULL;
    int highest_below = gpu_tuned_parameters.priority - 1; /* of those that we come after */
    FOR_EACH_COMPONENT(item) {
        const int* priority = priority_of(item);
        if (priority != NULL && *priority > highest_below &&
            !takes_gpu_memory(item->cli_component->mca_component_name)) {
            highest_below = *priority;
        }
    }
    module_priority = at_most(highest_below + 1, highest_priority - 1);

    FOR_EACH_COMPONENT(item) {
        const char* name = item->cli_component->mca_component_name;
        int* priority = priority_of(item);
        if (priority == NULL) {
            continue;
        }
        const bool outranks = *priority > gpu_tuned_parameters.priority;
        if (outranks && takes_gpu_memory(name) && *priority >= highest_below) {
            *priority = *priority > module_priority ? *priority : module_priority + 1;
            continue;
        }
        if (outranks && competitor_count < most_competitors) {
            snprintf(class_names[competitor_count], sizeof *class_names, "coll_%s_module", name);
            snprintf(competitors[competitor_count++].name, sizeof competitors->name, "%s", name);
        }
        *priority = at_most(*priority, module_priority - 1);
    }
    int* of_sync = parameter_of("sync", "priority");
    if (of_sync != NULL && *of_sync >= 0 && *of_sync <= module_priority &&
        (is_set(parameter_of("sync", "barrier_before")) ||
         is_set(parameter_of("sync", "barrier_after")))) {
        *of_sync = module_priority + 1;
    }
}

int gpu_tuned_module_priority(void) { return module_priority; }

bool gpu_tuned_has_competitors(void) { return competitor_count > 0; }

const gpu_tuned_competitor* gpu_tuned_competitor_of(const mca_coll_base_module_t* module) {
    for (int i = 0; module != NULL && i < competitor_count; ++i) {
        if (strstr(module->super.obj_class->cls_name, class_names[i]) != NULL) {
            return &competitors[i];
        }
    }
    return NULL;
}
