#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "common/collective.hpp"

namespace gpu_tuned {

// A packed buffer cut into one block for each rank, in rank order and without gaps.
// It keeps its storage, and a copy takes only what is in use.
class Blocks {
public:
    Blocks() = default;
    Blocks(const Blocks&) = default;
    Blocks(Blocks&&) = default;
    Blocks& operator=(Blocks&&) = default;
    Blocks& operator=(const Blocks& other) {  // NOLINT(bugprone-unhandled-self-assignment)
        if (ends_.size() < other.uneven_count_) {
            ends_.resize(other.uneven_count_);
        }
        for (std::size_t rank = 0; rank < other.uneven_count_; ++rank) {
            ends_[rank] = other.ends_[rank];
        }
        equal_bytes_ = other.equal_bytes_;
        uneven_count_ = other.uneven_count_;
        return *this;
    }
    ~Blocks() = default;

    void assign_equal(std::size_t block_bytes) {
        equal_bytes_ = block_bytes;
        uneven_count_ = 0;
    }

    template <class BytesOfRank>
    void assign(int ranks, BytesOfRank bytes_of) {
        if (ends_.size() < static_cast<std::size_t>(ranks)) {
            ends_.resize(static_cast<std::size_t>(ranks));
        }
        std::size_t end = 0;
        for (int rank = 0; rank < ranks; ++rank) {
            end += bytes_of(rank);
            ends_[static_cast<std::size_t>(rank)] = end;
        }
        equal_bytes_ = 0;
        uneven_count_ = static_cast<std::size_t>(ranks);
    }

    // With the rank count as `rank`, the size of the whole buffer.
    [[nodiscard]] std::size_t offset(int rank) const {
        const auto index = static_cast<std::size_t>(rank);
        return uneven_count_ == 0 || index == 0 ? index * equal_bytes_ : ends_[index - 1];
    }
    [[nodiscard]] std::size_t bytes(int rank) const { return offset(rank + 1) - offset(rank); }

    // Where each block ends. Empty after assign_equal().
    [[nodiscard]] std::span<const std::size_t> uneven_ends() const {
        return {ends_.data(), uneven_count_};
    }

    // Whether the same blocks are empty in both.
    [[nodiscard]] bool has_gaps_of(const Blocks& other) const {
        bool alike = uneven_count_ == other.uneven_count_ &&
                     (equal_bytes_ == 0) == (other.equal_bytes_ == 0);
        for (std::size_t rank = 0, end = 0, other_end = 0; alike && rank < uneven_count_; ++rank) {
            alike = (std::exchange(end, ends_[rank]) == ends_[rank]) ==
                    (std::exchange(other_end, other.ends_[rank]) == other.ends_[rank]);
        }
        return alike;
    }

    bool operator==(const Blocks& other) const {
        return equal_bytes_ == other.equal_bytes_ &&
               std::ranges::equal(uneven_ends(), other.uneven_ends());
    }

private:
    std::size_t equal_bytes_ = 0;
    std::size_t uneven_count_ = 0;
    std::vector<std::size_t> ends_;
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

    bool operator==(const Shape&) const = default;
};

}  // namespace gpu_tuned
