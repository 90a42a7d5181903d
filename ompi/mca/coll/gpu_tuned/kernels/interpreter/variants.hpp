// How the host picks among the kernels that interpret a schedule.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "common/protocol.hpp"
#include "kernels/interpreter/abi.hpp"
#include "kernels/interpreter/reductions.hpp"
#include "kernels/ops/reduction.hpp"

namespace gpu_tuned::kernels::in_kernel {

// The protocols, in their order, and `simple` with the cheap fence.
enum class Variant : unsigned char { ll, ll128, simple, simple_cheap };

inline constexpr std::array kernel_names{"gpu_tuned_coll_ll", "gpu_tuned_coll_ll128",
                                         "gpu_tuned_coll_simple", "gpu_tuned_coll_simple_cheap"};

constexpr Variant variant_of(Protocol protocol) { return static_cast<Variant>(protocol); }
static_assert(variant_of(Protocol::ll) == Variant::ll &&
              variant_of(Protocol::simple) == Variant::simple);

constexpr bool can_reduce(Reduction reduction) {
#define GPU_TUNED_ENTRY(op, type) Reduction{Op::op, Type::type},
    constexpr std::array all{GPU_TUNED_IN_KERNEL_REDUCTIONS(GPU_TUNED_ENTRY)};
#undef GPU_TUNED_ENTRY
    return std::ranges::find(all, representative(reduction)) != all.end();
}

// A slot's capacity, or the whole units of a schedule's segment if that is set and smaller.
constexpr unsigned piece_bytes(Protocol protocol, std::size_t segment_bytes) {
    constexpr std::array slot_bytes{fifo::ll_piece_bytes, fifo::ll128_piece_bytes,
                                    fifo::simple_piece_bytes};
    const Size most = slot_bytes[static_cast<std::size_t>(protocol)];
    const Size whole_units = segment_bytes - segment_bytes % unit_bytes;
    return static_cast<unsigned>(segment_bytes == 0 ? most
                                                    : std::clamp(whole_units, unit_bytes, most));
}

}  // namespace gpu_tuned::kernels::in_kernel
