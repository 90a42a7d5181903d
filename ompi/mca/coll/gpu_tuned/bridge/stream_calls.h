/* What the component exports for libmpi_gpu_tuned, which finds it by name in the loaded module.
 * Include mpi.h first. Each function returns an MPI error code, and calls no error handler. */
#ifndef GPU_TUNED_STREAM_CALLS_H
#define GPU_TUNED_STREAM_CALLS_H

/* The number changes whenever the struct does. */
#define GPU_TUNED_STREAM_CALLS gpu_tuned_stream_calls_1

typedef struct {
    /* Collective, and once for a communicator. `stream` is of the calling thread's current GPU. */
    int (*attach)(MPI_Comm comm, void* stream);
    /* Waits for the GPU. Before the communicator is freed, since calls under way still use it. */
    void (*detach)(MPI_Comm comm);

    /* As MPI's, on that stream. */
    int (*allgather)(const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm);
    int (*allgatherv)(const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype,
                      MPI_Comm);
    int (*allreduce)(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm);
    int (*alltoall)(const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm);
    int (*bcast)(void*, int, MPI_Datatype, int, MPI_Comm);
    int (*reduce)(const void*, void*, int, MPI_Datatype, MPI_Op, int, MPI_Comm);
    int (*reduce_scatter)(const void*, void*, const int*, MPI_Datatype, MPI_Op, MPI_Comm);
    int (*reduce_scatter_block)(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm);
} gpu_tuned_stream_calls;

#endif
