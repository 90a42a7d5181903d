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

// Whether the call has no reduction, or one that the direct kernel has.
[[nodiscard]] bool has_direct_kernel(const Reducer& reducer);

// Whether the first `bytes` of `buffer` are contiguous memory of `gpu`.
[[nodiscard]] bool lies_on(const device::Gpu* gpu, const BufferView& buffer, std::size_t bytes);

// Whether it is a reduce-scatter of equal blocks whose result replaces the first. The kernel can do
// that, since the thread that overwrites a unit has already sent it.
[[nodiscard]] bool replaces_first_block(const Shape& shape, const BufferView& input,
                                        const BufferView& output);

// All but their `comm`, for a choice that the direct kernel has. Nothing if the buffers are not
// contiguous memory of `gpu`, apart from the padding of C's pairs.
[[nodiscard]] std::optional<kernels::in_kernel::DirectArguments> direct_arguments(
    const Shape& shape, int rank, const Choice& choice,
    const std::optional<kernels::Reduction>& reduction, const BufferView& input,
    const BufferView& output, const device::Gpu* gpu);

// All ranks must give the same limit.
void limit_blocks(kernels::in_kernel::DirectArguments& arguments, unsigned most_blocks);

}  // namespace gpu_tuned
