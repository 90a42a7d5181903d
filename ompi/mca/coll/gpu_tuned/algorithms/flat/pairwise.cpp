// Alltoall in which pairs of ranks swap blocks. The order of the pairs depends on no count, since
// a rank knows only its own, and a swap works in place without scratch.
#include <algorithm>
#include <bit>

#include "algorithms/base/declarations.hpp"
#include "algorithms/base/steps.hpp"

namespace gpu_tuned::algorithms {
namespace {

void swap_blocks(const AlgorithmArgs& args, Builder& builder, int rounds_at_once) {
    const Shape& shape = args.shape;
    const Blocks& sent = shape.in_place ? shape.received : shape.sent;
    const Endpoint input = input_of(shape);
    const Endpoint output = Endpoint::output();
    // With exclusive or, all ranks meet themselves in the same round, so none idles in the others.
    const bool by_xor = std::has_single_bit(static_cast<unsigned>(shape.ranks));
    const auto for_each_peer_from = [&](int first_round, auto visit) {
        const int rounds = std::min(rounds_at_once, shape.ranks - first_round);
        for (int round = first_round; round < first_round + rounds; ++round) {
            visit(by_xor ? args.rank ^ (shape.ranks - 1 - round)
                         : wrap(round - args.rank, shape.ranks));
        }
    };
    const auto receive_from = [&](int peer) {
        receive(builder, block_of(shape.received, peer), output, peer)
            .after_previous()
            .in(FusionGroup::incoming);
    };
    // What needs no peer comes first, unless a block has to follow the one that it replaces.
    for (int first = 0; first < shape.ranks; first += std::min(rounds_at_once, shape.ranks)) {
        builder.group();
        for_each_peer_from(first, [&](int peer) {
            if (peer == args.rank) {
                const ByteRange own = block_of(shape.received, peer);
                copy(builder, own.bytes, block_of(sent, peer).of(input), own.of(output))
                    .in(FusionGroup::incoming);
                return;
            }
            send(builder, block_of(sent, peer), input, peer).in(FusionGroup::outgoing);
            if (shape.in_place) {
                receive_from(peer);
            }
        });
        for_each_peer_from(first, [&](int peer) {
            if (peer != args.rank && !shape.in_place) {
                receive_from(peer);
            }
        });
    }
}

}  // namespace

void pairwise(const AlgorithmArgs& args, Builder& builder) { swap_blocks(args, builder, 1); }

void linear_alltoall(const AlgorithmArgs& args, Builder& builder) {
    swap_blocks(args, builder, max_requests(args));
}

}  // namespace gpu_tuned::algorithms
