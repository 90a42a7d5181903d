#pragma once

#include <chrono>
#include <optional>

#include "diagnostics/call_tracker.hpp"
#include "host_engine/executor.hpp"
#include "node/vote.hpp"
#include "topology/topology.hpp"

namespace gpu_tuned {

// Finds out whether every rank has a call's data on a GPU. All ranks get the same answer, and none
// of its functions waits.
//
// Ranks that share a region vote, which costs those with host buffers nothing. Others reduce one
// byte, as a part of the call itself: ranks that are in different calls are told so as usual.
class MemoryAgreement {
public:
    // `executor` is lent to it for the length of each round.
    MemoryAgreement(const CallTracker& tracker, Links& links, Executor& executor);

    // Both are for the call that the tracker has entered. Only ranks with device buffers vote.
    void start_vote(const Query& query, BallotBox& box, std::atomic<std::uint64_t>& tickets);
    void start_round(const Call& call);
    // True if anything changed. A round may throw Resize, before it has sent anything.
    bool advance();
    [[nodiscard]] std::optional<MemoryKind> result() const { return result_; }

private:
    enum class Phase : std::uint8_t { voting, awaiting_root, reducing };

    bool advance_vote();
    void look_at_peers();
    void build(Collective collective, std::string_view algorithm, int root, Schedule& schedule);
    void reduce();

    const CallTracker& tracker_;
    Links& links_;
    Executor& executor_;
    Phase phase_ = Phase::voting;
    std::optional<MemoryKind> result_;

    Vote vote_;
    bool is_impatient_ = false;  // on stock Open MPI, this rank would not wait in the call
    std::chrono::milliseconds voted_at_{};
    std::chrono::milliseconds patience_{500};

    std::optional<Topology> topology_;  // from the first round on
    Schedule from_root_;
    std::optional<int> root_;  // of that schedule
    Schedule reduction_;
    Operands operands_;
    std::byte is_on_gpu_{};
    std::byte all_are_on_gpus_{};
};

}  // namespace gpu_tuned
