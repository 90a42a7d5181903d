// Finds how long a call has waited for ranks of its node to enter it, from their logs. It looks
// only while the call is idle, so a call that need not wait pays nothing.
#pragma once

#include <chrono>

#include "diagnostics/call_tracker.hpp"

namespace gpu_tuned {

class LateRanks {
public:
    struct Wait {
        int rank = -1;  // that came last; a rank that the call ended without does not count
        std::chrono::nanoseconds time{};
    };

    void begin_call() { has_looked_ = false; }
    [[nodiscard]] bool has_looked() const { return has_looked_; }
    // Whether another look can find anything.
    [[nodiscard]] bool is_looking() const { return !has_looked_ || !absent_.empty(); }

    // When the call has taken that time.
    void look(const CallTracker& tracker, std::chrono::nanoseconds time) {
        if (!std::exchange(has_looked_, true)) {
            absent_.assign(tracker.neighbours().begin(), tracker.neighbours().end());
            latest_look_ = {};
            wait_ = {};
        }
        std::erase_if(absent_, [&](int peer) {
            const bool has_entered = tracker.has_entered(peer);
            if (has_entered && latest_look_.count() > 0) {
                wait_ = {peer, latest_look_};
            }
            return has_entered;
        });
        latest_look_ = time;
    }

    // At the end of a call in which it has looked.
    Wait finish(const CallTracker& tracker) {
        look(tracker, {});
        return wait_;
    }

private:
    bool has_looked_ = false;
    std::vector<int> absent_;
    std::chrono::nanoseconds latest_look_{};
    Wait wait_;
};

}  // namespace gpu_tuned
