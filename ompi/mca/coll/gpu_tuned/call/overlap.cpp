#include "call/overlap.hpp"

#include <algorithm>
#include <array>

namespace gpu_tuned {
namespace {

Hull hull_of(const BufferView::Span& span) {
    const auto base = reinterpret_cast<std::intptr_t>(span.place.data);
    const kernels::Layout* layout = span.place.layout;
    if (layout == nullptr) {
        return {base, base + static_cast<std::intptr_t>(span.bytes)};
    }
    const auto element_at = [&](std::size_t offset) {
        const std::size_t index = (span.place.offset + offset) / layout->element_bytes();
        return base + static_cast<std::intptr_t>(index) * layout->extent();
    };
    const std::intptr_t first = element_at(0);
    const std::intptr_t last = element_at(span.bytes - 1);
    return {std::min(first, last) + layout->lowest(), std::max(first, last) + layout->highest()};
}

}  // namespace

[[gnu::flatten]] Hull hull_of_pieces(const BufferView& view) {
    Hull whole{INTPTR_MAX, INTPTR_MIN};
    view.for_each_span([&](const BufferView::Span& span) {
        const Hull part = hull_of(span);
        whole = {std::min(whole.begin, part.begin), std::max(whole.end, part.end)};
    });
    return whole;
}

bool OverlapTest::may_overlap(const BufferView& one, const BufferView& other) {
    extents_.clear();
    one.for_each_span([&](const auto& span) { extents_.push_back({hull_of(span), true}); });
    other.for_each_span([&](const auto& span) { extents_.push_back({hull_of(span), false}); });
    std::ranges::sort(extents_, {}, [](const Extent& extent) { return extent.hull.begin; });
    std::array<std::intptr_t, 2> reach{INTPTR_MIN, INTPTR_MIN};  // of each view so far
    return std::ranges::any_of(extents_, [&](const Extent& extent) {
        const std::size_t own = extent.is_of_first ? 0 : 1;
        reach[own] = std::max(reach[own], extent.hull.end);
        return extent.hull.begin < reach[1 - own];
    });
}

}  // namespace gpu_tuned
