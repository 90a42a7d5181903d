#include "captures.hpp"

#include <algorithm>

#include "fault.hpp"

namespace hipsim {
namespace {

bool is_unsafe(std::string_view function, const Personality& hip, bool is_cuda) {
    constexpr auto always = std::to_array<std::string_view>(
        {"hipExtMallocWithFlags", "hipFree", "hipHostFree", "hipHostMalloc", "hipHostRegister",
         "hipHostUnregister", "hipMalloc", "hipMallocManaged", "hipStreamQuery",
         "hipStreamSynchronize"});
    return function == "hipEventQuery" ? is_cuda || hip.capture_forbids_event_queries
                                       : std::ranges::count(always, function) > 0;
}

}  // namespace

void Capture::refuse(Error error) {
    is_invalid = true;
    throw error;
}

void CapturedPoint::refuse() const {
    if (const auto ongoing = capture.lock()) {
        ongoing->refuse(Error::captured_event);
    }
    throw Error::captured_event;
}

CaptureMode& Captures::thread_mode() {
    static thread_local CaptureMode mode = CaptureMode::global;
    return mode;
}

void Captures::begin(const Stream& stream, CaptureMode mode) {
    require(of(stream) == nullptr, Error::illegal_state);
    members_[stream.shared_from_this()] = {
        std::make_shared<Capture>(Capture{Graph(stream.owner), mode, ++last_id_}), 0};
}

Graph Captures::end(const Stream& stream) {
    require(of(stream) != nullptr, Error::illegal_state);
    const auto [capture, lane] = members_.at(stream.shared_from_this());
    if (lane != 0) {
        capture->refuse(Error::capture_unmatched);
    }
    dissolve(capture);
    require(!capture->is_invalid, Error::capture_invalidated);
    require(capture->graph.is_joined(), Error::capture_unjoined);
    return std::move(capture->graph);
}

void Captures::dissolve(const std::shared_ptr<Capture>& capture) {
    std::erase_if(members_, [&](const auto& item) { return item.second.capture == capture; });
}

void Captures::forget(const Stream& stream) {
    const auto gone = members_.extract(stream.shared_from_this());
    if (!gone.empty() && gone.mapped().lane == 0) {
        dissolve(gone.mapped().capture);
    }
}

void Captures::forget_device(int device) {
    std::erase_if(members_, [&](const auto& item) {
        return item.first->owner.device == device ||
               item.second.capture->graph.origin().device == device;
    });
}

const Capture* Captures::of(const Stream& stream) const {
    const auto found = members_.find(stream.shared_from_this());
    return found == members_.end() ? nullptr : found->second.capture.get();
}

Captures::Member& Captures::valid_member(const Stream& stream) {
    Member& member = members_.at(stream.shared_from_this());
    require(!member.capture->is_invalid, Error::capture_invalidated);
    return member;
}

void Captures::add_node(const Stream& stream, Work work) {
    const auto& [capture, lane] = valid_member(stream);
    capture->graph.add_node(lane, std::move(work));
}

CapturedPoint Captures::add_mark(const Stream& stream) {
    const auto& [capture, lane] = valid_member(stream);
    return {capture, capture->graph.add_mark(lane)};
}

void Captures::add_wait(const Stream& stream, const CapturedPoint& point) {
    const std::shared_ptr<Capture> capture = point.capture.lock();
    if (!capture) {
        admit_stream(stream, Error::capture_isolation);
        point.refuse();
    }
    if (of(stream) == nullptr) {
        members_[stream.shared_from_this()] = {capture, capture->graph.add_lane(stream.owner)};
    } else if (of(stream) != capture.get()) {
        capture->is_invalid = true;
        admit_stream(stream, Error::capture_merge);
    }
    capture->graph.add_wait(valid_member(stream).lane, point.mark);
}

template <class Conflicts>
void Captures::refuse_if(Conflicts conflicts, Error error) {
    bool any = false;
    for (auto& [stream, member] : members_) {
        if (conflicts(*stream, *member.capture)) {
            any = member.capture->is_invalid = true;
        }
    }
    require(!any, error);
}

void Captures::admit(std::string_view function, const Personality& hip, bool is_cuda) {
    using enum CaptureMode;
    if (members_.empty() || thread_mode() == relaxed || !is_unsafe(function, hip, is_cuda)) {
        return;
    }
    const auto restricts_this_thread = [](const Stream& /*stream*/, const Capture& capture) {
        return capture.thread == std::this_thread::get_id()
                   ? capture.mode != relaxed
                   : capture.mode == global && thread_mode() == global;
    };
    refuse_if(restricts_this_thread, Error::capture_unsupported);
}

void Captures::admit_stream(const Stream& stream, Error error) {
    refuse_if([&](const Stream& other, const Capture& /*capture*/) { return &other == &stream; },
              error);
}

void Captures::admit_device(int device) {
    refuse_if([&](const Stream& stream,
                  const Capture& /*capture*/) { return stream.owner.device == device; },
              Error::capture_unsupported);
}

void Captures::admit_legacy_stream() {
    refuse_if([](const Stream& stream, const Capture& /*capture*/) { return !stream.non_blocking; },
              Error::capture_implicit);
}

bool Captures::of_a_blocking_stream() const {
    return std::ranges::any_of(members_,
                               [](const auto& item) { return !item.first->non_blocking; });
}

}  // namespace hipsim
