#pragma once

#include <cstdint>
#include <vector>

#include "host_engine/buffer_view.hpp"

namespace gpu_tuned {

// Tells whether two buffers overlap. Keeps its storage from one test to the next.
class OverlapTest {
public:
    // Exact for contiguous blocks. A datatype with gaps counts with its gaps.
    [[nodiscard]] bool may_overlap(const BufferView& one, const BufferView& other) {
        if (one.size() == 0 || other.size() == 0) {
            return false;
        }
        if (!one.is_contiguous() || !other.is_contiguous()) {
            return may_overlap_in_pieces(one, other);
        }
        return overlap(one.front().data, one.size(), other.front().data, other.size());
    }

    // For two blocks that are not empty. The sum wraps around if `one` ends before `other`.
    [[nodiscard]] static bool overlap(const void* one, std::size_t bytes, const void* other,
                                      std::size_t other_bytes) {
        return reinterpret_cast<std::uintptr_t>(one) + (bytes - 1) -
                   reinterpret_cast<std::uintptr_t>(other) <
               bytes - 1 + other_bytes;
    }

private:
    struct Extent {
        std::intptr_t begin;
        std::intptr_t end;
        bool is_of_first;
    };

    bool may_overlap_in_pieces(const BufferView& one, const BufferView& other);
    bool any_spans_overlap(const BufferView& one, const BufferView& other);
    static Extent extent_of(const BufferView::Span& span, bool is_of_first);

    std::vector<Extent> extents_;
};

}  // namespace gpu_tuned
