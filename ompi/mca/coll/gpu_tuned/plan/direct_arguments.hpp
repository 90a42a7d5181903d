// A call in the terms of the kernel that runs the direct algorithms.
#pragma once

#include <optional>

#include "decision/policy.hpp"
#include "host_engine/coll_task.hpp"
#include "kernels/direct/abi.hpp"
#include "schedule/shape.hpp"

namespace gpu_tuned {

// Whether C gives such a pair padding.
[[nodiscard]] constexpr bool is_padded(kernels::Type type) {
    using enum kernels::Type;
    return type == i16_i32 || type == i64_i32 || type == f64_i32;
}

// All but their `comm`, for a choice that the direct kernel has. Nothing if the buffers are not
// contiguous memory of `gpu`, apart from the padding of C's pairs.
[[nodiscard]] std::optional<kernels::in_kernel::DirectArguments> direct_arguments(
    const Shape& shape, int rank, const Choice& choice,
    const std::optional<kernels::Reduction>& reduction, const BufferView& input,
    const BufferView& output, const device::Gpu* gpu);

}  // namespace gpu_tuned
