// Times a context's calls for the job's profile. A call's time is that for which it holds the
// program, which for a request comes in many pieces.
#pragma once

#include "diagnostics/late_ranks.hpp"
#include "profile/context_profile.hpp"

namespace gpu_tuned {

class CallTimer {
public:
    using Clock = profile::Clock;

    CallTimer(profile::Profiler& profiler, const CallTracker& tracker)
        : profiler_(profiler),
          tracker_(tracker),
          profile_(profiler, tracker.comm(), tracker.form()) {}

    [[nodiscard]] profile::ContextProfile& profile() { return profile_; }
    // Whenever the tracker has joined other ranks.
    void note_links();

    // A range lasts from before a call is timed until it has ended or failed.
    void open_range(const Call& call) {
        if (ranges_ != nullptr) [[unlikely]] {
            name_range(call);
        }
    }
    void close_range() { range_.reset(); }

    void begin(Clock::time_point now) {
        began_ = now;
        time_ = {};
        late_ranks_.begin_call();
    }
    void resume(Clock::time_point since) { held_since_ = since; }
    void pause(Clock::time_point now) { time_ += now - std::exchange(held_since_, never); }
    void note_idle_turn() {
        if (held_since_ != never && late_ranks_.is_looking()) {
            late_ranks_.look(tracker_, time_ + (Clock::now() - held_since_));
        }
    }
    // While it is paused. `paths` are those that the links have noted.
    void end(Clock::time_point now, profile::Row& row, const Call& call, PathSet paths) {
        paths = (paths != 0 ? paths : within_node_) | between_nodes_;
        if (late_ranks_.has_looked() || records_in_full_ ||
            (call.gpus_in_use && call.operands.gpu() != nullptr)) [[unlikely]] {
            return end_in_full(now, row, call, paths);
        }
        row.on_host.add_call(call.bytes, time_, paths);
    }

private:
    static constexpr Clock::time_point never{};

    void name_range(const Call& call);
    void end_in_full(Clock::time_point now, profile::Row& row, const Call& call, PathSet paths);

    profile::Profiler& profiler_;
    const CallTracker& tracker_;
    const profile::RangeFunctions* ranges_ = profiler_.ranges();
    std::optional<profile::Range> range_;
    bool records_in_full_ = true;  // for a trace, or in a communicator's first call
    bool has_name_ = false;
    // Short messages pass the links unnoted.
    PathSet within_node_ = 0;
    PathSet between_nodes_ = 0;
    Clock::time_point began_;
    Clock::time_point held_since_ = never;
    profile::Duration time_{};
    LateRanks late_ranks_;
    profile::ContextProfile profile_;
};

}  // namespace gpu_tuned
