/* The entry points for libmpi_gpu_tuned. Open MPI has not looked at their arguments. */
#include "mca/component.h"

#define MPI_3_SIGNATURES
#include "mca/signatures.h"

#include "bridge/stream_calls.h"

static int check_buffer(const gpu_tuned_buffer* buffer, bool varies, int ranks) {
    ompi_datatype_t* type = buffer->datatype;
    if (type == NULL || type == MPI_DATATYPE_NULL || !ompi_datatype_is_committed(type)) {
        return MPI_ERR_TYPE;
    }
    if (buffer->count < 0 || (varies && !gpu_tuned_has_counts(buffer))) {
        return MPI_ERR_COUNT;
    }
    for (int rank = 0; varies && rank < ranks; ++rank) {
        if (gpu_tuned_count_of(buffer, rank) < 0) {
            return MPI_ERR_COUNT;
        }
    }
    return MPI_SUCCESS;
}

/* MPI_BOTTOM is null too, but comes with a derived datatype. */
static bool is_null(const void* address, const gpu_tuned_buffer* buffer) {
    ompi_datatype_t* type = buffer->datatype;
    return address == NULL && buffer->count > 0 && ompi_datatype_is_predefined(type);
}

static int check_call(const gpu_tuned_call* call, int rank, int ranks) {
    const gpu_tuned_collective collective = call->collective;
    const bool moves = collective == GPU_TUNED_ALLGATHER || collective == GPU_TUNED_ALLGATHERV ||
                       collective == GPU_TUNED_ALLTOALL;
    const bool varies =
        collective == GPU_TUNED_ALLGATHERV || collective == GPU_TUNED_REDUCE_SCATTER;
    int code = check_buffer(&call->receive, varies, ranks);
    if (code == MPI_SUCCESS && moves && !call->in_place) {
        code = check_buffer(&call->send, false, ranks);
    }
    if (code != MPI_SUCCESS) {
        return code;
    }
    if (call->root < 0 || call->root >= ranks) {
        return MPI_ERR_ROOT;
    }
    gpu_tuned_reduction reduction;
    if (!moves && collective != GPU_TUNED_BCAST &&
        (call->op == NULL || call->op == MPI_OP_NULL ||
         !gpu_tuned_describe_reduction(call->op, call->receive.datatype, &reduction))) {
        return MPI_ERR_OP;
    }
    const bool receives = collective != GPU_TUNED_REDUCE || rank == call->root;
    if ((receives ? call->receive.address == MPI_IN_PLACE : call->in_place) ||
        (collective == GPU_TUNED_ALLGATHERV && call->receive.displacements.entries == NULL)) {
        return MPI_ERR_ARG;
    }
    return (receives && is_null(call->receive.address, &call->receive)) ||
                   (!call->in_place &&
                    is_null(call->send.address, moves ? &call->send : &call->receive))
               ? MPI_ERR_BUFFER
               : MPI_SUCCESS;
}

static int attach(MPI_Comm comm, void* stream) {
    gpu_tuned_communicator* communicator = gpu_tuned_find_communicator(comm);
    return communicator == NULL
               ? MPI_ERR_COMM
               : gpu_tuned_mpi_error(gpu_tuned_attach_stream(communicator, stream));
}

static void detach(MPI_Comm comm) { gpu_tuned_detach_stream(gpu_tuned_find_communicator(comm)); }

static int enqueue(const gpu_tuned_call* call, MPI_Comm comm) {
    const int code = check_call(call, ompi_comm_rank(comm), ompi_comm_size(comm));
    return code != MPI_SUCCESS
               ? code
               : gpu_tuned_mpi_error(gpu_tuned_enqueue(gpu_tuned_find_communicator(comm), call));
}

#define COLLECTIVE(name, parameters, arguments, ...)             \
    static int enqueue_##name(SPREAD parameters MPI_Comm comm) { \
        return enqueue(&(gpu_tuned_call){__VA_ARGS__}, comm);    \
    }
STREAM_COLLECTIVES
#undef COLLECTIVE

#define COLLECTIVE(name, ...) .name = enqueue_##name,
__attribute__((visibility("default"))) const gpu_tuned_stream_calls GPU_TUNED_STREAM_CALLS = {
    .attach = attach, .detach = detach, STREAM_COLLECTIVES};
