/* Preloaded into a job, it spoils calls in the way that SABOTAGE names, for a command to notice. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC visibility push(default)

static bool wanted(const char* name) {
    const char* chosen = getenv("SABOTAGE");
    return chosen != NULL && strcmp(chosen, name) == 0;
}

static bool is_last_rank(MPI_Comm comm) {
    int rank = 0;
    int size = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    return rank == size - 1;
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
    while (wanted("hanging-sums")) {
        pause();
    }
    const bool spoils = wanted("float-sums") && type == MPI_FLOAT && op == MPI_SUM;
    return PMPI_Allreduce(sendbuf, recvbuf, count, type, spoils ? MPI_MAX : op, comm);
}

/* In one call of many, one rank keeps the earlier result, as a stale cache would have it. */
int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    static int calls = 0;
    void* elsewhere = NULL;
    if (wanted("one-broadcast") && is_last_rank(comm) && ++calls == 20) {
        elsewhere = calloc((size_t)count, sizeof(int));
    }
    const int status = PMPI_Bcast(elsewhere != NULL ? elsewhere : buffer, count, type, root, comm);
    free(elsewhere);
    return status;
}

/* One receive of many leaves its buffer as it was. */
int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
    static int calls = 0;
    static char elsewhere[1 << 12];
    const bool spoils = wanted("one-receive") && is_last_rank(comm) && ++calls == 20;
    return PMPI_Irecv(spoils ? elsewhere : buffer, count, type, source, tag, comm, request);
}

/* The counters of device messages stay 0, with a GPU-aware PML as the excuse or without one. */
int MPI_T_pvar_get_index(const char* name, int var_class, int* index) {
    const bool has_excuse = wanted("gpu-aware-pml");
    if ((has_excuse || wanted("unserved-messages")) && strstr(name, "_device_") != NULL) {
        name = "coll_gpu_tuned_exscan_calls";
    } else if (has_excuse && strstr(name, "gpu_aware_pml_in_use") != NULL) {
        name = "coll_gpu_tuned_allreduce_last_algorithm";
    }
    return PMPI_T_pvar_get_index(name, var_class, index);
}

int MPI_Scan(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm) {
    while (wanted("hang")) {
        pause();
    }
    return PMPI_Scan(sendbuf, recvbuf, count, type, op, comm);
}

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
    return PMPI_Isend(buffer, wanted("empty-sends") ? 0 : count, type, dest, tag, comm, request);
}
