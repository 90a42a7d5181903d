#pragma once

#include <cstring>
#include <exception>
#include <optional>

#include "diagnostics/call_tracker.hpp"
#include "plan/planner.hpp"
#include "transport/link/matching.hpp"

namespace gpu_tuned {

// The call has more room than its senders fill. It has moved nothing between ranks yet, and must
// begin again with their size.
struct Resize : std::exception {
    explicit Resize(std::uint64_t new_bytes) : bytes(new_bytes) {}

    std::uint64_t bytes;
};

// Decides whether a peer's differing call is a tolerated Violation or a mismatch.
//
// In a bcast or scatter no rank sends before it has received, so every message bears the root's
// size, and a rank with spare room can still plan anew when it sees the first. If its own size has
// led it to wait for the wrong peer, it learns of a smaller one from that peer's log, or if that is
// gone, from the message that waits on another link.
class CallMatching final : public Matching {
public:
    explicit CallMatching(CallTracker& tracker) : tracker_(tracker) {}

    // For the call that the tracker has entered. Both must stay until end_call().
    void begin_call(Call& call, const Planner& planner) {
        begin(tracker_.match_bits());
        if (!tracker_.sees_all_logs()) [[unlikely]] {
            // A CallRecord, in its two parts: putting one together first would stall.
            static_assert(sizeof(Envelope) == sizeof(std::uint64_t) + sizeof(CallSignature));
            envelope[0] = tracker_.call_record().call;
            std::memcpy(&envelope[1], &tracker_.signature(), sizeof(CallSignature));
        }
        learns_size = call.gpus_in_use && receives_first(call);
        call_ = &call;
        planner_ = &planner;
    }
    void end_call() { call_ = nullptr; }
    [[nodiscard]] const Call* call() const { return call_; }
    // For messages of the component's own, which must pass whatever the calls are.
    void begin_oob() {
        begin(no_match_bits);
        learns_size = false;
        end_call();
    }

    // Whether the call can still begin again with another size.
    [[nodiscard]] bool may_resize() const;

    // These four may throw Resize.
    [[nodiscard]] bool check_call(int peer, MatchBits its_bits,
                                  const Envelope* its_envelope) override;
    void check_unexpected(int peer, MatchBits its_bits, const Envelope& its_envelope) override;
    void check_length(int peer, std::size_t sent, std::size_t expected) override;
    // For what a peer has on record of this call, if that does not conflict.
    void check_log(int peer, const CallSignature& theirs) const;

private:
    [[nodiscard]] bool receives_first(const Call& call) const;
    [[nodiscard]] std::optional<CallTracker::CallRecord> record_of_message(
        int peer, MatchBits its_bits, const Envelope* its_envelope) const;
    [[nodiscard]] bool may_be_wrong_peer(int peer) const;
    void check_size(int peer, const CallSignature& theirs, bool is_message) const;
    void check_size_of_gather(int peer, const CallSignature& theirs, bool is_message) const;
    void check_count(int peer, MatchBits theirs) const;

    CallTracker& tracker_;
    Call* call_ = nullptr;
    const Planner* planner_ = nullptr;
};

}  // namespace gpu_tuned
