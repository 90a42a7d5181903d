// Gather and scatter straight between the root and each rank, and scans along the line of ranks.
#include <algorithm>

#include "algorithms/base/declarations.hpp"
#include "algorithms/patterns/rooted_blocks.hpp"

namespace gpu_tuned::algorithms {

void linear_blocks(const AlgorithmArgs& args, Builder& builder) {
    const RootedBlocks rooted(args, builder);
    if (args.rank != args.shape.root) {
        rooted.move(args.shape.bytes, rooted.own(), Endpoint::rank(args.shape.root));
        return;
    }
    const FusionGroup fusion_group =
        rooted.gathers() ? FusionGroup::incoming : FusionGroup::outgoing;
    // The root copies its own block while the others are on their way.
    if (rooted.gathers()) {
        rooted.move_block_of_root(fusion_group);
    }
    int served = 0;
    for_each_peer(args, [&](int peer) {
        if (served > 0 && served % max_requests(args) == 0) {
            builder.group();
        }
        ++served;
        rooted.move(rooted.blocks().bytes(peer), Endpoint::rank(peer), rooted.at_root(peer))
            .in(fusion_group);
    });
    if (!rooted.gathers()) {
        rooted.move_block_of_root(fusion_group);
    }
}

void linear_scan(const AlgorithmArgs& args, Builder& builder) {
    builder.stream_in_segments(segment_bytes(args, default_segment_bytes));
    builder.step(args.shape.bytes);
    if (args.rank > 0) {
        builder.from(Endpoint::rank(args.rank - 1));
    }
    builder.from(input_of(args.shape)).to(Endpoint::output());
    if (args.rank + 1 < args.shape.ranks) {
        builder.to(Endpoint::rank(args.rank + 1));
    }
}

// A rank keeps one value and passes on another, which takes two steps in turn. A loop over
// segments makes a pipeline of them.
void linear_exscan(const AlgorithmArgs& args, Builder& builder) {
    const Shape& shape = args.shape;
    const bool receives = args.rank > 0;
    const bool sends = args.rank + 1 < shape.ranks;
    const bool parks_prefix = shape.in_place && receives && sends;
    const std::size_t segment = std::min(segment_bytes(args, default_segment_bytes),
                                         whole_elements(shape, partial_result_bytes));
    const Endpoint parked = builder.scratch(parks_prefix ? std::min(segment, shape.bytes) : 0);
    for_each_window(builder, {0, shape.bytes}, segment, [&](ByteRange window) {
        const Endpoint output = window.of(Endpoint::output());
        const Endpoint prefix = parks_prefix ? parked : output;
        if (receives) {
            copy(builder, window.bytes, Endpoint::rank(args.rank - 1), prefix);
            builder.group();
        }
        if (sends) {
            builder.step(window.bytes);
            if (receives) {
                builder.from(prefix);
            }
            builder.from(window.of(input_of(shape))).to(Endpoint::rank(args.rank + 1));
            builder.group();
        }
        copy(builder, window.bytes, prefix, output);
    });
}

}  // namespace gpu_tuned::algorithms
