#include "profile/profiler.hpp"

#include <algorithm>

#include "bridge/guard.hpp"
#include "common/log.hpp"

namespace gpu_tuned::profile {
namespace {

// A viewer still opens the file of a whole job.
std::size_t most_events(int ranks_in_job) {
    constexpr int of_job = 1 << 20;
    return std::clamp(of_job / std::max(ranks_in_job, 1), 1 << 8, 1 << 16);
}

}  // namespace

void Profiler::add(const Part& part) {
    const auto held = lock();
    parts_.insert(&part);
}

void Profiler::retire(const Part& part) noexcept {
    const auto held = lock();
    parts_.erase(&part);
    guarded("recording a communicator's calls", [&] { part.add_to(retired_); });
}

void Profiler::add(const TraceEvent& event) {
    const auto held = lock();
    const std::size_t capacity = most_events(process_.traits.ranks_in_job);
    if (ring_.size() < capacity) {
        ring_.reserve(capacity);
        ring_.emplace_back();
    }
    ring_[events_++ % capacity] = event;
}

RankProfile Profiler::snapshot() const {
    const auto held = lock();
    RankProfile profile = retired_;
    profile.rank = process_.traits.rank_in_job;
    profile.host = process_.traits.host;
    for (const Part* part : parts_) {
        part->add_to(profile);
    }
    profile.trace = ring_;
    profile.untraced_calls = events_ - ring_.size();
    std::ranges::sort(profile.trace, {}, &TraceEvent::begin);
    // Only the system's clock means the same on all nodes.
    const Duration offset =
        std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
    for (TraceEvent& event : profile.trace) {
        event.begin += offset;
    }
    return profile;
}

void Profiler::begin_session() {
    try {
        if (!ranges_) {
            ranges_ = RangeFunctions::find();
        }
    } catch (const std::runtime_error& error) {
        ranges_fault_ = error.what();
    }
    const auto held = lock();
    retired_ = {};
    ring_ = decltype(ring_)();
    events_ = 0;
}

void Profiler::warn_of_missing_ranges() const {
    if (!ranges_fault_.empty()) {
        warn_once("ranges", "NVTX_INJECTION64_PATH is set, but collectives get no NVTX ranges: " +
                                ranges_fault_);
    }
}

void Profiler::begin_wait() {
    if (waits_ == 0) {
        wait_began_ = Clock::now();
    }
    ++waits_;
}

void Profiler::end_wait() { --waits_; }

}  // namespace gpu_tuned::profile
