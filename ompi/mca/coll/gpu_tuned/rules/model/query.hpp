#pragma once

#include <array>
#include <cstdint>

#include "algorithms/registry.hpp"

namespace gpu_tuned {

// Of a whole call: device if every rank has its data on a GPU.
enum class MemoryKind : std::uint8_t { host, device };

inline constexpr std::array memory_kinds{MemoryKind::host, MemoryKind::device};
inline constexpr std::array<std::string_view, 2> memory_kind_names{"host", "device"};

constexpr std::string_view name_of(MemoryKind memory) {
    return memory_kind_names[static_cast<std::size_t>(memory)];
}

// All that a decision may depend on: what MPI makes equal on every rank, or the ranks have agreed.
struct Query {
    Collective collective = Collective::allreduce;
    // The whole vector, or all the blocks of one rank's divided buffer. 0 for barrier and where
    // ranks do not know each other's counts: alltoallv, alltoallw, gatherv, scatterv.
    std::uint64_t bytes = 0;
    std::uint64_t element_bytes = 1;  // of a reduction; coll/tuned sizes scan and exscan by it
    CommAttributes attributes;
    bool persistent = false;
    MemoryKind memory = MemoryKind::host;
    bool in_kernel = false;  // the choice is for an in-kernel collective, not for the host
    // The choice is used only if the ranks agree that each has its buffers on a GPU of its own.
    bool on_gpus = false;
    bool gpus_lack_links = false;  // as Topology::gpus_lack_links()
};

// Whether Query::bytes can be anything but 0.
constexpr bool has_size(Collective collective) {
    return collective != Collective::barrier && ranks_know_all_counts(collective);
}

constexpr bool has_data(Collective collective) { return collective != Collective::barrier; }

// Why the algorithm cannot serve such a call, or nothing.
inline std::optional<std::string_view> unmet_restriction(const Algorithm& algorithm,
                                                         CommAttributes attributes) {
    const auto own_restriction = [&] {
        return algorithm.restriction == nullptr ? std::nullopt : algorithm.restriction(attributes);
    };
    if (const auto restriction = own_restriction(); restriction || !attributes.reproducible) {
        return restriction;
    }
    // Two operands in rank order leave no choice.
    attributes.commutative = false;
    if (algorithm.has_standard_order || (attributes.ranks <= 2 && !own_restriction())) {
        return std::nullopt;
    }
    return "does not keep the order that coll_gpu_tuned_reproducible asks for";
}

}  // namespace gpu_tuned
