#include "call/overlap.hpp"

#include <algorithm>
#include <array>

namespace gpu_tuned {

OverlapTest::Extent OverlapTest::extent_of(const BufferView::Span& span, bool is_of_first) {
    const auto base = reinterpret_cast<std::intptr_t>(span.place.data);
    const kernels::Layout* layout = span.place.layout;
    if (layout == nullptr) {
        return {base, base + static_cast<std::intptr_t>(span.bytes), is_of_first};
    }
    const auto element_at = [&](std::size_t offset) {
        const std::size_t index = (span.place.offset + offset) / layout->element_bytes();
        return base + static_cast<std::intptr_t>(index) * layout->extent();
    };
    const std::intptr_t first = element_at(0);
    const std::intptr_t last = element_at(span.bytes - 1);
    return {std::min(first, last) + layout->lowest(), std::max(first, last) + layout->highest(),
            is_of_first};
}

[[gnu::flatten]] bool OverlapTest::may_overlap_in_pieces(const BufferView& one,
                                                         const BufferView& other) {
    const auto hull_of = [](const BufferView& view) {
        Extent hull{INTPTR_MAX, INTPTR_MIN, false};
        view.for_each_span([&](const BufferView::Span& span) {
            const Extent extent = extent_of(span, false);
            hull = {std::min(hull.begin, extent.begin), std::max(hull.end, extent.end), false};
        });
        return hull;
    };
    const Extent first = hull_of(one);
    const Extent second = hull_of(other);
    return first.end > second.begin && second.end > first.begin && any_spans_overlap(one, other);
}

[[gnu::noinline]] bool OverlapTest::any_spans_overlap(const BufferView& one,
                                                      const BufferView& other) {
    extents_.clear();
    one.for_each_span([&](const auto& span) { extents_.push_back(extent_of(span, true)); });
    other.for_each_span([&](const auto& span) { extents_.push_back(extent_of(span, false)); });
    std::ranges::sort(extents_, {}, &Extent::begin);
    std::array<std::intptr_t, 2> reach{INTPTR_MIN, INTPTR_MIN};  // of each view so far
    return std::ranges::any_of(extents_, [&](const Extent& extent) {
        const std::size_t own = extent.is_of_first ? 0 : 1;
        reach[own] = std::max(reach[own], extent.end);
        return extent.begin < reach[1 - own];
    });
}

}  // namespace gpu_tuned
