/* Whether Open MPI's own shared-memory transport copies by cross-memory attach. The variables of a
 * component that has been closed cannot be found. */
#include "mca/component.h"

#include <string.h>

static const void* value_of(const char* name) {
    int index = 0;
    const void* value = NULL;
    return mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS &&
                   mca_base_var_get_value(index, (void*)&value, NULL, NULL) == OPAL_SUCCESS
               ? value
               : NULL;
}

gpu_tuned_stock_cma gpu_tuned_find_stock_cma(void) {
    /* Open MPI 4.1 */
    enum { vader_cma = 1, vader_none = 3, vader_emulated = 4 };
    const int* mechanism = value_of("btl_vader_single_copy_mechanism");
    if (mechanism != NULL && (*mechanism == vader_none || *mechanism == vader_emulated)) {
        return GPU_TUNED_CMA_SWITCHED_OFF;
    }
    /* Open MPI 5 */
    char* const* selection = value_of("smsc");
    if (selection != NULL && *selection != NULL && **selection != '\0' &&
        (**selection == '^') == (strstr(*selection, "cma") != NULL)) {
        return GPU_TUNED_CMA_SWITCHED_OFF;
    }
    return (mechanism != NULL && *mechanism == vader_cma) || value_of("smsc_cma_priority") != NULL
               ? GPU_TUNED_CMA_USED
               : GPU_TUNED_CMA_UNKNOWN;
}
