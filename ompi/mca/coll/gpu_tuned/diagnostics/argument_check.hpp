#pragma once

#include <vector>

#include "diagnostics/blocks_by_rank.hpp"
#include "diagnostics/call_tracker.hpp"
#include "oob/oob_coll.hpp"

namespace gpu_tuned {

// With coll_gpu_tuned_check_arguments: compares a call among all ranks before it moves any data.
class ArgumentCheck {
public:
    ArgumentCheck(const CallTracker& tracker, Links& links)
        : tracker_(tracker), oob_(tracker.comm(), links) {}

    // The call must stay in place.
    void start(const Call& call);
    // True if anything changed. Throws Mismatch on all ranks or on none.
    bool advance();
    [[nodiscard]] bool finished() const { return round_ == Round::done; }

private:
    // The last two only serve to name the ranks whose counts differ.
    enum class Round : std::uint8_t { summaries, counts, bad_counts, done };

    struct Summary {
        CallTracker::CallRecord call_record;
        std::uint64_t balance = 0;  // digests of its messages out, less those in; in all, 0
    };
    struct BadCount {
        std::int64_t sender = no_rank;
        std::uint64_t sent = 0;
        std::uint64_t expected = 0;
    };

    void compare_summaries();
    void exchange_bad_counts();
    [[noreturn]] void report_bad_count() const;
    [[nodiscard]] std::uint64_t block_bytes(int peer, bool sends) const;
    [[nodiscard]] std::uint64_t bytes_to(int peer) const { return block_bytes(peer, true); }
    [[nodiscard]] std::uint64_t bytes_from(int peer) const { return block_bytes(peer, false); }

    const CallTracker& tracker_;
    OobColl oob_;
    const Call* call_ = nullptr;
    BlocksByRank blocks_;
    Round round_ = Round::done;
    std::vector<Summary> summaries_;
    std::vector<std::uint64_t> counts_;
    std::vector<BadCount> bad_counts_;
};

}  // namespace gpu_tuned
