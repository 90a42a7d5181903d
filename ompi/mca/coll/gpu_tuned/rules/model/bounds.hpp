// Inclusive ranges of sizes or rank counts, and sets and maps made of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <vector>

namespace gpu_tuned {

inline constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

struct Bounds {
    std::uint64_t min = 0;
    std::uint64_t max = unbounded;

    [[nodiscard]] bool contains(std::uint64_t value) const { return min <= value && value <= max; }
    [[nodiscard]] bool is_everything() const { return *this == Bounds{}; }
    // The two must overlap.
    [[nodiscard]] Bounds within(Bounds other) const {
        return {std::max(min, other.min), std::min(max, other.max)};
    }
    // The values that lie within these bounds once divided by `divisor`.
    [[nodiscard]] Bounds times(std::uint64_t divisor) const {
        return {min * divisor, max >= unbounded / divisor ? unbounded : (max + 1) * divisor - 1};
    }

    auto operator<=>(const Bounds&) const = default;
};

// A set of values, kept as ranges.
class Coverage {
public:
    void add(Bounds range) {
        auto next = first_reaching(range.min == 0 ? 0 : range.min - 1);
        while (next != max_by_min_.end() &&
               (range.max == unbounded || next->first <= range.max + 1)) {
            range = {std::min(range.min, next->first), std::max(range.max, next->second)};
            next = max_by_min_.erase(next);
        }
        max_by_min_.emplace(range.min, range.max);
    }

    // The greatest value up to which the set has no hole from `value` on; nothing if it lacks it.
    [[nodiscard]] std::optional<std::uint64_t> reach_from(std::uint64_t value) const {
        const auto next = first_reaching(value);
        if (next == max_by_min_.end() || next->first > value) {
            return std::nullopt;
        }
        return next->second;
    }

    // The parts of `range` that are not in the set, in ascending order.
    [[nodiscard]] std::vector<Bounds> missing_from(Bounds range) const {
        std::vector<Bounds> parts;
        for (auto next = first_reaching(range.min);
             next != max_by_min_.end() && next->first <= range.max; ++next) {
            if (next->first > range.min) {
                parts.push_back({range.min, next->first - 1});
            }
            if (next->second >= range.max) {
                return parts;
            }
            range.min = next->second + 1;
        }
        parts.push_back(range);
        return parts;
    }

    [[nodiscard]] bool overlaps(Bounds range) const {
        const auto next = first_reaching(range.min);
        return next != max_by_min_.end() && next->first <= range.max;
    }

private:
    using Map = std::map<std::uint64_t, std::uint64_t>;

    [[nodiscard]] Map::const_iterator first_reaching(std::uint64_t value) const {
        const auto above = max_by_min_.upper_bound(value);
        const bool inside = above != max_by_min_.begin() && std::prev(above)->second >= value;
        return inside ? std::prev(above) : above;
    }

    Map max_by_min_;  // neither overlapping nor adjacent
};

// Of the ranges added so far, which was the first to cover a value?
class FirstCover {
public:
    struct Piece {
        Bounds range;
        std::size_t owner;
    };

    void add(Bounds range, std::size_t owner) {
        for (const Bounds part : covered_.missing_from(range)) {
            piece_by_max_.emplace(part.max, Piece{part, owner});
        }
        covered_.add(range);
    }

    [[nodiscard]] std::optional<std::size_t> owner_of(std::uint64_t value) const {
        const auto found = piece_by_max_.lower_bound(value);
        if (found == piece_by_max_.end() || !found->second.range.contains(value)) {
            return std::nullopt;
        }
        return found->second.owner;
    }

    // The piece that has the value, or else the gap between pieces that has it.
    [[nodiscard]] Bounds span_around(std::uint64_t value) const {
        const auto next = piece_by_max_.lower_bound(value);
        if (next != piece_by_max_.end() && next->second.range.contains(value)) {
            return next->second.range;
        }
        return {next == piece_by_max_.begin() ? 0 : std::prev(next)->first + 1,
                next == piece_by_max_.end() ? unbounded : next->second.range.min - 1};
    }

    [[nodiscard]] const Coverage& covered() const { return covered_; }
    [[nodiscard]] const std::map<std::uint64_t, Piece>& pieces() const { return piece_by_max_; }

private:
    Coverage covered_;
    std::map<std::uint64_t, Piece> piece_by_max_;
};

}  // namespace gpu_tuned
