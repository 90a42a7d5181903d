/* Each collective states once how its arguments make a gpu_tuned_call, and how that makes arguments
 * again. The file that expands these lines says what becomes of them, by defining
 *
 *     COLLECTIVE(name, parameters, arguments, initializers of the call...)
 *
 * Both lists are in parentheses, with a comma after each entry. `arguments` reads `call`. */
#ifndef GPU_TUNED_SIGNATURES_H
#define GPU_TUNED_SIGNATURES_H

#include "mca/open_mpi.h"

#define SPREAD(...) __VA_ARGS__

/* The types of counts and displacements. ARRAY makes a gpu_tuned_array of one, and AS_GIVEN makes
 * the argument again. A file that wants those of MPI-3's C functions defines MPI_3_SIGNATURES. */
#if GPU_TUNED_HAS_LARGE_COUNTS && !defined(MPI_3_SIGNATURES)
#define COUNT size_t
#define COUNTS ompi_count_array_t
#define DISPLACEMENTS ompi_disp_array_t
#define AINT_DISPLACEMENTS ompi_disp_array_t
/* Both kinds of array tell their width in the same way. */
#define ARRAY(given) {ompi_count_array_ptr(given), ompi_count_array_is_64bit(given)}
#define AS_GIVEN(array)                                           \
    ((array).is_wide ? ompi_count_array_create_c((array).entries) \
                     : ompi_count_array_create((array).entries))
#else
#define COUNT int
#define COUNTS const int*
#define DISPLACEMENTS const int*
#define AINT_DISPLACEMENTS const MPI_Aint*
#define ARRAY(given) {(given), sizeof *(given) > sizeof(int)}
#define AS_GIVEN(array) (array).entries
#endif

/* A buffer argument is EQUAL, VARYING, TYPED or WIDE. */
#define EQUAL_PARAMETERS(buffer) buffer, COUNT buffer##_count, ompi_datatype_t *buffer##_type
#define EQUAL(buffer) \
    {.address = (buffer), .datatype = buffer##_type, .count = (ptrdiff_t)buffer##_count}
#define EQUAL_ARGUMENTS(side) (void*)(side).address, (COUNT)(side).count, (side).datatype

#define VARYING_PARAMETERS(buffer) \
    buffer, COUNTS buffer##_counts, DISPLACEMENTS buffer##_at, ompi_datatype_t *buffer##_type
#define VARYING(buffer)                \
    {.address = (buffer),              \
     .datatype = buffer##_type,        \
     .counts = ARRAY(buffer##_counts), \
     .displacements = ARRAY(buffer##_at)}
#define VARYING_ARGUMENTS(side) \
    (void*)(side).address, AS_GIVEN((side).counts), AS_GIVEN((side).displacements), (side).datatype

#define WITH_TYPES_PARAMETERS(buffer, Displacements)           \
    buffer, COUNTS buffer##_counts, Displacements buffer##_at, \
        ompi_datatype_t *const *buffer##_types
#define TYPED_PARAMETERS(buffer) WITH_TYPES_PARAMETERS(buffer, DISPLACEMENTS)
#define TYPED(buffer)                     \
    {.address = (buffer),                 \
     .counts = ARRAY(buffer##_counts),    \
     .displacements = ARRAY(buffer##_at), \
     .datatypes = (void* const*)buffer##_types}
#define TYPED_ARGUMENTS(side)                                                       \
    (void*)(side).address, AS_GIVEN((side).counts), AS_GIVEN((side).displacements), \
        (ompi_datatype_t* const*)(side).datatypes

#define WIDE_PARAMETERS(buffer) WITH_TYPES_PARAMETERS(buffer, AINT_DISPLACEMENTS)
#define WIDE TYPED
#define WIDE_ARGUMENTS TYPED_ARGUMENTS

#define MOVE(name, id, sent, received)                                                        \
    COLLECTIVE(name, (const void* sent##_PARAMETERS(in), void* received##_PARAMETERS(out), ), \
               (sent##_ARGUMENTS(call->send), received##_ARGUMENTS(call->receive), ),         \
               .collective = (id), .in_place = in == MPI_IN_PLACE, .send = sent(in),          \
               .receive = received(out))

#define ROOTED_MOVE(name, id, sent, received, own)                                                \
    COLLECTIVE(name,                                                                              \
               (const void* sent##_PARAMETERS(in), void* received##_PARAMETERS(out), int root, ), \
               (sent##_ARGUMENTS(call->send), received##_ARGUMENTS(call->receive), call->root, ), \
               .collective = (id), .in_place = (own) == MPI_IN_PLACE, .root = root,               \
               .send = sent(in), .receive = received(out))

#define REDUCTION_PARAMETERS const void *in, void *EQUAL_PARAMETERS(out), ompi_op_t *op
#define REDUCTION_ARGUMENTS call->send.address, EQUAL_ARGUMENTS(call->receive), call->op
#define REDUCTION_CALL(id)                                                                 \
    .collective = (id), .in_place = in == MPI_IN_PLACE, .op = op, .send = {.address = in}, \
    .receive = EQUAL(out)
#define REDUCTION(name, id) \
    COLLECTIVE(name, (REDUCTION_PARAMETERS, ), (REDUCTION_ARGUMENTS, ), REDUCTION_CALL(id))

/* clang-format off */

/* Those that a stream takes too. */
#define STREAM_COLLECTIVES                                                                         \
    MOVE(allgather, GPU_TUNED_ALLGATHER, EQUAL, EQUAL)                                             \
    MOVE(allgatherv, GPU_TUNED_ALLGATHERV, EQUAL, VARYING)                                         \
    MOVE(alltoall, GPU_TUNED_ALLTOALL, EQUAL, EQUAL)                                               \
    REDUCTION(allreduce, GPU_TUNED_ALLREDUCE)                                                      \
    REDUCTION(reduce_scatter_block, GPU_TUNED_REDUCE_SCATTER_BLOCK)                                \
    COLLECTIVE(reduce, (REDUCTION_PARAMETERS, int root, ), (REDUCTION_ARGUMENTS, call->root, ),    \
               REDUCTION_CALL(GPU_TUNED_REDUCE), .root = root)                                     \
    COLLECTIVE(reduce_scatter,                                                                     \
               (const void* in, void* out, COUNTS counts, ompi_datatype_t* type,                   \
                ompi_op_t* op, ),                                                                  \
               (call->send.address, (void*)call->receive.address, AS_GIVEN(call->receive.counts),  \
                call->receive.datatype, call->op, ),                                               \
               .collective = GPU_TUNED_REDUCE_SCATTER, .in_place = in == MPI_IN_PLACE, .op = op,   \
               .send = {.address = in},                                                            \
               .receive = {.address = out, .datatype = type, .counts = ARRAY(counts)})             \
    COLLECTIVE(bcast, (void* EQUAL_PARAMETERS(out), int root, ),                                   \
               (EQUAL_ARGUMENTS(call->receive), call->root, ),                                     \
               .collective = GPU_TUNED_BCAST, .in_place = true, .root = root, .receive = EQUAL(out))

/* Those that have buffers and are defined on both kinds of communicator. */
#define COMMON_COLLECTIVES                                                                         \
    STREAM_COLLECTIVES                                                                             \
    MOVE(alltoallv, GPU_TUNED_ALLTOALLV, VARYING, VARYING)                                         \
    MOVE(alltoallw, GPU_TUNED_ALLTOALLW, TYPED, TYPED)                                             \
    ROOTED_MOVE(gather, GPU_TUNED_GATHER, EQUAL, EQUAL, in)                                        \
    ROOTED_MOVE(gatherv, GPU_TUNED_GATHERV, EQUAL, VARYING, in)                                    \
    ROOTED_MOVE(scatter, GPU_TUNED_SCATTER, EQUAL, EQUAL, out)                                     \
    ROOTED_MOVE(scatterv, GPU_TUNED_SCATTERV, VARYING, EQUAL, out)

#define INTRA_COLLECTIVES                                                                          \
    COMMON_COLLECTIVES                                                                             \
    REDUCTION(exscan, GPU_TUNED_EXSCAN)                                                            \
    REDUCTION(scan, GPU_TUNED_SCAN)                                                                \
    COLLECTIVE(barrier, (), (), .collective = GPU_TUNED_BARRIER)                                   \
    MOVE(neighbor_allgather, GPU_TUNED_NEIGHBOR_ALLGATHER, EQUAL, EQUAL)                           \
    MOVE(neighbor_allgatherv, GPU_TUNED_NEIGHBOR_ALLGATHERV, EQUAL, VARYING)                       \
    MOVE(neighbor_alltoall, GPU_TUNED_NEIGHBOR_ALLTOALL, EQUAL, EQUAL)                             \
    MOVE(neighbor_alltoallv, GPU_TUNED_NEIGHBOR_ALLTOALLV, VARYING, VARYING)                       \
    MOVE(neighbor_alltoallw, GPU_TUNED_NEIGHBOR_ALLTOALLW, WIDE, WIDE)

/* clang-format on */

#endif
