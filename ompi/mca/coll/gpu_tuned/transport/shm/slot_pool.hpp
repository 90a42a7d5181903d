// The shared memory in which one process writes its longer payloads, for all its links. So a
// node's memory for payloads grows with its ranks, and not with their pairs or communicators.
//
// A slot is free once every reader has passed the packet that refers to it, unless one has borrowed
// it (slot_loans.hpp). The writer sees that from the credits of their FIFOs.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <vector>

#include "device/devices.hpp"
#include "transport/shm/fifo.hpp"
#include "transport/shm/slot_loans.hpp"

namespace gpu_tuned {

class SlotPool {
public:
    // Throws if the arena has no room. `numa_node` is the process's, or negative.
    SlotPool(Arena& arena, const bool& uses_threads, int numa_node = -1);
    SlotPool(const SlotPool&) = delete;
    SlotPool& operator=(const SlotPool&) = delete;
    ~SlotPool();

    [[nodiscard]] Arena& arena() const { return arena_; }

    // As SlotLoans's.
    void begin_lending();
    void note_read(const SlotDescriptor& slot, PeerId peer) {
        const auto lock = lock_if_threaded();
        loans_.note_read(slot, peer);
    }

    // These two give the caller a reference to a slot, or nothing. One that is for a single reader
    // may be on loan, and then cannot have a second reference.
    [[nodiscard]] Slot take(std::size_t bytes, std::size_t readers, PeerId peer = 0) {
        const auto lock = lock_if_threaded();
        // With loans, a warm call on a GPU could meet memory that it has yet to pin.
        const bool suits_loan = readers == 1 && !device::has_seen_gpu_memory();
        const Slot borrowed = suits_loan ? loans_.borrow(bytes, peer) : Slot{};
        return borrowed ? borrowed : take_own(bytes, suits_loan);
    }
    // For a link that has no unread slot, and so cannot wait for one: the others may be with
    // readers that are waiting for this very link. The slot may be as small as a page.
    [[nodiscard]] Slot take_from_reserve(std::size_t bytes);

    // Wins back from its last reader the slot that take() would give now.
    void prefetch_next(std::size_t bytes);

    void add_reference(const Slot& slot);
    void drop_reference(const Slot& slot);
    // Drops it once the reader's credit for lines has reached `mark`.
    void drop_when_read(const Slot& slot, const Fifo& fifo, std::uint64_t mark);

    // Only so many of a process's FIFOs grow because they are busy. One that has got leave to
    // gives it back when it ends.
    [[nodiscard]] bool admit_busy_fifo();
    void dismiss_busy_fifo();

private:
    static constexpr std::size_t unit_bytes = 4096;
    static constexpr std::size_t extent_bytes = Arena::least_window_bytes;
    static constexpr std::size_t units_per_extent = extent_bytes / unit_bytes;

    struct Extent {
        // Of so many adjacent ones; units_per_extent if there are none.
        [[nodiscard]] std::size_t first_free(std::size_t units) const;

        std::byte* data;
        Arena::Offset offset;
        std::array<std::uint64_t, units_per_extent / 64> taken{};  // a bit for each unit
        std::array<std::uint16_t, units_per_extent> references{};  // by a slot's first unit
    };
    struct Unread {
        Slot slot;
        const Fifo* fifo;
        std::uint64_t generation;
        std::uint64_t mark;
    };

    static std::size_t units_for(std::size_t bytes) {
        return std::bit_ceil(divide_up(bytes, unit_bytes));
    }
    [[nodiscard]] std::unique_lock<std::mutex> lock_if_threaded() {
        return uses_threads_ ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
    }
    Slot take_own(std::size_t bytes, bool suits_loan);
    bool add_extent();
    Slot find(std::size_t extent, std::size_t bytes);
    void drop(const Slot& slot);
    void collect();

    Arena& arena_;
    const bool& uses_threads_;
    int numa_node_;
    std::mutex mutex_;
    std::vector<Extent> extents_;
    SlotLoans loans_{arena_, numa_node_};
    std::vector<Unread> unread_;
    std::size_t unread_to_collect_ = 0;
    int busy_fifos_ = 0;
};

}  // namespace gpu_tuned
