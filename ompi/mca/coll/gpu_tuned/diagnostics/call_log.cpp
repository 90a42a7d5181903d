#include "diagnostics/call_log.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>

namespace gpu_tuned {

// In the call's own record, so that a rank that does this in every call forgets no sooner.
void CallLog::amend(std::uint64_t call, const CallSignature& signature) {
    auto& run = runs_[(run_count_.load(std::memory_order_relaxed) - 1) % capacity];
    if (run[0].load(std::memory_order_relaxed) == call) {
        static_assert(offsetof(Run, signature.bytes) == sizeof run[0]);
        run[1].store(signature.bytes, std::memory_order_release);
    } else {
        record(call, signature);
    }
}

// The exit state first, so that the rest is no older.
std::optional<CallLog::LongWait> CallLog::take_long_wait(std::uint64_t call) {
    std::uint64_t word = long_wait_;
    const auto wait = std::bit_cast<LongWait>(word);
    const bool is_taken = word != 0 && wait.call == static_cast<std::uint32_t>(call) &&
                          long_wait_.compare_exchange_strong(word, 0);
    return is_taken ? std::optional(wait) : std::nullopt;
}

CallLog::State CallLog::state() const {
    return {exit_state_.load(std::memory_order_acquire), progress_.load(std::memory_order_acquire),
            std::bit_cast<Unnumbered>(unnumbered_.load(std::memory_order_acquire)),
            std::bit_cast<Stall>(stall_.load(std::memory_order_acquire))};
}

CallLog::Snapshot::Snapshot(const CallLog& log) : latest_(log.latest()) {
    const std::uint64_t count = log.run_count_.load(std::memory_order_acquire);
    const std::uint64_t oldest = count - std::min<std::uint64_t>(count, capacity);
    for (; oldest + end_ < count; ++end_) {
        Words words;
        std::ranges::transform(
            log.runs_[(oldest + end_) % capacity], words.begin(),
            [](const auto& word) { return word.load(std::memory_order_acquire); });
        std::construct_at(&runs_[end_], std::bit_cast<Run>(words));
    }
    // Drops those that have been overwritten meanwhile, or may be just now.
    const std::uint64_t begun = log.run_count_.load(std::memory_order_acquire) + 1 - oldest;
    begin_ = std::min<std::uint64_t>(begun - std::min<std::uint64_t>(begun, capacity), end_);
}

const CallSignature* CallLog::Snapshot::signature_of(std::uint64_t call) const {
    const auto all = runs();
    const auto after = std::ranges::upper_bound(all, call, {}, &Run::first_call);
    return call > latest_ || after == all.begin() ? nullptr : &after[-1].signature;
}

std::optional<std::uint64_t> CallLog::Snapshot::first_difference(const Snapshot& other) const {
    static_assert(std::has_unique_object_representations_v<Run>);
    if (runs().size() == other.runs().size() &&
        std::memcmp(runs().data(), other.runs().data(), runs().size_bytes()) == 0) {
        return std::nullopt;
    }
    std::optional<std::uint64_t> first;
    for (const Snapshot* log : {this, &other}) {
        for (const Run& run : log->runs()) {
            const CallSignature* mine = signature_of(run.first_call);
            const CallSignature* theirs = other.signature_of(run.first_call);
            if (mine != nullptr && theirs != nullptr && mine->conflicts_with(*theirs)) {
                first = std::min(run.first_call, first.value_or(run.first_call));
            }
        }
    }
    return first;
}

}  // namespace gpu_tuned
