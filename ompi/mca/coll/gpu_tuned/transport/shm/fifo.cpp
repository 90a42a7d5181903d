#include "transport/shm/fifo.hpp"

#include <algorithm>

namespace gpu_tuned {

Arena::Offset Fifo::create(Arena& arena, int conn_index) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const Arena::Offset offset = arena.allocate(sizeof(Fifo));
    auto& fifo = arena.at<Fifo>(offset);
    fifo.next.store(Arena::none, relaxed);
    fifo.conn_index = conn_index;
    fifo.rings = Arena::none;
    Credits& credits = fifo.credits;
    for (auto* credit : {&credits.lines, &credits.words, &credits.cells, &credits.slot_bytes}) {
        credit->store(0, relaxed);
    }
    for (Line& line : fifo.lines) {
        line.header.store(0, relaxed);
    }
    return offset;
}

void Fifo::destroy(Arena& arena, Arena::Offset offset) {
    auto& fifo = arena.at<Fifo>(offset);
    if (fifo.rings != Arena::none) {
        arena.free(fifo.rings, sizeof(FifoRings));
    }
    ++fifo.generation;
    arena.free(offset, sizeof(Fifo));
}

FifoGeometry FifoGeometry::for_peers(int peers) {
    constexpr std::size_t least_slot_bytes = std::size_t{16} << 10;
    return {std::max(std::bit_floor(most_slot_bytes / std::max(peers, 1)), least_slot_bytes)};
}

}  // namespace gpu_tuned
