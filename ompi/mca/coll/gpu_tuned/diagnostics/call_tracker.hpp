// Numbers a context's calls and shows them to the other ranks. From their logs, it tells what is
// wrong with a call.
#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "bridge/comm_info.hpp"
#include "bridge/descriptions.hpp"
#include "call/call.hpp"
#include "diagnostics/status_queries.hpp"
#include "node/node_region.hpp"

namespace gpu_tuned {

// The fields of MatchBits. The upper bits are a digest of a call and its number. The lower ones
// hold what may differ between ranks without being a mismatch.
struct MatchBitsFields {
    // For a numbered call, how many unnumbered ones came just before it, modulo 64. For an
    // unnumbered one, its ordinal among those with the same root, which stops at 63.
    static constexpr MatchBits count = 0x3f;
    static constexpr MatchBits is_unsigned = 0x40;
    static constexpr int digest_shift = 7;

    static MatchBits digest_of(const CallSignature& signature) {
        return signature.as_signed().digest();
    }
};

struct RankSignature {
    int rank;
    CallSignature signature;
};

class CallTracker {
public:
    CallTracker(const CommInfo& comm, StatusQueryServer& server, int first_tag, CallForm form);

    // Opens the log, or moves it: into the region, which must stay until leave(), or without one
    // into private memory. `ranks` are those that share the region, ascending.
    void join(const NodeRegion* region, std::vector<int> ranks);
    // From the next call on. See CommConfig::unverified_settings.
    void set_unverified_settings(std::uint32_t digest) { unverified_settings_ = digest; }
    // Reports a mismatch that no call has noticed, as when two ranks have only sent.
    void leave() noexcept;

    // Open MPI returns from these at once on a rank whose counts are 0, while other ranks may have
    // data for each other. They leave no trace in the numbers, the match bits of later calls or the
    // log.
    [[nodiscard]] bool is_optional(Collective collective) const {
        return (collective == Collective::neighbor_allgather ||
                collective == Collective::neighbor_alltoall) &&
               form_ == CallForm::blocking;
    }
    // Programs let a rank that has nothing to send or receive skip a blocking gatherv or scatterv.
    [[nodiscard]] bool numbers(Collective collective) const {
        return (collective != Collective::gatherv && collective != Collective::scatterv &&
                !is_optional(collective)) ||
               form_ != CallForm::blocking || comm_.ranks == 1;
    }

    [[nodiscard]] CallIdentity identify(const Call& call) const {
        CallSignature signature = call.signature;
        signature.counts += unverified_settings_;
        const bool is_unsigned = signature.as_signed().type != signature.type;
        return {signature,
                MatchBitsFields::digest_of(signature) << MatchBitsFields::digest_shift |
                    (is_unsigned ? MatchBitsFields::is_unsigned : 0),
                numbers(call.shape.collective)};
    }
    // As identify(), for a call that has changed only in size.
    static void resize(CallIdentity& call, std::uint64_t digest_without_size, std::uint64_t bytes) {
        call.signature.bytes = bytes;
        call.match_bits = CallSignature::digest_with(digest_without_size, bytes)
                              << MatchBitsFields::digest_shift |
                          (call.match_bits & MatchBitsFields::is_unsigned);
    }
    void enter(const Call& call) { enter(identify(call)); }
    void enter(const CallIdentity& call) {
        identity_ = call;
        if (!call.is_numbered) [[unlikely]] {
            return enter_unnumbered();
        }
        const std::uint64_t number = ++call_;
        kind_ = Kind::numbered;
        count_ = std::exchange(unnumbered_calls_, 0) & MatchBitsFields::count;
        if (CallLog* log = own_) [[likely]] {
            // Three words, where == would compare seven members.
            static_assert(std::has_unique_object_representations_v<CallSignature>);
            if (std::memcmp(&call.signature, &logged_, sizeof(CallSignature)) != 0) {
                logged_ = call.signature;
                log->record(number, call.signature);
            }
            log->enter(number);
        }
    }
    // Before enter(). Peers wait for this rank's Vote on that call, until it abstains.
    void intend_to_vote() { show_intent(call_ + 1); }
    void abstain() { show_intent(0); }
    [[nodiscard]] bool intends_to_vote() const {
        return votes_on_ == call_ && call_ > 0 && is_numbered();
    }
    enum class Intent : std::uint8_t { absent, votes, abstains };
    // For a rank that shares the region.
    [[nodiscard]] Intent intent_of(int peer) const;
    // After Call::resize().
    void amend(const Call& call);
    void end() {
        if (!is_numbered()) [[unlikely]] {
            show_unnumbered(true);
        } else if (own_ != nullptr) [[likely]] {
            own_->end(call_);
        }
    }
    // Counts a call that was refused, or peers would take this rank's next one for it.
    void skip();
    // Makes the ranks that wait for this one fail too.
    void fail() noexcept;
    // Tells that an unnumbered call is still waiting for `peer`.
    void show_stall(int peer);

    // So that one message tells of all the node's ranks that are stuck in this call.
    struct LongWait {
        int rank;
        int peer;  // as in CallLog::LongWait
    };
    // False if this rank must speak for itself.
    [[nodiscard]] bool show_long_wait(int peer);
    void withdraw_long_wait() { own_->show(CallLog::LongWait{}); }
    // After that. Those of the other ranks, ascending; nothing if one has taken this rank's.
    [[nodiscard]] std::optional<std::vector<LongWait>> take_long_waits();

    [[nodiscard]] bool is_numbered() const { return kind_ == Kind::numbered; }
    [[nodiscard]] MatchBits match_bits() const {
        return identity_.match_bits +
               (static_cast<MatchBits>(call_) << MatchBitsFields::digest_shift) + count_;
    }

    // What is sent to a rank that cannot read this one's log.
    struct CallRecord {
        std::uint64_t call = 0;  // for an unnumbered one, the number of the call before
        CallSignature signature;
    };
    [[nodiscard]] CallRecord call_record() const { return {call_, identity_.signature}; }

    // Throws Mismatch unless the records, one from each rank, all have the same `call_record`.
    // Signedness and spare room count only if `exactly`.
    template <class Record>
    void compare(const std::vector<Record>& records, bool exactly) const {
        for (int rank = 1; rank < comm_.ranks; ++rank) {
            compare(records.front().call_record, rank, records[rank].call_record, exactly);
        }
        for (int rank = 0; rank < comm_.ranks && !exactly && identity_.signature.size_may_differ();
             ++rank) {
            check_room(records[identity_.signature.root].call_record.signature, rank,
                       records[rank].call_record.signature);
        }
    }

    // Throws if a rank of the node has conflicting arguments on record, or has failed in or before
    // this call.
    void check_peers() const;
    // The same, but only a load unless some rank has failed.
    void check_for_failure() const {
        if (region_ != nullptr && region_->has_failure().load(std::memory_order_acquire)) {
            check_peers();
        }
    }
    [[noreturn]] void follow_failure(int peer, const CallLog::State& state) const;
    // Both throw Mismatch. `observation` follows the peer's name, unless the logs have a better
    // cause.
    [[noreturn]] void report_mismatch(int peer, std::string_view observation) const;
    [[noreturn]] void report_mismatch(int peer, const CallSignature& of_this_call) const;

    // Of the ranks that share the region, if there is one.
    [[nodiscard]] std::span<const int> neighbours() const { return ranks_; }
    [[nodiscard]] bool sees_all_logs() const { return sees_all_logs_; }
    // Both are empty for any other rank.
    [[nodiscard]] std::optional<CallLog::State> state_of(int peer) const;
    [[nodiscard]] std::optional<CallSignature> signature_of(int peer) const;

    // For a rank that shares the region. One that skips an unnumbered call may never seem to.
    [[nodiscard]] bool has_entered(int peer) const;
    // Whether a rank in that state has sent and consumed all that it ever will for this call.
    [[nodiscard]] bool is_done_with_call(const CallLog::State& state) const;
    // Whether it is in an unnumbered call that is not this one, and has waited there for this rank.
    [[nodiscard]] bool waits_in_another_call(const CallLog::State& state) const;
    // "has freed the communicator or request instead" or the like, if it will never make this call.
    [[nodiscard]] std::optional<std::string_view> absence(const CallLog::State& state) const;

    [[nodiscard]] const CommInfo& comm() const { return comm_; }
    [[nodiscard]] CallForm form() const { return form_; }
    [[nodiscard]] const CallSignature& signature() const { return identity_.signature; }
    [[nodiscard]] std::string name_of_call() const;
    [[nodiscard]] StatusQueries& status_queries() { return status_queries_; }

private:
    enum class Kind : std::uint8_t { numbered, rooted, optional };

    void enter_unnumbered();
    void show_intent(std::uint64_t call);
    [[nodiscard]] CallLog::Unnumbered as_unnumbered(bool has_ended) const {
        const bool gathers = signature().collective == index_of(Collective::gatherv);
        return {static_cast<std::uint32_t>(call_), static_cast<std::uint32_t>(signature().root),
                gathers, count_, has_ended};
    }
    void show_unnumbered(bool has_ended) {
        if (own_ != nullptr && kind_ == Kind::rooted) {
            own_->show(as_unnumbered(has_ended));
        }
    }
    void compare(const CallRecord& of_rank_0, int rank, const CallRecord& other,
                 bool exactly) const;
    void check_room(const CallSignature& of_root, int rank, const CallSignature& other) const;
    [[nodiscard]] std::size_t own_index() const;
    [[nodiscard]] CallLog& log_at(std::size_t index) const;
    [[nodiscard]] const CallLog* log_of(int peer) const;
    [[nodiscard]] std::optional<std::string> difference_from(std::size_t index) const;

    const CommInfo& comm_;
    CallForm form_;
    Kind kind_ = Kind::numbered;  // of the latest call
    CallLog* own_ = nullptr;      // null on a lone rank
    std::uint64_t call_ = 0;
    std::uint64_t unnumbered_calls_ = 0;  // with a root, since call_
    std::uint64_t votes_on_ = 0;
    MatchBits count_ = 0;
    std::uint32_t stall_checks_ = 0;
    std::uint32_t unverified_settings_ = 0;
    bool sees_all_logs_ = false;
    CallIdentity identity_;                            // of the latest call
    CallSignature logged_ = CallSignature::refused();  // in the latest run of the log, if any
    std::vector<MatchBits> ordinals_;  // for each root: call_, and below it the latest count
    const NodeRegion* region_ = nullptr;
    std::vector<int> ranks_;
    std::unique_ptr<CallLog> private_log_;  // while there is no region
    StatusQueries status_queries_;
};

}  // namespace gpu_tuned
