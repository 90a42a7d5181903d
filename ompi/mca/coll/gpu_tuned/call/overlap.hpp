#pragma once

#include <cstdint>
#include <vector>

#include "host_engine/buffer_view.hpp"

namespace gpu_tuned {

// Consecutive differences of addresses, which may wrap around.
struct Distances {
    std::uintptr_t first = 0;
    std::uintptr_t count = 0;

    [[nodiscard]] bool contains(std::uintptr_t distance) const { return distance - first < count; }
};

// The addresses from a buffer's lowest byte to just past its highest.
struct Hull {
    std::intptr_t begin;
    std::intptr_t end;
};

// The view must have some bytes.
[[nodiscard]] Hull hull_of_pieces(const BufferView& view);
[[nodiscard]] inline Hull hull_of(const BufferView& view) {
    const auto begin = reinterpret_cast<std::intptr_t>(view.front().data);
    return view.is_contiguous() ? Hull{begin, begin + static_cast<std::intptr_t>(view.size())}
                                : hull_of_pieces(view);
}

// By how much `one` would have to be shifted for the hulls of the two to overlap.
[[nodiscard]] inline Distances overlapping_shifts(const BufferView& one, const BufferView& other) {
    if (one.size() == 0 || other.size() == 0) {
        return {};
    }
    const Hull moved = hull_of(one);
    const Hull fixed = hull_of(other);
    return {static_cast<std::uintptr_t>(fixed.begin - moved.end + 1),
            static_cast<std::uintptr_t>(moved.end - moved.begin + fixed.end - fixed.begin - 1)};
}

// Tells whether two buffers overlap. Keeps its storage from one test to the next.
class OverlapTest {
public:
    // Exact for contiguous blocks. A datatype with gaps counts with its gaps.
    [[nodiscard]] bool may_overlap(const BufferView& one, const BufferView& other);

private:
    struct Extent {
        Hull hull;
        bool is_of_first;
    };

    std::vector<Extent> extents_;
};

}  // namespace gpu_tuned
