#pragma once

#include <atomic>
#include <cstddef>

#include "node/vote.hpp"
#include "transport/shm/fifo_table.hpp"

namespace gpu_tuned {

// A view of the block of the arena that one context's ranks on a node share: a few flags, a log for
// each rank, and the table of their FIFOs.
class NodeRegion {
public:
    static constexpr std::size_t log_bytes = 4608;
    static constexpr std::size_t log_alignment = 128;

    static std::size_t bytes_for(std::size_t ranks) {
        return sizeof(Header) + ranks * log_bytes + FifoTable::bytes_for(ranks);
    }

    NodeRegion(Arena& arena, Arena::Offset block, std::size_t ranks)
        : arena_(&arena), memory_(arena.at(block, bytes_for(ranks))), ranks_(ranks) {}

    // For a new block, before any other rank sees it.
    void initialize() const;
    // Once no rank uses it. It is then as good as new.
    void clear() const;
    // Whether they stay in their places when it is cleared. Those of many ranks may take megabytes,
    // which other communicators can use meanwhile.
    [[nodiscard]] bool keeps_fifos() const { return ranks_ <= 8; }

    // Set by a rank that leaves a call unfinished, before it reuses memory that peers may read.
    [[nodiscard]] std::atomic<bool>& aborted() const { return header().aborted; }
    // Whether some log shows a failure.
    [[nodiscard]] std::atomic<bool>& has_failure() const { return header().has_failure; }
    // Held by a rank that is taking the long waits from the logs.
    [[nodiscard]] std::atomic_flag& is_timing_out() const { return header().is_timing_out; }
    [[nodiscard]] BallotBox& ballot_box() const { return header().ballot_box; }
    // Whether one of the node's ranks uses it, and so may still map its peers' GPU memory. The flag
    // ends that rank's log, in a line that no other writes.
    [[nodiscard]] std::atomic<bool>& is_attached(std::size_t index) const {
        return *reinterpret_cast<std::atomic<bool>*>(log(index + 1) - 1);
    }
    [[nodiscard]] bool has_attached_rank() const;

    // Of one of the node's ranks. Its first line is zeroed at first, and its
    // last byte is taken.
    [[nodiscard]] std::byte* log(std::size_t index) const {
        return memory_ + sizeof(Header) + index * log_bytes;
    }
    [[nodiscard]] FifoTable fifos() const { return {*arena_, log(ranks_), ranks_}; }

private:
    struct alignas(log_alignment) Header {
        std::atomic<Arena::Offset> of_arena;  // see Arena::free()
        std::atomic<bool> aborted;
        std::atomic<bool> has_failure;
        std::atomic_flag is_timing_out;
        alignas(cache_line_bytes) BallotBox ballot_box;
    };

    void clear_flags() const;
    void clear_logs() const;
    [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(memory_); }

    Arena* arena_;
    std::byte* memory_;
    std::size_t ranks_;
};

}  // namespace gpu_tuned
