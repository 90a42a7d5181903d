#include "diagnostics/call_matching.hpp"

#include <bit>

#include "call/violations.hpp"
#include "common/text.hpp"

namespace gpu_tuned {

bool CallMatching::receives_first(const Call& call) const {
    const Shape& shape = call.shape;
    return (shape.collective == Collective::bcast || shape.collective == Collective::scatter) &&
           shape.root != tracker_.comm().rank;
}

bool CallMatching::may_resize() const {
    const Shape& shape = call_->shape;
    return !has_received && (receives_first(*call_) || (shape.collective == Collective::gather &&
                                                        shape.root == tracker_.comm().rank));
}

bool CallMatching::check_call(int peer, MatchBits its_bits, const Envelope* its_envelope) {
    if (call_ == nullptr) {
        return its_bits == no_match_bits || Matching::check_call(peer, its_bits, its_envelope);
    }
    if (its_envelope != nullptr || (its_bits ^ match_bits) >> MatchBitsFields::digest_shift != 0) {
        const auto record = record_of_message(peer, its_bits, its_envelope);
        const bool is_earlier = record && record->call < tracker_.call_record().call;
        if (!record || record->call != tracker_.call_record().call ||
            tracker_.numbers(static_cast<Collective>(record->signature.collective)) !=
                tracker_.is_numbered()) {
            if (!is_earlier && may_be_wrong_peer(peer)) {
                return false;
            }
            if (record) {
                tracker_.report_mismatch(peer,
                                         fmt::format("sent a message of {}, which is another call",
                                                     record->signature.describe()));
            }
            return Matching::check_call(peer, its_bits, its_envelope);
        }
        const CallSignature& theirs = record->signature;
        if (tracker_.signature().conflicts_with(theirs)) {
            tracker_.report_mismatch(peer, theirs);
        }
        if (theirs.bytes != tracker_.signature().bytes) {
            check_size(peer, theirs, true);
        }
    }
    if (((its_bits ^ match_bits) & MatchBitsFields::is_unsigned) != 0) {
        tolerate(Violation::signedness, *call_, [&] {
            return fmt::format("the datatype of {} differs in signedness",
                               name_rank(tracker_.comm(), peer));
        });
    }
    if (((its_bits ^ match_bits) & MatchBitsFields::count) != 0) {
        check_count(peer, its_bits & MatchBitsFields::count);
    }
    return true;
}

void CallMatching::check_unexpected(int peer, MatchBits its_bits, const Envelope& its_envelope) {
    const auto record = record_of_message(peer, its_bits, &its_envelope);
    const CallSignature& mine = tracker_.signature();
    if (record && record->call == tracker_.call_record().call &&
        !mine.conflicts_with(record->signature) && record->signature.bytes != mine.bytes) {
        check_size(peer, record->signature, true);
    }
}

// Empty if the message does not tell, and is not of the peer's call of this number either.
std::optional<CallTracker::CallRecord> CallMatching::record_of_message(
    int peer, MatchBits its_bits, const Envelope* its_envelope) const {
    CallTracker::CallRecord record{tracker_.call_record().call, {}};
    if (its_envelope != nullptr) {
        record = std::bit_cast<CallTracker::CallRecord>(*its_envelope);
    } else {
        record.signature = tracker_.signature_of(peer).value_or(CallSignature::refused());
    }
    const MatchBits digest =
        MatchBitsFields::digest_of(record.signature) + static_cast<MatchBits>(record.call);
    const MatchBits difference = its_bits ^ digest << MatchBitsFields::digest_shift;
    return difference >> MatchBitsFields::digest_shift == 0 ? std::optional(record) : std::nullopt;
}

// For a peer that has gone on to a later call. At the true size it may have had nothing to send in
// this one. Its log tells at once, or else the watchdog will ask for it. A root that is several
// links ahead may have written over its record, and then the watchdog finds that of a rank in
// between.
bool CallMatching::may_be_wrong_peer(int peer) const {
    if (!may_resize()) {
        return false;
    }
    const auto state = tracker_.state_of(peer);
    if (!state) {
        return tracker_.status_queries().can_ask(peer);
    }
    const auto theirs = tracker_.signature_of(peer);
    if (!theirs) {
        return state->latest() > tracker_.call_record().call;
    }
    if (!theirs->conflicts_with(tracker_.signature())) {
        check_log(peer, *theirs);
    }
    return false;
}

void CallMatching::check_count(int peer, MatchBits theirs) const {
    const CommInfo& comm = tracker_.comm();
    const bool is_root = comm.rank == call_->shape.root;
    // The root makes every call, so a rank that has made more has sent or expected another block.
    if (!tracker_.is_numbered() && (theirs > (match_bits & MatchBitsFields::count)) == is_root) {
        tracker_.report_mismatch(peer, fmt::format("sent the block of {} call: their counts differ",
                                                   is_root ? "a later" : "an earlier"));
    }
    tolerate(Violation::skipped_call, *call_, [&] {
        return fmt::format("{} or {} has skipped a gatherv or scatterv on {}",
                           name_rank(comm, comm.rank), name_rank(comm, peer),
                           name_communicator(comm));
    });
}

void CallMatching::check_length(int peer, std::size_t sent, std::size_t expected) {
    if (call_ == nullptr || sent > expected ||
        (call_->size_is_common && call_->shape.collective != Collective::gather)) {
        Matching::check_length(peer, sent, expected);
    }
    tolerate_spare_room(*call_, sent, expected);
}

void CallMatching::check_log(int peer, const CallSignature& theirs) const {
    if (call_ != nullptr && theirs.size_may_differ() && theirs.bytes != call_->bytes) {
        check_size(peer, theirs, false);
    }
}

// A log may show room that its rank has yet to find spare, so only a smaller size counts there.
void CallMatching::check_size(int peer, const CallSignature& theirs, bool is_message) const {
    if (call_->shape.collective == Collective::gather) {
        return check_size_of_gather(peer, theirs, is_message);
    }
    const bool is_what_is_sent = is_message || peer == call_->shape.root;
    if (is_what_is_sent && theirs.bytes > call_->room) {
        tracker_.report_mismatch(peer, theirs);
    }
    if (is_message || theirs.bytes < call_->bytes) {
        if (!may_resize()) {
            tracker_.report_mismatch(peer, theirs);
        }
        throw Resize(theirs.bytes);
    }
}

// Blocks that go straight to the root may each have their own length. In a tree they must be alike,
// and then the root takes on their size.
void CallMatching::check_size_of_gather(int peer, const CallSignature& theirs,
                                        bool is_message) const {
    const int root = call_->shape.root;
    const bool is_root = tracker_.comm().rank == root;
    if ((is_root && theirs.bytes > call_->room) || (!is_root && is_message)) {
        tracker_.report_mismatch(peer, theirs);
    }
    const bool goes_straight = planner_->is_direct_at_both_sizes(*call_, theirs.bytes);
    if (is_root ? goes_straight && theirs.bytes < call_->bytes : goes_straight || peer == root) {
        return;
    }
    if (!may_resize() || theirs.bytes > call_->bytes) {
        tracker_.report_mismatch(peer, theirs);
    }
    throw Resize(theirs.bytes);
}

}  // namespace gpu_tuned
