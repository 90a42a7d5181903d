#pragma once

#include <cstddef>
#include <cstdint>

#include "transport/shm/arena.hpp"

namespace gpu_tuned {

// Equal for the ends of links that lead to the same peer.
using PeerId = std::uint64_t;

// What a packet says of the slot that holds its payload.
struct SlotDescriptor {
    [[nodiscard]] bool is_on_loan() const { return ticket != Arena::none; }

    Arena::Offset offset = Arena::none;
    std::uint32_t bytes = 0;
    // See slot_loans.hpp.
    Arena::Offset ticket = Arena::none;
    std::int32_t numa_node = 0;
    std::uint64_t turn = 0;
};

// Shared memory for one longer payload.
struct Slot : SlotDescriptor {
    explicit operator bool() const { return data != nullptr; }

    std::byte* data = nullptr;
    std::uint32_t first_unit = 0;  // in its pool, unless it is borrowed
    bool is_borrowed = false;
};

}  // namespace gpu_tuned
