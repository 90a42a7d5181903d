#include "verify/oracle.hpp"

#include <algorithm>

namespace gpu_tuned::job {
namespace {

using enum Collective;

class Oracle {
public:
    Oracle(const Call& call, int rank, int ranks, std::uint64_t seed)
        : call_(call), operation_(call.operation), rank_(rank), ranks_(ranks), seed_(seed) {}

    [[nodiscard]] Contents out_of_place() const;

private:
    [[nodiscard]] std::size_t items_in(std::size_t count) const {
        return count * operation_.type->size / operation_.item_bytes;
    }

    // As much of one period as a message of `count` elements uses.
    [[nodiscard]] Bytes pattern(int from, int to, std::size_t count) const {
        Random random{seed_, static_cast<std::uint64_t>(from), static_cast<std::uint64_t>(to)};
        Bytes items(std::min(items_in(count), data_period) * operation_.item_bytes);
        for (std::size_t offset = 0; offset < items.size(); offset += operation_.item_bytes) {
            operation_.generate(random, &items[offset]);
        }
        return items;
    }

    [[nodiscard]] Bytes repeat(const Bytes& items, std::size_t first, std::size_t count) const {
        const std::size_t element_bytes = operation_.type->size;
        Bytes packed(count * element_bytes);
        for (std::size_t done = 0; done < packed.size();) {
            const std::size_t phase = (first * element_bytes + done) % items.size();
            const std::size_t bytes = std::min(items.size() - phase, packed.size() - done);
            std::copy_n(&items[phase], bytes, &packed[done]);
            done += bytes;
        }
        return packed;
    }

    [[nodiscard]] Bytes message(int from, int to, std::size_t count) const {
        return repeat(pattern(from, to, count), 0, count);
    }
    [[nodiscard]] Bytes message(int from, int to) const {
        return message(from, to, call_.count_of(from, to));
    }
    [[nodiscard]] Bytes block(int owner) const { return message(owner, owner); }

    template <class BlockOf>
    [[nodiscard]] std::vector<Bytes> for_each_rank(BlockOf block_of) const {
        std::vector<Bytes> blocks(ranks_);
        for (int rank = 0; rank < ranks_; ++rank) {
            blocks[rank] = block_of(rank);
        }
        return blocks;
    }

    // Elements [first, first + count) of the vectors of ranks 0 to `last`, combined in rank order.
    [[nodiscard]] Bytes reduction(int last, std::size_t first, std::size_t count) const {
        Bytes result = pattern(last, last, first + count);
        for (int rank = last - 1; rank >= 0; --rank) {
            const Bytes left = pattern(rank, rank, first + count);
            for (std::size_t offset = 0; offset < left.size(); offset += operation_.item_bytes) {
                operation_.combine(&left[offset], &result[offset]);
            }
        }
        return repeat(result, first, count);
    }
    [[nodiscard]] Bytes reduction(int last) const { return reduction(last, 0, call_.count); }

    [[nodiscard]] std::size_t elements_before(int end) const {
        std::size_t total = 0;
        for (int rank = 0; rank < end; ++rank) {
            total += call_.count_of(rank, rank);
        }
        return total;
    }

    const Call& call_;
    const Operation& operation_;
    int rank_;
    int ranks_;
    std::uint64_t seed_;
};

Contents Oracle::out_of_place() const {
    using Blocks = std::vector<Bytes>;
    const bool is_root = rank_ == call_.root;
    const auto all_blocks = [&] { return for_each_rank([&](int rank) { return block(rank); }); };
    switch (call_.collective) {
        case allreduce:
            return {{block(rank_)}, {}, {reduction(ranks_ - 1)}};
        case reduce:
            return {{block(rank_)}, {}, is_root ? Blocks{reduction(ranks_ - 1)} : Blocks{}};
        case scan:
            return {{block(rank_)}, {}, {reduction(rank_)}};
        case exscan:
            return {{block(rank_)}, {}, {rank_ > 0 ? reduction(rank_ - 1) : Bytes{}}};
        case reduce_local:
            return {{block(0)}, {block(1)}, {reduction(1)}};
        case reduce_scatter:
        case reduce_scatter_block:
            return {{message(rank_, rank_, elements_before(ranks_))},
                    {},
                    {reduction(ranks_ - 1, elements_before(rank_), call_.count_of(rank_, rank_))}};
        case bcast:
            return {{}, {is_root ? block(rank_) : Bytes{}}, {block(call_.root)}};
        case allgather:
        case allgatherv:
            return {{block(rank_)}, {}, all_blocks()};
        case gather:
        case gatherv:
            return {{block(rank_)}, {}, is_root ? all_blocks() : Blocks{}};
        case scatter:
        case scatterv:
            return {is_root ? all_blocks() : Blocks{}, {}, {block(rank_)}};
        case alltoall:
        case alltoallv:
        case alltoallw:
            return {for_each_rank([&](int to) { return message(rank_, to); }),
                    {},
                    for_each_rank([&](int from) { return message(from, rank_); })};
        default:
            break;
    }
    return {};
}

void move_in_place(Collective collective, int rank, Contents& contents) {
    if (collective == reduce_local || contents.sent.empty() || contents.after.empty()) {
        return;  // MPI_IN_PLACE is not for this collective, or not for this rank
    }
    if (collective == scatter || collective == scatterv) {
        contents.before.clear();
        contents.after.clear();
        return;
    }
    if (contents.sent.size() == contents.after.size()) {
        contents.before = contents.sent;
    } else {
        contents.before[rank] = contents.sent.front();
    }
    if (collective == exscan && rank == 0) {
        contents.after = contents.sent;
    }
    contents.sent.clear();
}

}  // namespace

Contents expected_contents(const Call& call, int rank, int ranks, std::uint64_t seed) {
    Contents contents = Oracle(call, rank, ranks, seed).out_of_place();
    contents.before.resize(contents.after.size());
    if (call.in_place) {
        move_in_place(call.collective, rank, contents);
    }
    return contents;
}

}  // namespace gpu_tuned::job
