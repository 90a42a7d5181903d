/* Preloaded, it makes Open MPI look like a release whose module struct has grown. */
#include "mca/open_mpi.h"

__attribute__((constructor)) static void grow(void) {
    OBJ_CLASS(mca_coll_base_module_t)->cls_sizeof += sizeof(void*);
}
