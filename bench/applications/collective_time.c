/* A profiler for LD_PRELOAD. In MPI_Finalize, each rank prints how many blocking collectives it has
 * called and how long they took, which includes waiting for ranks that come late:
 *
 *     collective_time: rank 0 calls 150 seconds 0.000213
 *
 * It takes the PMPI_ names too, because the Fortran bindings of Open MPI and MPICH call those. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_long calls, nanoseconds;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define TIMED(Name, parameters, ...)                \
    EXPORTED int PMPI_##Name parameters {           \
        static int(*_Atomic next) parameters;       \
        if (next == NULL) {                         \
            next = dlsym(RTLD_NEXT, "PMPI_" #Name); \
        }                                           \
        const long start = now();                   \
        const int status = next(__VA_ARGS__);       \
        nanoseconds += now() - start;               \
        ++calls;                                    \
        return status;                              \
    }                                               \
    EXPORTED int MPI_##Name parameters __attribute__((alias("PMPI_" #Name)));

/* The parameters that describe a buffer, and their names. */
#define EQUAL(x) int x##_count, MPI_Datatype x##_type
#define EQUAL_(x) x, x##_count, x##_type
#define UNEVEN(x) const int x##_counts[], const int x##_offsets[], MPI_Datatype x##_type
#define MIXED(x) const int x##_counts[], const int x##_offsets[], const MPI_Datatype x##_type[]
#define UNEVEN_(x) x, x##_counts, x##_offsets, x##_type

#define REDUCTION(Name)                                                                \
    TIMED(Name, (const void* in, void* out, EQUAL(out), MPI_Op op, MPI_Comm comm), in, \
          EQUAL_(out), op, comm)
#define EXCHANGE(Name, IN, IN_, OUT, OUT_)                                                        \
    TIMED(Name, (const void* in, IN(in), void* out, OUT(out), MPI_Comm comm), IN_(in), OUT_(out), \
          comm)
#define ROOTED(Name, IN, IN_, OUT, OUT_)                                                         \
    TIMED(Name, (const void* in, IN(in), void* out, OUT(out), int root, MPI_Comm comm), IN_(in), \
          OUT_(out), root, comm)

TIMED(Barrier, (MPI_Comm comm), comm)
TIMED(Bcast, (void* out, EQUAL(out), int root, MPI_Comm comm), EQUAL_(out), root, comm)
TIMED(Reduce, (const void* in, void* out, EQUAL(out), MPI_Op op, int root, MPI_Comm comm), in,
      EQUAL_(out), op, root, comm)
TIMED(Reduce_scatter,
      (const void* in, void* out, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm),
      in, out, counts, type, op, comm)
REDUCTION(Allreduce)
REDUCTION(Exscan)
REDUCTION(Reduce_scatter_block)
REDUCTION(Scan)
EXCHANGE(Allgather, EQUAL, EQUAL_, EQUAL, EQUAL_)
EXCHANGE(Allgatherv, EQUAL, EQUAL_, UNEVEN, UNEVEN_)
EXCHANGE(Alltoall, EQUAL, EQUAL_, EQUAL, EQUAL_)
EXCHANGE(Alltoallv, UNEVEN, UNEVEN_, UNEVEN, UNEVEN_)
EXCHANGE(Alltoallw, MIXED, UNEVEN_, MIXED, UNEVEN_)
ROOTED(Gather, EQUAL, EQUAL_, EQUAL, EQUAL_)
ROOTED(Gatherv, EQUAL, EQUAL_, UNEVEN, UNEVEN_)
ROOTED(Scatter, EQUAL, EQUAL_, EQUAL, EQUAL_)
ROOTED(Scatterv, UNEVEN, UNEVEN_, EQUAL, EQUAL_)
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */

EXPORTED int PMPI_Finalize(void) {
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fprintf(stderr, "collective_time: rank %d calls %ld seconds %.6f\n", rank, (long)calls,
            (double)nanoseconds * 1e-9);
    int (*next)(void) = dlsym(RTLD_NEXT, "PMPI_Finalize");
    return next();
}
EXPORTED int MPI_Finalize(void) __attribute__((alias("PMPI_Finalize")));
