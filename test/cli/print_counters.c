/* Preloaded into a job, it prints at the end what the component has served on each rank. */
#include <mpi.h>
#include <stdio.h>

enum { COUNTERS = 3 };

static const char* const names[COUNTERS] = {"coll_gpu_tuned_device_sends",
                                            "coll_gpu_tuned_device_receives",
                                            "coll_gpu_tuned_allreduce_calls"};
static MPI_T_pvar_session session;
static MPI_T_pvar_handle handles[COUNTERS];

static void check(int status, const char* name) {
    if (status != MPI_SUCCESS) {
        fprintf(stderr, "cannot read %s\n", name);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

#pragma GCC visibility push(default)

/* A handle counts from when it is made. */
int MPI_Init(int* argc, char*** argv) {
    const int status = PMPI_Init(argc, argv);
    int provided = 0;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < COUNTERS; ++i) {
        int index = 0;
        int count = 0;
        check(MPI_T_pvar_get_index(names[i], MPI_T_PVAR_CLASS_COUNTER, &index), names[i]);
        check(MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &count), names[i]);
    }
    return status;
}

int MPI_Finalize(void) {
    unsigned long long values[COUNTERS] = {0};
    for (int i = 0; i < COUNTERS; ++i) {
        check(MPI_T_pvar_read(session, handles[i], &values[i]), names[i]);
    }
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("served on rank %d: %llu sends, %llu receives, %llu allreduces\n", rank, values[0],
           values[1], values[2]);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return PMPI_Finalize();
}
