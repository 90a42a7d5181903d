// The compiled device kernels, and how to launch them.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/datatype/layout.hpp"
#include "kernels/gpu/abi.hpp"
#include "kernels/ops/reduction.hpp"

namespace gpu_tuned::kernels {

// An uncompressed clang offload bundle, for hipModuleLoadData. Empty if the build had no device
// compiler.
std::span<const std::byte> amd_code_objects();
// The targets in the bundle, such as "gfx90a".
std::vector<std::string_view> amd_targets();

// Null if a GPU cannot do it. Reductions that share a kernel get the same pointer.
const char* device_kernel_name(Reduction reduction);
inline constexpr const char* copy_kernel_name = "gpu_tuned_copy";
inline constexpr const char* fill_kernel_name = "gpu_tuned_fill";
inline constexpr const char* direct_kernel_name = "gpu_tuned_coll_direct";
inline constexpr const char* pack_kernel_name = "gpu_tuned_pack";
inline constexpr const char* unpack_kernel_name = "gpu_tuned_unpack";

// For a reduction as HostKernel describes it. Throws std::invalid_argument unless there are 2 to
// max_operands sources and 1 to max_operands destinations.
ReduceArguments reduce_arguments(Type type, std::span<const std::byte* const> sources,
                                 std::span<std::byte* const> destinations, std::size_t count);

struct Copy {
    std::byte* to;
    const std::byte* from;
    std::size_t bytes;
};

// For copies of which none writes what another touches. Throws std::invalid_argument unless there
// are 1 to max_operands.
CopyArguments copy_arguments(std::span<const Copy> copies);
// As Layout::pack() or unpack(). `runs` is a copy of layout.runs() that the device can read.
PackArguments pack_arguments(const Layout& layout, const void* runs,
                             std::span<const std::byte> packed, const std::byte* base,
                             std::size_t offset);

// One-dimensional, and never empty. Any other grid gives the same result.
struct Grid {
    unsigned blocks;
    unsigned threads_per_block;

    // Each channel is 1,024 threads, about what a compute unit runs well. 0 sets no limit.
    [[nodiscard]] Grid within(int channels) const;
};

Grid grid_for(const ReduceArguments& args);
Grid grid_for(const CopyArguments& args);
Grid grid_for(const FillArguments& args);
Grid grid_for(const PackArguments& args);

}  // namespace gpu_tuned::kernels
