/* Preloaded, it gives the PML the fewest tags that MPI allows, and prints the lowest one sent. */
#include <stdio.h>

#include "mca/open_mpi.h"

static mca_pml_base_module_isend_fn_t real_isend;
static int lowest_tag;

static int watched_isend(const void* data, size_t count, ompi_datatype_t* type, int peer, int tag,
                         mca_pml_base_send_mode_t mode, ompi_communicator_t* comm,
                         ompi_request_t** request) {
    lowest_tag = tag < lowest_tag ? tag : lowest_tag;
    return real_isend(data, count, type, peer, tag, mode, comm, request);
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
    const int code = PMPI_Init_thread(argc, argv, required, provided);
    mca_pml.pml_max_tag = 32767;
    real_isend = mca_pml.pml_isend;
    mca_pml.pml_isend = watched_isend;
    return code;
}

int MPI_Finalize(void) {
    printf("the lowest tag was %d\n", lowest_tag);
    return PMPI_Finalize();
}
