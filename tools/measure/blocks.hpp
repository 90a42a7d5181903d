#pragma once

#include <algorithm>
#include <array>

#include "common/collective.hpp"

namespace gpu_tuned::measure {

// The number of blocks that a call's size is the sum of.
constexpr std::size_t blocks_in(Collective collective, int ranks) {
    using enum Collective;
    constexpr std::array undivided{allreduce, barrier, bcast, exscan, reduce, reduce_local, scan};
    return std::ranges::count(undivided, collective) > 0 ? 1 : ranks;
}

}  // namespace gpu_tuned::measure
