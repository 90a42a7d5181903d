/* Times what a program pays for the component without calling a collective: MPI_Init plus
 * MPI_Finalize, and the duplication and freeing of a communicator. The rows are for `compare`.
 *
 *     lifecycle with|without [used]
 *
 * It fails unless the component is loaded, or is not, as its first argument says. With "used", a
 * third row has one allreduce on each duplicate, and so the set-up of a communicator. */
#include <link.h>

#include "timing.h"

enum { iterations = 501, exchanges = 1000 };

static int is_component(struct dl_phdr_info* object, size_t size, void* state) {
    (void)size, (void)state;
    return strstr(object->dlpi_name, "mca_coll_gpu_tuned") != NULL;
}

/* How far apart the cores are, by messages that no collective component has a part in. */
static double distance(int rank, int ranks) {
    const double start = microseconds();
    for (int i = 0; i < exchanges; ++i) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + 1) % ranks, 0, NULL, 0, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return (microseconds() - start) / exchanges;
}

/* Prints the median of the slowest rank. */
static void time_duplicates(const char* name, bool used, int rank, int ranks) {
    double times[iterations];
    for (int i = 0; i < iterations; ++i) {
        const double start = microseconds();
        MPI_Comm duplicate = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &duplicate);
        if (used) {
            int value = 0;
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, duplicate);
        }
        MPI_Comm_free(&duplicate);
        times[i] = microseconds() - start;
    }
    const double apart = distance(rank, ranks);
    const double time = median_of_slowest(times, iterations);
    if (rank == 0) {
        printf("%s 0 %.3f %.3f\n", name, time, apart);
    }
}

int main(int argc, char** argv) {
    const bool with = argc > 1 && strcmp(argv[1], "with") == 0;
    const bool without = argc > 1 && strcmp(argv[1], "without") == 0;
    const bool used = argc == 3 && strcmp(argv[2], "used") == 0;
    if (!(with || without) || (argc > 2 && !used)) {
        fputs("usage: lifecycle with|without [used]\n", stderr);
        return 2;
    }
    const double before_init = microseconds();
    MPI_Init(&argc, &argv);
    const double init = microseconds() - before_init;
    if (dl_iterate_phdr(is_component, NULL) != with) {
        fprintf(stderr, "lifecycle: coll/gpu_tuned is %s\n", with ? "not loaded" : "loaded");
        MPI_Finalize();
        return 3;
    }
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    time_duplicates("dup_free", false, rank, ranks);
    if (used) {
        time_duplicates("dup_use_free", true, rank, ranks);
    }
    const double before_finalize = microseconds();
    MPI_Finalize();
    if (rank == 0) {
        /* Both wait for all ranks, and are far too long to depend on the cores' distance. */
        printf("init_finalize 0 %.3f 1\n", init + microseconds() - before_finalize);
    }
    return 0;
}
