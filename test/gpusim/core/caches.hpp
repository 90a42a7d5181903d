// The two ways in which a kernel's view of memory can differ from everybody else's.
#pragma once

#include <cstring>
#include <span>

#include "line_table.hpp"
#include "memory.hpp"

namespace hipsim {

// A launch runs no more threads to a block than this.
inline constexpr unsigned most_block_threads = 3;

using LineBytes = std::array<std::byte, line_bytes>;

// As memcpy, but without a call for the sizes that kernels use most.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes == 16) {
        std::memcpy(to, from, 16);
    } else if (bytes == 8) {
        std::memcpy(to, from, 8);
    } else {
        std::memcpy(to, from, bytes);
    }
}

// Stores that have not reached memory. No range given to it may cross the end of a line.
class HiddenWrites {
public:
    void store(Address address, std::span<const std::byte> bytes, std::uint32_t region_id,
               unsigned thread);
    // Replaces the bytes for which it has something newer.
    void overlay(Address address, std::span<std::byte> bytes) const {
        if (const Line* line = lines_.find(address)) {
            line->overlay(address, bytes);
        }
    }
    void forget(Address address, std::size_t bytes) {
        if (Line* line = lines_.find(address)) {
            line->dirty &= ~mask_of(address, bytes);
        }
    }
    void pass_barrier() { ++barriers_; }

    void write_back_all(Memory& memory);
    void write_back_own(Memory& memory, unsigned thread);
    // The thread's own stores, and those from which a barrier separates it.
    void write_back_ordered(Memory& memory, unsigned thread);

    [[nodiscard]] bool empty() const { return lines_.empty(); }

private:
    using Mask = std::uint64_t;  // one bit for each byte of a line

    struct Line {
        void overlay(Address address, std::span<std::byte> part) const;

        Address start;
        LineBytes bytes;
        Mask dirty;
        std::array<Mask, most_block_threads> by_thread;
        Mask recent;  // stored after barrier number `barriers`
        std::uint64_t barriers;
        std::uint32_t region_id;
    };

    static Mask mask_of(Address address, std::size_t bytes) {
        return ~Mask{0} >> (line_bytes - bytes) << offset_of(address);
    }
    template <class Visit>
    static void for_each_run(Mask mask, Visit visit);
    template <class Choose>
    void write_back(Memory& memory, Choose choose);

    LineTable<Line> lines_;
    std::uint64_t barriers_ = 0;
};

// Lines as they were when first loaded. No range given to it may cross the end of a line.
class StaleReads {
public:
    // `contents` is where the byte at `address` really is. A new line includes `own`, which may
    // be written back while the line stays.
    void load(Address address, const std::byte* contents, const HiddenWrites& own,
              std::span<std::byte> bytes);
    // A kernel always sees its own stores.
    void update(Address address, std::span<const std::byte> bytes) {
        if (Line* line = lines_.find(address)) {
            copy_bytes(&line->bytes[offset_of(address)], bytes.data(), bytes.size());
        }
    }
    void invalidate() { lines_.clear(); }

private:
    struct Line {
        Address start;
        LineBytes bytes;
    };

    LineTable<Line> lines_;
};

}  // namespace hipsim
