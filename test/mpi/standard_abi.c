/* A program for MPI-5's standard ABI. The test builds it against that library. */
#include <mpi.h>
#include <stdio.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature */
static void add(void* in, void* inout, int* count, MPI_Datatype* type) {
    for (int i = 0; *type == MPI_INT && i < *count; ++i) {
        ((int*)inout)[i] += ((const int*)in)[i];
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    int sums[2] = {1, 2};
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(add, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, &sums[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sums[1], 1, MPI_INT, op, MPI_COMM_WORLD);
    char packed[sizeof sums];
    MPI_Aint position = 0;
    MPI_Pack_external("external32", sums, 2, MPI_INT, packed, sizeof packed, &position);
    printf("sums %d and %d\n", packed[3], packed[7]);
    MPI_Op_free(&op);
    return MPI_Finalize();
}
