// Neighbourhood collectives, with one message on each edge that has data.
//
// A group takes as many edges to a peer as there are connections. Both ends give an edge the same
// ordinal, and so the same group, and no group waits for a later one. No step has two peers or a
// fusion group, since a late neighbour would then hold up the others.
#include <utility>

#include "algorithms/base/declarations.hpp"
#include "algorithms/base/steps.hpp"

namespace gpu_tuned::algorithms {

void neighbour_exchange(const AlgorithmArgs& args, Builder& builder) {
    const Shape& shape = args.shape;
    const auto sent = [&](int block) {
        return sends_one_block(shape.collective) ? ByteRange{0, shape.bytes}
                                                 : block_of(shape.sent, block);
    };
    const auto far_end = [](const Neighbourhood::Edge& edge) {
        return Endpoint::rank(edge.peer, edge.ordinal % conns_per_channel);
    };
    auto outgoing = shape.neighbourhood->outgoing();
    auto incoming = shape.neighbourhood->incoming();
    auto self_loops = shape.neighbourhood->self_loops();
    for (int end = conns_per_channel; !outgoing.empty() || !incoming.empty() || !self_loops.empty();
         end += conns_per_channel) {
        builder.group();
        for (; !outgoing.empty() && outgoing[0].ordinal < end; outgoing = outgoing.subspan(1)) {
            const ByteRange block = sent(outgoing[0].block);
            copy(builder, block.bytes, block.of(Endpoint::input()), far_end(outgoing[0]));
        }
        for (const Neighbourhood::SelfLoop& loop : std::exchange(self_loops, {})) {
            const ByteRange from = sent(loop.sent_block);
            const ByteRange to = block_of(shape.received, loop.received_block);
            copy(builder, std::min(from.bytes, to.bytes), from.of(Endpoint::input()),
                 to.of(Endpoint::output()));
        }
        for (; !incoming.empty() && incoming[0].ordinal < end; incoming = incoming.subspan(1)) {
            const ByteRange block = block_of(shape.received, incoming[0].block);
            copy(builder, block.bytes, far_end(incoming[0]), block.of(Endpoint::output()));
        }
    }
}

}  // namespace gpu_tuned::algorithms
