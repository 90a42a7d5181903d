/* Measures the memory that the ranks gain by keeping many communicators or persistent requests in
 * use. It is their proportional set size, so a shared page counts once. The rows are for `compare`.
 *
 *     footprint communicators COUNT [MOST_MIB]    each runs 1 MiB allreduces and an MPI_Ialltoall
 *     footprint requests COUNT [MOST_MIB]         each is a 64 KiB allreduce; also times making
 * them
 *
 * Exits 1 above MOST_MIB. */
#include <limits.h>

#include "timing.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

enum { vector_count = 1 << 17, request_count = 1 << 13, block_count = 512, turns = 3 };

static int rank, ranks;
static double *in, *out; /* every element of `in` is 1 */

static void require(bool holds, const char* otherwise) {
    if (!holds) {
        fprintf(stderr, "footprint: %s\n", otherwise);
        exit(3);
    }
}

static void require_sum(int count) {
    require(out[count - 1] == ranks, "WRONG RESULT");
    out[count - 1] = 0;
}

static long resident_kib(void) {
    FILE* file = fopen("/proc/self/smaps_rollup", "r");
    require(file != NULL, "cannot read /proc/self/smaps_rollup");
    char line[256];
    long kib = 0;
    while (kib == 0 && fgets(line, sizeof line, file) != NULL) {
        kib = strncmp(line, "Pss:", 4) == 0 ? strtol(line + 4, NULL, 10) : 0;
    }
    fclose(file);
    return kib;
}

/* Leaves them to MPI_Finalize. */
static void use_communicators(long count) {
    for (long i = 0; i < count; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int turn = 0; turn < turns; turn++) {
            MPI_Allreduce(in, out, vector_count, MPI_DOUBLE, MPI_SUM, comm);
            require_sum(vector_count);
        }
        MPI_Request request;
        MPI_Ialltoall(in, block_count, MPI_DOUBLE, out, block_count, MPI_DOUBLE, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Returns the time that making them took. */
static double use_requests(MPI_Request* requests, long count) {
    const double start = microseconds();
    for (long i = 0; i < count; i++) {
        MPI_Allreduce_init(in, out, request_count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                           MPI_INFO_NULL, &requests[i]);
    }
    const double making = microseconds() - start;
    for (long i = 0; i < count * turns; i++) {
        MPI_Start(&requests[i % count]);
        MPI_Wait(&requests[i % count], MPI_STATUS_IGNORE);
        require_sum(request_count);
    }
    return making;
}

/* -1 unless `text` is a whole number. */
static long number_in(const char* text) {
    char* end = NULL;
    const long number = strtol(text, &end, 10);
    return end == text || *end != '\0' || number > INT_MAX ? -1 : number;
}

int main(int argc, char** argv) {
    const long count = argc == 3 || argc == 4 ? number_in(argv[2]) : -1;
    const long most_mib = argc == 4 ? number_in(argv[3]) : INT_MAX;
    const bool of_requests = count > 0 && strcmp(argv[1], "requests") == 0;
    if (count < 1 || most_mib < 0 || (!of_requests && strcmp(argv[1], "communicators") != 0)) {
        fputs("usage: footprint communicators|requests COUNT [MOST_MIB]\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const size_t elements = vector_count + (size_t)ranks * block_count;
    in = zeroed_pages(elements * sizeof *in);
    out = zeroed_pages(elements * sizeof *out);
    for (size_t i = 0; i < elements; i++) {
        in[i] = 1;
    }
    MPI_Request* requests = calloc(count, sizeof(MPI_Request));
    require(requests != NULL, "out of memory");

    long gain = -resident_kib();
    double making = 0;
    if (of_requests) {
        making = use_requests(requests, count);
    } else {
        use_communicators(count);
    }
    /* A rank's share of a page depends on how many have touched it. */
    MPI_Barrier(MPI_COMM_WORLD);
    gain += resident_kib();

    MPI_Allreduce(MPI_IN_PLACE, &gain, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    making = median_of_slowest(&making, 1);
    const double mib = (double)gain / 1024;
    const bool is_too_much = rank == 0 && mib > (double)most_mib;
    if (rank == 0) {
        /* Neither depends on the cores' distance. */
        printf("%s_mib %ld %.3f 1\n", argv[1], count, mib);
        if (of_requests) {
            printf("requests_us %ld %.3f 1\n", count, making);
        }
    }
    if (is_too_much) {
        fprintf(stderr, "footprint: %.1f MiB is above the limit of %ld MiB\n", mib, most_mib);
    }
    for (long i = 0; of_requests && i < count; i++) {
        MPI_Request_free(&requests[i]);
    }
    free(requests);
    MPI_Finalize();
    return is_too_much;
}
