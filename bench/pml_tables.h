/* Switches this process between coll/gpu_tuned's wrappers and the PML's own functions. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* After MPI_Init. Returns why there are not both tables, or null. */
const char* find_pml_tables(void);
const char* name_of_pml(void);

/* No request may be under way. */
void use_pml_table(bool wrapped);

#ifdef __cplusplus
}
#endif
