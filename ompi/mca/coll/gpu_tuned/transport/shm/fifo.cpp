#include "transport/shm/fifo.hpp"

#include <algorithm>
#include <utility>

namespace gpu_tuned {
namespace {

// A line that is empty already stays in the caches that have it.
void rewind(Fifo& fifo) {
    constexpr auto relaxed = std::memory_order_relaxed;
    Fifo::Credits& credits = fifo.credits;
    for (auto* credit : {&credits.lines, &credits.words, &credits.cells, &credits.slot_bytes}) {
        credit->store(0, relaxed);
    }
    for (Line& line : fifo.lines) {
        if (line.header.load(relaxed) != 0) {
            line.header.store(0, relaxed);
        }
    }
}

void drop_packets(Fifo& fifo, Arena& arena) {
    if (fifo.rings != Arena::none) {
        arena.free(std::exchange(fifo.rings, Arena::none), sizeof(FifoRings));
    }
    // Only this rank can reach it, so a locked instruction would wait for the line in vain.
    fifo.generation.store(fifo.generation.load(std::memory_order_relaxed) + 1,
                          std::memory_order_release);
}

}  // namespace

Arena::Offset Fifo::create(Arena& arena, int conn_index) {
    const Arena::Offset offset = arena.allocate(sizeof(Fifo));
    auto& fifo = arena.at<Fifo>(offset);
    fifo.next.store(Arena::none, std::memory_order_relaxed);
    fifo.conn_index = conn_index;
    fifo.rings = Arena::none;
    rewind(fifo);
    return offset;
}

void Fifo::clear(Arena& arena) {
    drop_packets(*this, arena);
    rewind(*this);
}

void Fifo::destroy(Arena& arena, Arena::Offset offset) {
    drop_packets(arena.at<Fifo>(offset), arena);
    arena.free(offset, sizeof(Fifo));
}

FifoGeometry FifoGeometry::for_peers(int peers) {
    constexpr std::size_t least_slot_bytes = std::size_t{16} << 10;
    return {std::max(std::bit_floor(most_slot_bytes / std::max(peers, 1)), least_slot_bytes)};
}

}  // namespace gpu_tuned
