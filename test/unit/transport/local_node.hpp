// The shared memory of a node whose ranks all live in this process, and share one pool.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "transport/links.hpp"

namespace gpu_tuned::test {

struct LocalNode {
    explicit LocalNode(std::size_t limit = SIZE_MAX) : arena(limit, 0) { slots.begin_lending(); }

    Fifo& new_fifo() { return arena.at<Fifo>(Fifo::create(arena, 0)); }
    FifoRings& rings_of(const Fifo& fifo) { return arena.at<FifoRings>(fifo.rings); }

    // For one context of those ranks.
    NodeMemory memory_for(std::vector<int> ranks) {
        const std::size_t bytes = FifoTable::bytes_for(ranks.size());
        std::byte* table = arena.at(arena.allocate(std::max(bytes, std::size_t{4096})), bytes);
        std::memset(table, 0, bytes);
        const FifoTable fifos(arena, table, ranks.size());
        return {std::move(ranks), fifos, &slots};
    }

    const bool uses_threads = true;
    Arena arena;
    SlotPool slots{arena, uses_threads};
};

}  // namespace gpu_tuned::test
