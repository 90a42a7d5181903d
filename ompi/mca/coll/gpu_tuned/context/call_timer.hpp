// Times a context's calls for the job's profile, and shows them as ranges to a vendor's profiler. A
// call's time is that for which it holds the program, which for a request comes in many pieces.
#pragma once

#include "diagnostics/late_ranks.hpp"
#include "profile/context_profile.hpp"

namespace gpu_tuned {

class CallTimer {
public:
    using Clock = profile::Clock;

    CallTimer(profile::Profiler& profiler, const CallTracker& tracker);

    // Null under a vendor's profiler alone. Calls then get ranges, and are not to be timed.
    [[nodiscard]] profile::ContextProfile* profile() { return profile_ ? &*profile_ : nullptr; }
    // Whenever the tracker has joined other ranks.
    void note_links();

    [[nodiscard]] bool shows_ranges() const { return ranges_ != nullptr; }
    // A range lasts from before a call is timed until it has ended or failed.
    void open_range(const Call& call);
    void close_range() { range_.reset(); }

    // A request is paused and resumed between begin() and end().
    void begin(Clock::time_point now) {
        began_ = now;
        time_ = {};
        late_ranks_.begin_call();
    }
    void resume(Clock::time_point since) { held_since_ = since; }
    void pause(Clock::time_point now) { time_ += stop(now); }
    void note_idle_turn() {
        if (held_since_ != never && late_ranks_.is_looking()) {
            late_ranks_.look(tracker_, time_ + (Clock::now() - held_since_));
        }
    }
    // `row` is null if the call moved nothing. `paths` are those that the links have noted, and are
    // cleared.
    void end(Clock::time_point now, profile::Row* row, const Call& call, PathSet& paths) {
        record(now, time_, row, call, paths);
    }

    // A blocking call is one piece.
    void begin_blocking(Clock::time_point now) {
        late_ranks_.begin_call();
        resume(now);
    }
    void end_blocking(Clock::time_point now, profile::Row* row, const Call& call, PathSet& paths) {
        record(now, stop(now), row, call, paths);
    }

private:
    // The most that a call needs beyond its totals: the first on a communicator notes its name.
    enum class Extra : std::uint8_t { none, trace_event, name };

    static constexpr Clock::time_point never{};

    profile::Duration stop(Clock::time_point now) { return now - std::exchange(held_since_, {}); }
    void record(Clock::time_point now, profile::Duration time, profile::Row* row, const Call& call,
                PathSet& paths) {
        if (row == nullptr) [[unlikely]] {
            return;
        }
        if (late_ranks_.has_looked() || extra_ != Extra::none ||
            (call.gpus_in_use && call.operands.gpu() != nullptr)) [[unlikely]] {
            record_in_full(now, time, *row, call, std::exchange(paths, 0));
        } else if (paths == 0) [[likely]] {
            row->on_host.add_usual_call(call.bytes, time);
        } else {
            row->on_host.add_call(call.bytes, time, std::exchange(paths, 0) | between_nodes_);
        }
    }
    void record_in_full(Clock::time_point now, profile::Duration time, profile::Row& row,
                        const Call& call, PathSet paths);

    profile::Profiler& profiler_;
    const CallTracker& tracker_;
    const profile::RangeFunctions* ranges_ = profiler_.ranges();
    std::optional<profile::Range> range_;
    Extra extra_ = Extra::name;
    // Short messages pass the links unnoted.
    PathSet within_node_ = 0;
    PathSet between_nodes_ = 0;
    Clock::time_point began_;
    Clock::time_point held_since_ = never;
    profile::Duration time_{};
    LateRanks late_ranks_;
    std::optional<profile::ContextProfile> profile_;
};

}  // namespace gpu_tuned
