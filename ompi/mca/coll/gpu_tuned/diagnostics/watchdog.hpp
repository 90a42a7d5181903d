#pragma once

#include <chrono>

#include "diagnostics/call_matching.hpp"
#include "diagnostics/call_tracker.hpp"
#include "topology/tree.hpp"
#include "transport/links.hpp"

namespace gpu_tuned {

// Looks into a call that has stopped moving. It fails one that can never end, and reports one that
// has waited for coll_gpu_tuned_timeout.
class Watchdog {
public:
    Watchdog(CallTracker& tracker, const CallMatching& matching)
        : tracker_(tracker), matching_(matching) {}

    void note_new_call() {
        is_stuck_ = false;
        report_ = Report::none;
    }
    void note_progress() { is_stuck_ = false; }
    // After a turn in which every running step was tried and none moved. May throw, also Resize, or
    // end the job. If it `avoids_open_mpi`, it asks no peer for its status.
    void note_idle_turn(Links& links, bool avoids_open_mpi = false);

private:
    using Time = std::chrono::milliseconds;

    // Of this call's time-out. The first rank of a node to reach it speaks for those that share.
    enum class Report : std::uint8_t { none, alone, shared, done };

    // A possible mismatch: the queried peer keeps answering that nothing more will come from it.
    struct Unconfirmed {
        Time since{};
        int answers = 0;
        std::uint32_t stall_checks = 0;
    };

    void inspect(const Links& links);
    void query_status(Links& links, Time waited);
    void look_for_true_size(Links& links) const;
    [[nodiscard]] const Shape* uneven_exchange() const;
    [[nodiscard]] int next_to_ask(const Links& links) const;
    // The message about the peer, if its answer suggests that the wait cannot end.
    [[nodiscard]] std::optional<std::string_view> check(const StatusQueries::Answer& answer);
    void time_out(const Links& links, Time waited);

    CallTracker& tracker_;
    const CallMatching& matching_;
    bool is_stuck_ = false;
    Report report_ = Report::none;
    bool waits_are_current_ = false;
    int done_peer_ = no_rank;  // at the last inspection it was awaited, and yet done with the call
    int asked_ = no_rank;
    Unconfirmed unconfirmed_;
    Time stuck_since_{};
    Time inspected_at_{};
    Time next_query_{};  // into the wait
};

// Once a wait has lasted for coll_gpu_tuned_timeout.
void report_timeout(const CommInfo& comm, std::string_view call, std::string_view awaited);
[[nodiscard]] bool is_time_to_abort(const CommInfo& comm, std::chrono::milliseconds waited);

}  // namespace gpu_tuned
