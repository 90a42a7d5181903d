// A rank's position in its node's rings and trees. Bootstrap gives every rank those of all ranks.
#pragma once

#include <array>
#include <cstdint>

namespace gpu_tuned {

// Channel k follows ring k modulo this.
inline constexpr int ring_count = 8;
// Within a node, from the outside in: package, NUMA node, and L3 cache or group of GPUs.
inline constexpr int level_count = 3;

// Local indices and ring places count from 0 among the ranks of the node.
struct TopoRanks {
    std::uint16_t local_index = 0;  // the best placed to use the network come first
    std::uint16_t nic_ranks = 1;    // how many of the node's first local indices have a NIC each
    std::array<std::int16_t, level_count> groups{};  // equal for ranks that share one
    std::array<std::uint16_t, ring_count> ring_places{};
    // Some of the node's GPUs have no direct link to each other, and yet the first ring has.
    std::uint16_t gpus_lack_links = 0;

    bool operator==(const TopoRanks&) const = default;
};

}  // namespace gpu_tuned
