/* Preloaded, it turns two in three collectives that take arrays into their large-count forms, and
 * prints how many. Neighbouring ranks are out of step, so one call meets both forms. */
#include <mpi.h>

#if MPI_VERSION >= 4

#include <stdio.h>
#include <stdlib.h>

static int widened_calls;

static int stays_as_given(MPI_Comm comm) {
    static int calls;
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    const int stays = (calls++ + rank) % 3 == 0;
    widened_calls += !stays;
    return stays;
}

__attribute__((destructor)) static void report(void) {
    printf("%d calls were widened\n", widened_calls);
}

/* Never freed, since a request may keep it. The tests give null for an insignificant array. */
static const void* wide(const int* array, int length) {
    MPI_Aint* copy = array != NULL ? calloc((size_t)length + 1, sizeof *copy) : NULL;
    for (int i = 0; copy != NULL && i < length; ++i) {
        copy[i] = array[i];
    }
    return copy;
}

static int members(MPI_Comm comm) {
    int size = 0;
    PMPI_Comm_size(comm, &size);
    return size;
}

static int peers(MPI_Comm comm) {
    int is_inter = 0;
    int size = members(comm);
    PMPI_Comm_test_inter(comm, &is_inter);
    if (is_inter) {
        PMPI_Comm_remote_size(comm, &size);
    }
    return size;
}

static int degree(MPI_Comm comm, int outward) {
    int kind = MPI_UNDEFINED;
    int rank = 0;
    int found[3] = {0};
    PMPI_Topo_test(comm, &kind);
    PMPI_Comm_rank(comm, &rank);
    if (kind == MPI_CART) {
        PMPI_Cartdim_get(comm, found);
        return 2 * found[0];
    }
    if (kind == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, rank, found);
        return found[0];
    }
    PMPI_Dist_graph_neighbors_count(comm, &found[0], &found[1], &found[2]);
    return found[outward];
}

static int sources(MPI_Comm comm) { return degree(comm, 0); }
static int destinations(MPI_Comm comm) { return degree(comm, 1); }

#define SPREAD(...) __VA_ARGS__
#define FORM(name, parameters, given, widened, more_parameters, more)                    \
    int MPI_##name(SPREAD parameters, MPI_Comm comm SPREAD more_parameters) {            \
        return stays_as_given(comm) ? PMPI_##name(SPREAD given, comm SPREAD more)        \
                                    : PMPI_##name##_c(SPREAD widened, comm SPREAD more); \
    }
#define FORMS(Name, name, ...)                             \
    FORM(Name, __VA_ARGS__, (), ())                        \
    FORM(I##name, __VA_ARGS__, (, MPI_Request * r), (, r)) \
    FORM(Name##_init, __VA_ARGS__, (, MPI_Info i, MPI_Request * r), (, i, r))

/* A buffer argument: its parameters, and its arguments as given and widened. */
#define ONE(b) b, int b##_count, MPI_Datatype b##_type
#define ONE_GIVEN(b) b, b##_count, b##_type
#define MANY(b, Displacement, Types) \
    b, const int *b##_counts, const Displacement *b##_at, Types b##_type
#define VARYING(b) MANY(b, int, MPI_Datatype)
#define GIVEN(b) b, b##_counts, b##_at, b##_type
#define WIDE(b, length) b, wide(b##_counts, length(comm)), wide(b##_at, length(comm)), b##_type
#define WIDE_COUNTS(b, length) b, wide(b##_counts, length(comm)), b##_at, b##_type

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
FORMS(Allgatherv, allgatherv, (const void* ONE(in), void* VARYING(out)),
      (ONE_GIVEN(in), GIVEN(out)), (ONE_GIVEN(in), WIDE(out, peers)))
FORMS(Gatherv, gatherv, (const void* ONE(in), void* VARYING(out), int root),
      (ONE_GIVEN(in), GIVEN(out), root), (ONE_GIVEN(in), WIDE(out, peers), root))
FORMS(Scatterv, scatterv, (const void* VARYING(in), void* ONE(out), int root),
      (GIVEN(in), ONE_GIVEN(out), root), (WIDE(in, peers), ONE_GIVEN(out), root))
FORMS(Alltoallv, alltoallv, (const void* VARYING(in), void* VARYING(out)), (GIVEN(in), GIVEN(out)),
      (WIDE(in, peers), WIDE(out, peers)))
FORMS(Alltoallw, alltoallw,
      (const void* MANY(in, int, const MPI_Datatype*), void* MANY(out, int, const MPI_Datatype*)),
      (GIVEN(in), GIVEN(out)), (WIDE(in, peers), WIDE(out, peers)))
FORMS(Reduce_scatter, reduce_scatter,
      (const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op),
      (in, out, counts, type, op), (in, out, wide(counts, members(comm)), type, op))
FORMS(Neighbor_allgatherv, neighbor_allgatherv, (const void* ONE(in), void* VARYING(out)),
      (ONE_GIVEN(in), GIVEN(out)), (ONE_GIVEN(in), WIDE(out, sources)))
FORMS(Neighbor_alltoallv, neighbor_alltoallv, (const void* VARYING(in), void* VARYING(out)),
      (GIVEN(in), GIVEN(out)), (WIDE(in, destinations), WIDE(out, sources)))
FORMS(Neighbor_alltoallw, neighbor_alltoallw,
      (const void* MANY(in, MPI_Aint, const MPI_Datatype*),
       void* MANY(out, MPI_Aint, const MPI_Datatype*)),
      (GIVEN(in), GIVEN(out)), (WIDE_COUNTS(in, destinations), WIDE_COUNTS(out, sources)))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
