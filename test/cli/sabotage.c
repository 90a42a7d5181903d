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
