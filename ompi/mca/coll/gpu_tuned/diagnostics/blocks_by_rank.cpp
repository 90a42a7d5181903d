#include "diagnostics/blocks_by_rank.hpp"

namespace gpu_tuned {

void BlocksByRank::assign(const Shape& shape) {
    if (shape.neighbourhood == nullptr) {
        sent = shape.sent;
        received = shape.received;
        return;
    }
    const auto add_up = [&](std::span<const Neighbourhood::Edge> edges, Blocks& blocks,
                            auto bytes_of) {
        sums_.assign(shape.ranks, 0);
        for (const Neighbourhood::Edge& edge : edges) {
            sums_[edge.peer] += bytes_of(edge.block);
        }
        blocks.assign(shape.ranks, [&](int rank) { return sums_[rank]; });
    };
    add_up(shape.neighbourhood->outgoing(), sent,
           [&](int block) { return shape.sent_on_edge(block); });
    add_up(shape.neighbourhood->incoming(), received,
           [&](int block) { return shape.received.bytes(block); });
}

}  // namespace gpu_tuned
