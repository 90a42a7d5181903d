// A map from the address of a cache line to what is known about it. Kernels ask it at every access.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "abi.hpp"

namespace hipsim {

inline constexpr std::size_t line_bytes = 64;

inline std::size_t offset_of(Address address) { return address % line_bytes; }
inline Address line_of(Address address) { return address - offset_of(address); }

// A `Line` has a member `start`. Guarded by the runtime's lock, since all tables share spare lines.
template <class Line>
class LineTable {
public:
    LineTable() = default;
    LineTable(const LineTable&) = delete;
    LineTable& operator=(const LineTable&) = delete;
    ~LineTable() { clear(); }

    [[nodiscard]] bool empty() const { return lines_.empty(); }

    // The line that holds `address`, or null. Most misses are in another buffer altogether.
    [[nodiscard]] Line* find(Address address) const {
        const Address start = line_of(address);
        return start < lowest_ || start > highest_ ? nullptr : slots_[slot_of(start)];
    }

    // A zeroed line for an address that has none.
    Line& add(Address address) {
        Line& line = take_spare();
        line = {};
        line.start = line_of(address);
        lines_.push_back(&line);
        if (2 * lines_.size() > slots_.size()) {
            rebuild_index();
        } else {
            index(line);
        }
        return line;
    }

    // Asks once about each line, oldest first.
    template <class IsDone>
    void erase_if(IsDone is_done) {
        auto kept = lines_.begin();
        for (Line* line : lines_) {
            if (is_done(*line)) {
                spares().push_back(line);
            } else {
                *kept++ = line;
            }
        }
        if (kept != lines_.end()) {
            lines_.erase(kept, lines_.end());
            rebuild_index();
        }
    }

    void clear() {
        erase_if([](const Line& /*line*/) { return true; });
    }

private:
    // Never destroyed, since programs call HIP from their own destructors.
    static std::vector<Line*>& spares() {
        static auto* const lines = new std::vector<Line*>;
        return *lines;
    }

    static Line& take_spare() {
        if (spares().empty()) {
            return *new Line;
        }
        Line& line = *spares().back();
        spares().pop_back();
        return line;
    }

    // The slot that holds the line, or the empty one that would.
    [[nodiscard]] std::size_t slot_of(Address start) const {
        constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
        std::size_t slot = start / line_bytes * golden_ratio >> shift_;
        while (slots_[slot] != nullptr && slots_[slot]->start != start) {
            slot = (slot + 1) & (slots_.size() - 1);
        }
        return slot;
    }

    void index(Line& line) {
        slots_[slot_of(line.start)] = &line;
        lowest_ = std::min(lowest_, line.start);
        highest_ = std::max(highest_, line.start);
    }

    void rebuild_index() {
        slots_.assign(std::bit_ceil(4 * lines_.size() + 32), nullptr);
        shift_ = std::countl_zero(std::uint64_t{slots_.size() - 1});
        lowest_ = ~Address{0};
        highest_ = 0;
        for (Line* line : lines_) {
            index(*line);
        }
    }

    std::vector<Line*> lines_;
    std::vector<Line*> slots_;  // a power of two of them, at most half in use
    int shift_ = 0;             // that leaves of a hash the number of a slot
    Address lowest_ = ~Address{0};
    Address highest_ = 0;
};

}  // namespace hipsim
