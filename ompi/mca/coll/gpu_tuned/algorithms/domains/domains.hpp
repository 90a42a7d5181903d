// What the algorithms that follow domains share.
#pragma once

#include <algorithm>
#include <bit>

#include "algorithms/base/steps.hpp"

namespace gpu_tuned {

// Up to this size, a hop costs more than the traffic that it saves.
inline constexpr std::size_t most_short_bytes = 4 * kibibyte;

// The domains that a call follows, if its result has `bytes`.
inline const DomainTree& domains_for(const AlgorithmArgs& args, std::size_t bytes,
                                     bool keeps_rank_order = false) {
    // The cores of the largest L3 domains, and the L3 domains of the largest packages, on EPYC.
    constexpr int otherwise = 16;
    constexpr int most = 64;
    return args.topology.domains(
        {.most_parts = std::clamp(fanout_or(args, otherwise), 2, most),
         .keeps_rank_order =
             keeps_rank_order || (has_op(args.shape.collective) && !args.commutative),
         .is_shallow = bytes <= most_short_bytes});
}

// The levels of a tree work at once only if what flows over it has several segments.
inline void stream_over_levels(const AlgorithmArgs& args, Builder& builder, std::size_t bytes) {
    constexpr std::size_t segments = 8;
    const std::size_t share = std::bit_floor(bytes / segments);
    builder.stream_in_segments(
        segment_bytes(args, std::clamp(share, 16 * kibibyte, default_segment_bytes)));
}

}  // namespace gpu_tuned
