// The buffers of a neighbourhood collective, which have a block for each edge.
#pragma once

#include "bridge/bridge.h"
#include "call/typed_buffer.hpp"
#include "common/function_ref.hpp"
#include "schedule/shape.hpp"

struct gpu_tuned_neighbourhood : gpu_tuned::Neighbourhood {
    using Neighbourhood::Neighbourhood;

    int rank = 0;
    // Some of its blocks are paired as Open MPI does it, and not as MPI says.
    bool departs_from_mpi = false;
};

namespace gpu_tuned {

// Fills in the shape and both views. MPI_PROC_NULL gets an empty block, whatever its count.
void translate_neighbour_blocks(const gpu_tuned_call& given, ViewBuilder input, ViewBuilder output,
                                FunctionRef<Datatype(void*)> datatype, Shape& shape);

}  // namespace gpu_tuned
