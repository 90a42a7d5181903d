// An allgather as one bcast for each block, many at a time. A block enters each domain once, and
// the ranks there take turns to pass it on.
#include "algorithms/base/declarations.hpp"
#include "algorithms/domains/heads.hpp"

namespace gpu_tuned::algorithms {
namespace {

// A rank passes on only one of so many consecutive blocks, which may therefore share a connection.
int blocks_per_conn(const DomainTree& tree) {
    int fewest = tree.top().ranks;
    for (const int rank : tree.order()) {
        fewest = std::min(fewest, tree.parent_of(tree.alone(rank)).ranks);
    }
    return fewest;
}

}  // namespace

void domain_bcasts(const AlgorithmArgs& args, Builder& builder) {
    const Blocks& blocks = args.shape.received;
    const DomainTree& tree = domains_for(args, blocks.offset(args.shape.ranks));
    const int per_conn = blocks_per_conn(tree);
    stream_over_levels(args, builder, largest_block(args.shape.ranks, blocks));

    for (int position = 0; position < args.shape.ranks; ++position) {
        if (position % (per_conn * conns_per_channel) == 0) {
            builder.group();
        }
        const int conn_index = position / per_conn % conns_per_channel;
        const int owner = tree.rank_at(position);
        const ByteRange block = block_of(blocks, owner);
        const Heads heads(tree, args.rank, owner);
        copy(builder, block.bytes, owner == args.rank ? own_block(args) : heads.parent(conn_index),
             block.of(Endpoint::output()));
        heads.to_children(builder, conn_index);
    }
}

}  // namespace gpu_tuned::algorithms
