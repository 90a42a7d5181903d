// Packing with the runtime's copies, for a GPU that we have no kernels for.
#pragma once

#include <cstddef>
#include <span>

#include "device/interface/runtime.hpp"
#include "kernels/datatype/layout.hpp"

namespace gpu_tuned::device {

using kernels::Direction;

// The arguments of Gpu::pack() or Gpu::unpack(). Only the side that `direction` names is written.
struct Packing {
    Direction direction;
    const kernels::Layout& layout;
    std::span<std::byte> packed;
    std::byte* base;
    std::size_t offset;
};

// Never touches the gaps. Evenly spaced blocks take one copy, unless they descend or overlap.
void queue_as_copies(Runtime& runtime, StreamHandle stream, const Packing& packing);

}  // namespace gpu_tuned::device
