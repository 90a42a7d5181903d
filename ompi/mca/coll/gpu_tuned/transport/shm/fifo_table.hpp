#pragma once

#include <atomic>
#include <cstddef>
#include <span>

#include "transport/shm/fifo.hpp"

namespace gpu_tuned {

// A view of the table in shared memory where the ranks of a context find their FIFOs. Whichever
// end of a link comes first makes its FIFO, so neither waits for the other.
class FifoTable {
public:
    static std::size_t bytes_for(std::size_t ranks) { return ranks * ranks * sizeof(Entry); }

    FifoTable() = default;
    // `memory` is zeroed at first.
    FifoTable(Arena& arena, std::byte* memory, std::size_t ranks)
        : arena_(&arena), entries_(reinterpret_cast<Entry*>(memory)), ranks_(ranks) {}

    // Ranks count from 0 among those of the table. Throws if there is no memory.
    [[nodiscard]] Fifo& between(std::size_t sender, std::size_t receiver, int conn_index) const;
    // These two are for when no rank uses any.
    void clear_fifos() const;
    void destroy_fifos() const;

private:
    using Entry = std::atomic<Arena::Offset>;  // the first of a pair's FIFOs

    Arena* arena_ = nullptr;
    Entry* entries_ = nullptr;
    std::size_t ranks_ = 0;
};

}  // namespace gpu_tuned
