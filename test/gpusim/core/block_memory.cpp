#include "block_memory.hpp"

#include <algorithm>

namespace hipsim {
namespace {

// Calls `visit(address, part)` for the part of `bytes` in each line.
template <class Byte, class Visit>
void for_each_line(Address address, std::span<Byte> bytes, Visit visit) {
    while (!bytes.empty()) {
        const std::size_t length = std::min(bytes.size(), line_bytes - address % line_bytes);
        visit(address, bytes.first(length));
        address += length;
        bytes = bytes.subspan(length);
    }
}

}  // namespace

void BlockMemory::load(Address address, std::span<std::byte> bytes, std::size_t alignment) {
    const Window& window = grid_.checked.for_load(address, bytes.size(), alignment);
    for_each_line(address, bytes, [&](Address at, std::span<std::byte> part) {
        if (window.grain == Grain::fine) {
            fine_reads_.load(at, window.translate(at), fine_writes_, part);
        } else {
            copy_bytes(part.data(), window.translate(at), part.size());
        }
        writes_to(window.grain).overlay(at, part);
    });
}

void BlockMemory::store(Address address, std::span<const std::byte> bytes, std::size_t alignment,
                        unsigned thread) {
    const Window& window = grid_.checked.for_store(address, bytes.size(), alignment);
    if (window.grain != Grain::coarse && !window.is_private) {
        has_hidden_shared_stores_ = true;
    }
    for_each_line(address, bytes, [&](Address at, std::span<const std::byte> part) {
        writes_to(window.grain).store(at, part, window.region_id, thread);
        fine_reads_.update(at, part);
    });
}

void BlockMemory::release(unsigned thread) {
    fine_writes_.write_back_ordered(grid_.memory, thread);
    uncached_writes_.write_back_ordered(grid_.memory, thread);
    has_hidden_shared_stores_ = has_hidden_shared_stores_ && hides_stores();
}

void BlockMemory::pass_barrier() {
    fine_writes_.pass_barrier();
    uncached_writes_.pass_barrier();
}

void BlockMemory::end_kernel() {
    fine_writes_.write_back_all(grid_.memory);
    uncached_writes_.write_back_all(grid_.memory);
}

}  // namespace hipsim
