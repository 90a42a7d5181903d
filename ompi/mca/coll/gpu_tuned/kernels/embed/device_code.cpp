#include "kernels/embed/device_code.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "common/rounding.hpp"
#include "kernels/gpu/reductions.hpp"
#include "kernels/host/reduce.hpp"

namespace gpu_tuned::kernels {
namespace {

constexpr auto kernel_names = [] {
    std::array<const char*, reduction_count> names{};
#define GPU_TUNED_NAME(op, type) names[index_of({Op::op, Type::type})] = "gpu_tuned_" #op "_" #type;
    GPU_TUNED_DEVICE_REDUCTIONS(GPU_TUNED_NAME)
#undef GPU_TUNED_NAME
    return names;
}();

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// One thread for each access, up to several blocks for every compute unit of the largest GPUs.
Grid grid_for_accesses(std::size_t accesses) {
    constexpr unsigned threads = 256;
    constexpr std::size_t most_blocks = 2048;
    const std::size_t blocks = divide_up(accesses, threads);
    return {static_cast<unsigned>(std::clamp<std::size_t>(blocks, 1, most_blocks)), threads};
}

}  // namespace

const char* device_kernel_name(Reduction reduction) {
    return kernel_names[index_of(representative(reduction))];
}

ReduceArguments reduce_arguments(Type type, std::span<const std::byte* const> sources,
                                 std::span<std::byte* const> destinations, std::size_t count) {
    if (sources.size() < 2 || sources.size() > max_operands || destinations.empty() ||
        destinations.size() > max_operands) {
        throw std::invalid_argument("a device kernel cannot reduce " +
                                    std::to_string(sources.size()) + " sources into " +
                                    std::to_string(destinations.size()) + " destinations");
    }
    ReduceArguments args{};
    args.bytes = count * size_of(type);
    args.source_count = static_cast<unsigned>(sources.size());
    args.destination_count = static_cast<unsigned>(destinations.size());
    std::ranges::transform(sources, args.sources, address_of);
    std::ranges::transform(destinations, args.destinations, address_of);
    return args;
}

CopyArguments copy_arguments(std::span<const Copy> copies) {
    if (copies.empty() || copies.size() > max_operands) {
        throw std::invalid_argument("a device kernel cannot make " + std::to_string(copies.size()) +
                                    " copies");
    }
    CopyArguments args{};
    for (const Copy& copy : copies) {
        args.to[args.count] = address_of(copy.to);
        args.from[args.count] = address_of(copy.from);
        args.bytes[args.count++] = copy.bytes;
        args.tiles = std::max(args.tiles, divide_up(copy.bytes, copy_tile_bytes));
    }
    return args;
}

PackArguments pack_arguments(const Layout& layout, const void* runs,
                             std::span<const std::byte> packed, const std::byte* base,
                             std::size_t offset) {
    const Size bits = layout.alignment() | address_of(base) | (address_of(packed.data()) - offset);
    return {.runs = address_of(runs),
            .run_count = layout.runs().size(),
            .extent = layout.extent(),
            .element_bytes = layout.element_bytes(),
            .base = address_of(base),
            .packed = address_of(packed.data()),
            .offset = offset,
            .bytes = packed.size(),
            .unit = bits & -bits};
}

Grid Grid::within(int channels) const {
    constexpr unsigned threads_per_channel = 1024;
    const unsigned most = static_cast<unsigned>(channels) * threads_per_channel / threads_per_block;
    return {channels > 0 ? std::min(blocks, most) : blocks, threads_per_block};
}

Grid grid_for(const CopyArguments& args) {
    return grid_for_accesses(args.tiles * args.count * copy_tile_threads);
}

Grid grid_for(const ReduceArguments& args) { return grid_for_accesses(args.bytes / widest_access); }

Grid grid_for(const FillArguments& args) { return grid_for_accesses(args.words); }

Grid grid_for(const PackArguments& args) { return grid_for_accesses(args.bytes / args.unit); }

}  // namespace gpu_tuned::kernels
