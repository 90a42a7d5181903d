#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "common/collective.hpp"
#include "schedule/neighbourhood.hpp"

namespace gpu_tuned {

// A packed buffer cut into one block for each rank, in rank order and without gaps. In a
// neighbourhood collective there is one for each source or destination instead.
class Blocks {
public:
    void assign_equal(std::size_t block_bytes) {
        equal_bytes_ = block_bytes;
        uneven_count_ = 0;
        has_empty_block_ = block_bytes == 0;
    }

    template <class BytesOfRank>
    void assign(int ranks, BytesOfRank bytes_of) {
        const auto count = static_cast<std::size_t>(ranks);
        if (offsets_.size() <= count) {
            offsets_.resize(count + 1);
        }
        bool has_empty_block = false;
        for (std::size_t rank = 0, end = 0; rank < count; ++rank) {
            const std::size_t bytes = bytes_of(static_cast<int>(rank));
            has_empty_block |= bytes == 0;
            offsets_[rank + 1] = end += bytes;
        }
        equal_bytes_ = 0;
        uneven_count_ = count;
        has_empty_block_ = has_empty_block;
    }

    // With the rank count as `rank`, the size of the whole buffer.
    [[nodiscard]] std::size_t offset(int rank) const {
        const auto index = static_cast<std::size_t>(rank);
        return is_uneven() ? offsets_[index] : index * equal_bytes_;
    }
    [[nodiscard]] std::size_t bytes(int rank) const { return offset(rank + 1) - offset(rank); }

    // Whether it was given a size for each block.
    [[nodiscard]] bool is_uneven() const { return uneven_count_ > 0; }
    // Where each block ends, if so.
    [[nodiscard]] std::span<const std::size_t> uneven_ends() const {
        return is_uneven() ? std::span(offsets_).subspan(1, uneven_count_)
                           : std::span<const std::size_t>();
    }

    // Whether the same blocks are empty in both.
    [[nodiscard]] bool has_gaps_of(const Blocks& other) const {
        bool alike =
            uneven_count_ == other.uneven_count_ && has_empty_block_ == other.has_empty_block_;
        for (std::size_t end = uneven_count_; end > 0 && has_empty_block_ && alike; --end) {
            alike = (offsets_[end - 1] == offsets_[end]) ==
                    (other.offsets_[end - 1] == other.offsets_[end]);
        }
        return alike;
    }

    bool operator==(const Blocks& other) const {
        return equal_bytes_ == other.equal_bytes_ && uneven_count_ == other.uneven_count_ &&
               (!is_uneven() || std::ranges::equal(uneven_ends(), other.uneven_ends()));
    }

private:
    std::size_t equal_bytes_ = 0;
    std::size_t uneven_count_ = 0;
    bool has_empty_block_ = true;
    std::vector<std::size_t> offsets_;  // from 0 on; it keeps its storage while blocks are equal
};

// What one rank knows of a call, in packed bytes.
//
//   collective               input          output         in place, the input is
//   allreduce, scan, exscan  bytes          bytes          the output
//   reduce                   bytes          bytes (root)   the output (root)
//   bcast                    -              bytes          (always: the root's output)
//   allgather(v)             bytes          received       this rank's block of the output
//   gather(v)                bytes          received (root)  the root's block of the output (root)
//   scatter(v)               sent (root)    bytes          (the root has no output)
//   alltoall(v, w)           sent           received       the output
//   reduce_scatter(_block)   sent           bytes          (never)
//   reduce_local             bytes          bytes          (never; output = input op output)
//   barrier                  1              1              (never)
//   neighbor_allgather(v)    bytes          received       (never)
//   neighbor_alltoall(v, w)  sent           received       (never)
//
// A barrier is a reduction of one token byte under an idempotent op: it is right if every rank's
// output draws on every rank's input at least once. In gather and scatter all ranks know the equal
// blocks; in gatherv and scatterv only the root knows more than its own `bytes`.
struct Shape {
    Collective collective = Collective::allreduce;
    int ranks = 1;
    int root = 0;
    bool in_place = false;  // may differ between ranks; a schedule then has no input buffer, except
                            // in scatter(v)
    std::size_t element_bytes = 1;  // steps start and end on multiples of it; 1 unless reducing
    std::size_t bytes = 0;
    Blocks sent;
    Blocks received;
    const Neighbourhood* neighbourhood = nullptr;
    std::uint64_t neighbourhood_id = 0;  // a plan may outlive its neighbourhood

    // In a neighbourhood collective, for that destination.
    [[nodiscard]] std::size_t sent_on_edge(int block) const {
        return sends_one_block(collective) ? bytes : sent.bytes(block);
    }

    bool operator==(const Shape&) const = default;
};

}  // namespace gpu_tuned
