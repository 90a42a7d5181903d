// Memory as one block of a waiting kernel sees it: as incoherent as the contract of HIP allows.
#pragma once

#include <atomic>

#include "caches.hpp"
#include "kernel_memory.hpp"

namespace hipsim {

// What the blocks of a launch share.
struct GridMemory {
    Memory& memory;
    KernelMemory& checked;
    HiddenWrites& coarse_writes;  // no fence in a kernel reveals these
    StaleReads coarse_words{};    // nor refreshes these
};

class BlockMemory {
public:
    explicit BlockMemory(GridMemory& grid) : grid_(grid) {}

    void load(Address address, std::span<std::byte> bytes, std::size_t alignment);
    void store(Address address, std::span<const std::byte> bytes, std::size_t alignment,
               unsigned thread);
    std::uint64_t load_word(Address address);
    void store_word(Address address, std::uint64_t word, unsigned thread);

    void acquire() { fine_reads_.invalidate(); }
    void release(unsigned thread);
    void drain(unsigned thread) { uncached_writes_.write_back_own(grid_.memory, thread); }
    void pass_barrier();
    void end_kernel();

    // Whether a fence would reveal something.
    [[nodiscard]] bool hides_stores() const {
        return !fine_writes_.empty() || !uncached_writes_.empty();
    }
    // False if the host and other processes cannot have missed any store of the block's.
    [[nodiscard]] bool has_hidden_shared_stores() const { return has_hidden_shared_stores_; }

private:
    static std::atomic_ref<std::uint64_t> word_at(std::byte* contents) {
        return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(contents));
    }
    HiddenWrites& writes_to(Grain grain) {
        if (grain == Grain::coarse) {
            return grid_.coarse_writes;
        }
        return grain == Grain::fine ? fine_writes_ : uncached_writes_;
    }

    GridMemory& grid_;
    HiddenWrites fine_writes_;
    HiddenWrites uncached_writes_;
    StaleReads fine_reads_;
    bool has_hidden_shared_stores_ = false;
};

// These two are inline for Block, since a collective spends most of its time in them.

inline std::uint64_t BlockMemory::load_word(Address address) {
    std::uint64_t word = 0;
    const Window& window = grid_.checked.for_poll(address);
    word = word_at(window.translate(address)).load(std::memory_order_acquire);
    const auto bytes = std::as_writable_bytes(std::span(&word, 1));
    if (window.grain == Grain::coarse) {
        grid_.coarse_words.load(address, window.translate(address), grid_.coarse_writes, bytes);
    }
    writes_to(window.grain).overlay(address, bytes);
    return word;
}

inline void BlockMemory::store_word(Address address, std::uint64_t word, unsigned thread) {
    const Window& window = grid_.checked.for_store(address, sizeof word, sizeof word);
    const auto bytes = std::as_bytes(std::span(&word, 1));
    if (window.grain == Grain::coarse) {
        grid_.coarse_writes.store(address, bytes, window.region_id, thread);
        return;
    }
    writes_to(window.grain).forget(address, sizeof word);
    fine_reads_.update(address, bytes);
    word_at(window.translate(address)).store(word, std::memory_order_release);
}

}  // namespace hipsim
