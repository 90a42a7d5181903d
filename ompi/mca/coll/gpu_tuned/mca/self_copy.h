/* Tells whether a call on a communicator of one rank is a plain copy. It is inline, so that each
 * collective's entry point keeps only its own case. */
#ifndef GPU_TUNED_SELF_COPY_H
#define GPU_TUNED_SELF_COPY_H

#include "mca/component.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    gpu_tuned_collective collective;
    void* to;
    const void* from; /* null in place */
    size_t bytes;     /* 0 if the call is anything else */
} gpu_tuned_self_copy;

typedef struct {
    char* start;
    size_t bytes; /* 0 unless the datatype is predefined and has no padding */
} gpu_tuned_only_block;

__attribute__((always_inline)) static inline gpu_tuned_only_block gpu_tuned_only_block_of(
    const gpu_tuned_buffer* buffer) {
    const ompi_datatype_t* type = buffer->datatype;
    const size_t size = type->super.size;
    const ptrdiff_t count = gpu_tuned_count_of(buffer, 0);
    const ptrdiff_t place = gpu_tuned_displacement_of(buffer, 0);
    if (!ompi_datatype_is_predefined(type) || (size_t)type->super.ub != size || count <= 0 ||
        buffer->address == NULL) {
        return (gpu_tuned_only_block){0};
    }
    return (gpu_tuned_only_block){(char*)buffer->address + place * (ptrdiff_t)size, count * size};
}

__attribute__((always_inline)) static inline gpu_tuned_self_copy gpu_tuned_self_copy_of(
    const gpu_tuned_call* call) {
    switch (call->collective) {
        case GPU_TUNED_ALLREDUCE:
        case GPU_TUNED_REDUCE:
        case GPU_TUNED_REDUCE_SCATTER:
        case GPU_TUNED_REDUCE_SCATTER_BLOCK: {
            const gpu_tuned_only_block result = gpu_tuned_only_block_of(&call->receive);
            /* An op that is not commutative has decisions of its own. */
            return (gpu_tuned_self_copy){call->collective, result.start,
                                         call->in_place ? NULL : call->send.address,
                                         ompi_op_is_commute(call->op) ? result.bytes : 0};
        }
        case GPU_TUNED_ALLGATHER:
        case GPU_TUNED_ALLGATHERV:
        case GPU_TUNED_ALLTOALL:
        case GPU_TUNED_ALLTOALLV:
        case GPU_TUNED_GATHER:
        case GPU_TUNED_GATHERV:
        case GPU_TUNED_SCATTER:
        case GPU_TUNED_SCATTERV: {
            const bool scatters =
                call->collective == GPU_TUNED_SCATTER || call->collective == GPU_TUNED_SCATTERV;
            if (call->in_place) {
                const gpu_tuned_only_block block =
                    gpu_tuned_only_block_of(scatters ? &call->send : &call->receive);
                return (gpu_tuned_self_copy){call->collective, block.start, NULL, block.bytes};
            }
            const gpu_tuned_only_block sent = gpu_tuned_only_block_of(&call->send);
            const gpu_tuned_only_block room = gpu_tuned_only_block_of(&call->receive);
            return (gpu_tuned_self_copy){call->collective, room.start, sent.start,
                                         sent.bytes == room.bytes ? sent.bytes : 0};
        }
        default:
            return (gpu_tuned_self_copy){0};
    }
}

/* False if it has done nothing. */
__attribute__((always_inline)) static inline bool gpu_tuned_try_self_copy(
    const gpu_tuned_communicator* communicator, gpu_tuned_self_copy copy) {
    const uintptr_t distance = (uintptr_t)copy.to - (uintptr_t)copy.from;
    if (copy.bytes == 0 || distance + copy.bytes - 1 < 2 * copy.bytes - 1 ||
        !gpu_tuned_admit_self_copy(communicator, copy.collective, copy.bytes)) {
        return false;
    }
    if (copy.from != NULL) {
        memcpy(copy.to, copy.from, copy.bytes);
    }
    return true;
}

#endif
