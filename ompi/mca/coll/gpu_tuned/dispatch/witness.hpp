// Numbers a context's calls and shows them to the node. From the logs of the node's other ranks, it
// tells what is wrong with a call.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dispatch/call.hpp"
#include "dispatch/membership.hpp"
#include "dispatch/node_segment.hpp"
#include "dispatch/wording.hpp"

namespace gpu_tuned {

class Witness {
public:
    Witness(const Membership& member, CallForm form) : member_(member), form_(form) {}

    // The segment must stay until leave(). `ranks` are those that share it, ascending.
    void join(const NodeSegment& segment, std::vector<int> ranks);
    // Reports a mismatch that no call has noticed, as when two ranks have only sent.
    void leave() noexcept;

    // The context's first call, while it is being set up.
    void announce(const Call& call) {
        arguments_ = call.arguments;
        is_announced_ = true;
    }
    void enter(const Call& call) {
        ++call_;
        if (call.edition != edition_) {
            record(call);
        }
        if (own_ != nullptr) {
            own_->enter(call_);
        }
    }
    void end() {
        if (own_ != nullptr) {
            own_->end(call_);
        }
    }
    // Counts a call that was refused, or peers would take this rank's next one for it.
    void skip();
    // For the packets of the current call.
    [[nodiscard]] Stamp stamp() const { return digest_ + static_cast<Stamp>(call_); }
    // Makes the ranks of the node that wait for this one fail too.
    void fail() noexcept;

    // Throws if a rank of the node has other arguments on record, or has failed in or before this
    // call.
    void check_peers() const;
    // The same, but only a load unless some rank has failed.
    void check_for_failure() const {
        if (segment_ != nullptr && segment_->has_failure().load(std::memory_order_acquire)) {
            check_peers();
        }
    }
    // Throws Mismatch. `observation` follows the peer's name, unless the logs have a better cause.
    [[noreturn]] void accuse(int peer, std::string_view observation) const;

    // For a rank that has no sight of this one's log.
    struct Statement {
        std::uint64_t call = 0;
        Arguments arguments;
    };
    [[nodiscard]] Statement statement() const { return {number_of_call(), arguments_}; }
    // Throws Mismatch unless the records, one from each rank, all have the same `statement`.
    template <class Record>
    void compare(const std::vector<Record>& records) const {
        for (int rank = 1; rank < member_.ranks; ++rank) {
            compare(records.front().statement, rank, records[rank].statement);
        }
    }

    // Both are false for a rank of another node.
    [[nodiscard]] bool is_done_with_call(int peer) const;
    [[nodiscard]] bool has_yet_to_call(int peer) const;

    [[nodiscard]] const Membership& member() const { return member_; }
    [[nodiscard]] const Arguments& arguments() const { return arguments_; }
    [[nodiscard]] std::string name_of_call() const;

private:
    void record(const Call& call);
    void compare(const Statement& of_rank_0, int rank, const Statement& other) const;
    [[nodiscard]] std::uint64_t number_of_call() const { return call_ + (is_announced_ ? 1 : 0); }
    [[nodiscard]] const CallLog* log_of(int peer) const;
    [[nodiscard]] std::optional<std::string> difference_from(std::size_t index) const;

    const Membership& member_;
    CallForm form_;
    CallLog* own_ = nullptr;
    std::uint64_t call_ = 0;
    std::uint64_t edition_ = 0;
    Stamp digest_ = 0;
    bool is_announced_ = false;  // and not yet entered
    Arguments arguments_;
    const NodeSegment* segment_ = nullptr;
    std::vector<int> ranks_;
};

}  // namespace gpu_tuned
