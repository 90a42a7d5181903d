// Data flows up the tree of the domains' heads, down it, or both. A head writes what goes down
// once, however many read it.
#include "algorithms/base/declarations.hpp"
#include "algorithms/domains/heads.hpp"

namespace gpu_tuned::algorithms {
namespace {

// Copies the blocks of the ranks first..end-1 to the output, where one in place must stay
// untouched.
void put_blocks(const AlgorithmArgs& args, Builder& builder, int first, int end,
                const Endpoint& from) {
    const Blocks& blocks = args.shape.received;
    const bool skips_own = args.shape.in_place && first <= args.rank && args.rank < end;
    for (const ByteRange& run : {span_of(blocks, first, skips_own ? args.rank : end),
                                 span_of(blocks, skips_own ? args.rank + 1 : end, end)}) {
        copy(builder, run.bytes, from + (run.offset - blocks.offset(first)),
             run.of(Endpoint::output()));
    }
}

// From `gathered`, where all blocks lie in `order`.
void put_in_rank_order(const AlgorithmArgs& args, Builder& builder, std::span<const int> order,
                       Endpoint gathered) {
    for (std::size_t first = 0, end = 1; first < order.size(); first = end++) {
        while (end < order.size() && order[end] == order[end - 1] + 1) {
            ++end;
        }
        put_blocks(args, builder, order[first], order[end - 1] + 1, gathered);
        gathered = gathered + span_of(args.shape.received, order[first], order[end - 1] + 1).bytes;
    }
}

// The blocks of a domain's ranks, when all lie in the tree's order.
ByteRange blocks_of(const Blocks& blocks, const DomainTree& tree, const Domain& domain) {
    if (tree.is_in_rank_order()) {
        return span_of(blocks, domain.first, domain.first + domain.ranks);
    }
    ByteRange range;
    for (int position = 0; position < domain.first + domain.ranks; ++position) {
        (position < domain.first ? range.offset : range.bytes) +=
            blocks.bytes(tree.rank_at(position));
    }
    return range;
}

// A head's part in the way up. One without a parent ends with all blocks in its output.
void gather_at_head(const AlgorithmArgs& args, Builder& builder, const DomainTree& tree,
                    const Heads& heads, const Endpoint& gathered) {
    const Blocks& blocks = args.shape.received;
    const auto take = [&](const Domain& domain) {
        const ByteRange range = blocks_of(blocks, tree, domain);
        copy(builder, range.bytes, heads.source(domain, own_block(args)), range.of(gathered));
    };
    heads.for_each_member(take);

    builder.group();
    const ByteRange own = blocks_of(blocks, tree, heads.headed());
    builder.step(own.bytes).from(own.of(gathered));
    if (heads.has_parent()) {
        builder.to(heads.parent());
        return;
    }
    if (heads.is_in_exchange()) {
        heads.to_partners(builder);
        heads.for_each_partner(take);
    }
    builder.group();
    put_in_rank_order(args, builder, tree.order(), gathered);
}

}  // namespace

// Allreduce, barrier, bcast and reduce.
void domain_tree(const AlgorithmArgs& args, Builder& builder) {
    const Shape& shape = args.shape;
    const bool up = shape.collective != Collective::bcast;
    const bool down = shape.collective != Collective::reduce;
    const DomainTree& tree = domains_for(args, shape.bytes);
    const Heads heads(tree, args.rank, has_root(shape.collective) ? shape.root : tree.rank_at(0),
                      up && down && shape.bytes <= most_short_bytes);
    const Endpoint output = Endpoint::output();
    stream_over_levels(args, builder, shape.bytes);

    builder.step(shape.bytes);
    if (up) {
        heads.for_each_member(
            [&](const Domain& member) { builder.from(heads.source(member, input_of(shape))); });
    } else {
        builder.from(heads.has_parent() ? heads.parent() : output);
    }
    if (heads.is_in_exchange()) {
        builder.to(output);
        builder.group();
        heads.to_partners(builder.step(shape.bytes).from(output));
        builder.step(shape.bytes).after_previous();
        for (const Domain& part : tree.parts_of(tree.top())) {
            builder.from(heads.source(part, output));
        }
    } else if (up && heads.has_parent()) {
        builder.to(heads.parent());
        if (!down) {
            return;
        }
        // Without an exchange, both ways are one pipeline.
        if (heads.have_an_exchange()) {
            builder.group();
        }
        builder.step(shape.bytes).from(heads.parent());
    }
    builder.to(output);
    if (down) {
        heads.to_children(builder);
    }
}

// All blocks go up the tree, and come down as one message.
void domain_tree_allgather(const AlgorithmArgs& args, Builder& builder) {
    const Shape& shape = args.shape;
    const std::size_t total = shape.received.offset(shape.ranks);
    if (total > partial_result_bytes) {
        domain_bcasts(args, builder);  // which needs no scratch
        return;
    }
    // Putting blocks back in order takes a step for each, which costs more than moving short ones.
    const bool keeps_rank_order = total < cache_line_bytes * static_cast<std::size_t>(shape.ranks);
    const DomainTree& tree = domains_for(args, total, keeps_rank_order);
    const Heads heads(tree, args.rank, tree.rank_at(0), true);
    const Endpoint output = Endpoint::output();
    const bool is_leaf = heads.has_parent() && heads.headed().ranks == 1;
    const bool reorders = !is_leaf && !tree.is_in_rank_order();
    const bool receives_in_place = heads.has_parent() && shape.in_place;
    const Endpoint scratch = builder.scratch(reorders || receives_in_place ? total : 0);
    stream_over_levels(args, builder, total);

    if (is_leaf) {
        copy(builder, shape.received.bytes(args.rank), own_block(args), heads.parent());
    } else {
        gather_at_head(args, builder, tree, heads, reorders ? scratch : output);
    }
    builder.group();
    const Endpoint landing = receives_in_place ? scratch : output;
    copy(builder, total, heads.has_parent() ? heads.parent() : output, landing);
    heads.to_children(builder);
    builder.group();
    put_blocks(args, builder, 0, shape.ranks, landing);
}

}  // namespace gpu_tuned::algorithms
