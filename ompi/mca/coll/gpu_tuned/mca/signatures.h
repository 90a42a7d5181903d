/* Each collective states once how its arguments make a gpu_tuned_call, and how that makes arguments
 * again. The file that expands these lines says what becomes of them, by defining
 *
 *     COLLECTIVE(name, parameters, arguments, initializers of the call...)
 *
 * Both lists are in parentheses, with a comma after each entry. `arguments` reads `call`. */
#ifndef GPU_TUNED_SIGNATURES_H
#define GPU_TUNED_SIGNATURES_H

#define SPREAD(...) __VA_ARGS__

/* A buffer argument is EQUAL, VARYING, TYPED or WIDE. */
#define EQUAL_PARAMETERS(buffer) buffer, int buffer##_count, ompi_datatype_t *buffer##_type
#define EQUAL(buffer) {.address = (buffer), .datatype = buffer##_type, .count = buffer##_count}
#define EQUAL_ARGUMENTS(side) (void*)(side).address, (side).count, (side).datatype

#define VARYING_PARAMETERS(buffer) \
    buffer, const int *buffer##_counts, const int *buffer##_at, ompi_datatype_t *buffer##_type
#define VARYING(buffer)         \
    {.address = (buffer),       \
     .datatype = buffer##_type, \
     .counts = buffer##_counts, \
     .displacements = buffer##_at}
#define VARYING_ARGUMENTS(side) \
    (void*)(side).address, (side).counts, (side).displacements, (side).datatype

#define WITH_TYPES_PARAMETERS(buffer, Displacement)                      \
    buffer, const int *buffer##_counts, const Displacement *buffer##_at, \
        ompi_datatype_t *const *buffer##_types
#define WITH_TYPES(buffer, field) \
    {.address = (buffer),         \
     .counts = buffer##_counts,   \
     .field = buffer##_at,        \
     .datatypes = (void* const*)buffer##_types}
#define WITH_TYPES_ARGUMENTS(side, field) \
    (void*)(side).address, (side).counts, (side).field, (ompi_datatype_t* const*)(side).datatypes

#define TYPED_PARAMETERS(buffer) WITH_TYPES_PARAMETERS(buffer, int)
#define TYPED(buffer) WITH_TYPES(buffer, displacements)
#define TYPED_ARGUMENTS(side) WITH_TYPES_ARGUMENTS(side, displacements)

#define WIDE_PARAMETERS(buffer) WITH_TYPES_PARAMETERS(buffer, MPI_Aint)
#define WIDE(buffer) WITH_TYPES(buffer, wide_displacements)
#define WIDE_ARGUMENTS(side) WITH_TYPES_ARGUMENTS(side, wide_displacements)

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
               (const void* in, void* out, const int* counts, ompi_datatype_t* type,               \
                ompi_op_t* op, ),                                                                  \
               (call->send.address, (void*)call->receive.address, call->receive.counts,            \
                call->receive.datatype, call->op, ),                                               \
               .collective = GPU_TUNED_REDUCE_SCATTER, .in_place = in == MPI_IN_PLACE, .op = op,   \
               .send = {.address = in},                                                            \
               .receive = {.address = out, .datatype = type, .counts = counts})                    \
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
