#pragma once

#include <chrono>

#include "dispatch/witness.hpp"
#include "topology/tree.hpp"
#include "transport/links.hpp"

namespace gpu_tuned {

// Looks into a call that has stopped moving. It fails one that can never end, and reports one that
// has waited for coll_gpu_tuned_timeout.
class Watchdog {
public:
    explicit Watchdog(const Witness& witness) : witness_(witness) {}

    void note_new_call() { is_stuck_ = has_reported_ = false; }
    void note_progress() { is_stuck_ = false; }
    // After a turn in which every running step was tried and none moved. May throw, or end the job.
    void note_idle_turn(Links& links);

private:
    using Time = std::chrono::milliseconds;

    void inspect(const Links& links);
    void time_out(const Links& links, Time waited);

    const Witness& witness_;
    bool is_stuck_ = false;
    bool has_reported_ = false;
    bool waits_are_current_ = false;
    int suspect_ = no_rank;  // at the last inspection it was awaited, and yet done with the call
    Time stuck_since_{};
    Time inspected_at_{};
};

}  // namespace gpu_tuned
