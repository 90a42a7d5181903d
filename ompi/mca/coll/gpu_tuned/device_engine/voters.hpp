#pragma once

#include <chrono>

#include "diagnostics/call_tracker.hpp"
#include "transport/links.hpp"

namespace gpu_tuned {

// For a rank that has `waited` so long in an open Vote. The watchdog learns which peers are late.
inline bool some_peer_abstains(const CallTracker& tracker, std::chrono::milliseconds waited,
                               Links& links) {
    bool abstains = false;
    for (int peer = 0; peer < tracker.comm().ranks; ++peer) {
        const CallTracker::Intent intent = tracker.intent_of(peer);
        abstains |= intent == CallTracker::Intent::abstains;
        if (intent == CallTracker::Intent::absent && waited > std::chrono::milliseconds(20)) {
            links.note_wait_for(peer);
        }
    }
    return abstains;
}

}  // namespace gpu_tuned
