/* What the component exports for the MPI functions that libmpi_gpu_tuned stands in for, since they
 * reach no component. Include mpi.h first. */
#ifndef GPU_TUNED_LIBRARY_CALLS_H
#define GPU_TUNED_LIBRARY_CALLS_H

#include <stdbool.h>

/* The number changes whenever the struct does. */
#define GPU_TUNED_LIBRARY_CALLS gpu_tuned_library_calls_2

/* The call is for Open MPI: it can take the buffers, or has a wrong argument to report. */
enum { GPU_TUNED_NOT_SERVED = -1 };

/* An int is that, or an MPI error code for which no handler has been called. */
typedef struct {
    bool (*serves_gpu_memory)(void);
    int (*pack)(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Count*, MPI_Comm);
    int (*unpack)(const void*, MPI_Count, MPI_Count*, void*, MPI_Count, MPI_Datatype, MPI_Comm);
    int (*sendrecv_replace)(void*, MPI_Count, MPI_Datatype, int, int, int, int, MPI_Comm,
                            MPI_Status*);
    int (*isendrecv_replace)(void*, MPI_Count, MPI_Datatype, int, int, int, int, MPI_Comm,
                             MPI_Request*);
    /* For a function that cannot be served. Tells the user if Open MPI would crash. */
    int (*refuse)(const void* buffer, MPI_Count count, MPI_Datatype, const char* function);
} gpu_tuned_library_calls;

#endif
