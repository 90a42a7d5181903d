#include "stream/stream_staging.hpp"

#include <algorithm>
#include <cstring>

namespace gpu_tuned {
namespace {

using device::Direction;

bool has_host_memory(const BufferView& view) {
    bool found = false;
    view.for_each_span([&](const BufferView::Span& span) { found |= span.place.gpu == nullptr; });
    return found;
}

// Calls `visit(place, its part of the copy)` for the spans that are on a GPU, or for the others.
template <class Visit>
void for_each_part(const BufferView& view, std::byte* copy, bool on_gpu, Visit visit) {
    view.for_each_span([&](const BufferView::Span& span) {
        if ((span.place.gpu != nullptr) == on_gpu) {
            visit(span.place, std::span(copy, span.bytes));
        }
        copy += span.bytes;
    });
}

void move_on_host(Direction direction, const Place& place, std::span<std::byte> part) {
    const bool packs = direction == Direction::pack;
    if (place.layout == nullptr) {
        std::memcpy(packs ? part.data() : place.data, packs ? place.data : part.data(),
                    part.size());
    } else if (packs) {
        place.layout->pack(part, place.data, place.offset);
    } else {
        place.layout->unpack(part, place.data, place.offset);
    }
}

}  // namespace

void StreamStaging::stand_in_for(BufferView& view, bool for_host) {
    const bool is_pinned = for_host || has_host_memory(view);
    Latest& latest = is_pinned ? pinned_ : on_gpu_;
    if (latest.bytes < view.size()) {
        const std::size_t bytes = std::max({view.size(), 2 * latest.bytes, std::size_t{64} << 10});
        allocations_.push_back(
            stream_.allocate(is_pinned ? device::Memory::pinned : device::Memory::device, bytes));
        latest = {allocations_.back().get(), bytes};
    }
    original_ = view;
    copy_ = latest.data;
    view.clear();
    view.append({copy_, for_host ? nullptr : &stream_.gpu()}, original_.size());
}

// The runtime would not keep to the stream's order with pageable memory, so the CPU copies that.
void StreamStaging::move(Direction direction, const std::shared_ptr<Call>& call) {
    for_each_part(original_, copy_, true, [&](const Place& place, std::span<std::byte> part) {
        if (place.layout != nullptr) {
            stream_.copy({direction, *place.layout, part, place.data, place.offset});
        } else if (direction == Direction::pack) {
            stream_.copy(part.data(), place.data, part.size());
        } else {
            stream_.copy(place.data, part.data(), part.size());
        }
    });
    if (has_host_memory(original_)) {
        host_functions_.launch([direction, call, view = original_, copy = copy_] {
            for_each_part(view, copy, false, [&](const Place& place, std::span<std::byte> part) {
                move_on_host(direction, place, part);
            });
        });
    }
}

}  // namespace gpu_tuned
