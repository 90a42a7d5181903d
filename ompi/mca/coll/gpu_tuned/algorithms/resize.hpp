// Many algorithms have the same steps at every size, each of which moves the whole message or one
// rank's whole block. Such a schedule serves a call of another size without being built again.
#pragma once

#include "algorithms/registry.hpp"

namespace gpu_tuned {

[[nodiscard]] bool is_resizable(const Algorithm& algorithm, const AlgorithmParams& params);

// Whether the two differ at most in sizes, and have the same blocks empty: those get no step.
[[nodiscard]] inline bool differ_only_in_size(const Shape& one, const Shape& other) {
    return one.collective == other.collective && one.root == other.root &&
           one.in_place == other.in_place && one.element_bytes == other.element_bytes &&
           one.ranks == other.ranks && (one.bytes == 0) == (other.bytes == 0) &&
           one.sent.has_gaps_of(other.sent) && one.received.has_gaps_of(other.received);
}

// Makes a resizable algorithm's schedule what build_schedule() would make for `shape`, which
// differs only in size from the one that it was built for.
void resize_schedule(const Shape& shape, int rank, Schedule& schedule);

}  // namespace gpu_tuned
