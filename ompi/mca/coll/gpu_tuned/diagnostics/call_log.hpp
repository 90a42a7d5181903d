// A rank's record of the calls that it has made on one context. Other ranks read it only when
// something seems wrong, so its lines stay in the writer's cache.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "call/call_signature.hpp"

namespace gpu_tuned {

// Calls count from 1, and a log whose first line is zeroed is empty. One process writes it, except
// that any rank of the node may take its long wait.
class alignas(128) CallLog {
public:
    // Runs of calls with the same arguments. A sender gets no further ahead on a link.
    static constexpr std::size_t capacity = 140;

    class Snapshot;

    // A gatherv or scatterv that has no number, since some ranks may skip it.
    struct Unnumbered {
        std::uint32_t after_call = 0;  // the low bits of its number
        std::uint32_t root : 24 = 0;
        std::uint32_t gathers : 1 = 0;
        std::uint32_t ordinal : 6 = 0;  // among those with this root since that call
        std::uint32_t has_ended : 1 = 0;
    };
    // A rank for which such a call has long been waiting.
    struct Stall {
        std::int32_t peer = 0;
        std::uint32_t checks = 0;  // grows while it does
    };
    // A numbered call that is halfway to its time-out, and that no message has told of.
    struct LongWait {
        std::uint32_t call = 0;  // the low bits of its number
        std::int32_t peer = 0;   // one that it waits for; negative if none
    };
    // After any of these, the latest call is the last.
    enum ExitState : std::uint64_t { failed = 1, left = 2, finalizing = 4 };

    // Ranks send it to each other as it is.
    struct State {
        [[nodiscard]] std::uint64_t latest() const { return progress / 2; }
        [[nodiscard]] bool has_ended(std::uint64_t call) const { return progress > 2 * call; }
        [[nodiscard]] bool has(ExitState one) const { return (exit_state & one) != 0; }

        std::uint64_t exit_state = 0;
        std::uint64_t progress = 0;
        Unnumbered unnumbered;
        Stall stall;
    };

    // Before enter(), if the arguments differ from the last call's.
    void record(std::uint64_t call, const CallSignature& signature);
    // For the latest call, if its size has changed.
    void amend(std::uint64_t call, const CallSignature& signature);
    // Whoever sees one of these also sees all that the rank has sent and consumed before.
    void enter(std::uint64_t call) { progress_.store(2 * call, std::memory_order_release); }
    void end(std::uint64_t call) { progress_.store(2 * call + 1, std::memory_order_release); }
    void show(Unnumbered call) {
        unnumbered_.store(std::bit_cast<std::uint64_t>(call), std::memory_order_release);
    }
    void show(Stall stall) {
        stall_.store(std::bit_cast<std::uint64_t>(stall), std::memory_order_release);
    }
    void show(LongWait wait) { long_wait_ = std::bit_cast<std::uint64_t>(wait); }
    // Only once, and only for that call.
    [[nodiscard]] std::optional<LongWait> take_long_wait(std::uint64_t call);
    // The call that the rank will vote on, from before it enters that until it abstains.
    void intend_to_vote(std::uint64_t call) { votes_on_.store(call, std::memory_order_release); }
    [[nodiscard]] std::uint64_t votes_on() const {
        return votes_on_.load(std::memory_order_acquire);
    }
    void mark(ExitState exit_state) { exit_state_.fetch_or(exit_state, std::memory_order_release); }

    [[nodiscard]] std::uint64_t latest() const {
        return progress_.load(std::memory_order_acquire) / 2;
    }
    [[nodiscard]] State state() const;

private:
    struct Run {
        std::uint64_t first_call;
        CallSignature signature;
    };
    using Words = std::array<std::uint64_t, sizeof(Run) / sizeof(std::uint64_t)>;

    std::atomic<std::uint64_t> progress_;
    std::atomic<std::uint64_t> run_count_;
    std::atomic<std::uint64_t> exit_state_;
    std::atomic<std::uint64_t> unnumbered_;
    std::atomic<std::uint64_t> stall_;
    std::atomic<std::uint64_t> votes_on_;
    std::atomic<std::uint64_t> long_wait_;
    std::array<std::array<std::atomic<std::uint64_t>, Words().size()>, capacity> runs_;
};

// Each word is released, so a reader that has seen it also sees the count that gave its place away.
inline void CallLog::record(std::uint64_t call, const CallSignature& signature) {
    static_assert(offsetof(CallLog, runs_) + sizeof runs_ < sizeof(CallLog),
                  "the last byte is for NodeRegion::is_attached()");
    const std::uint64_t count = run_count_.load(std::memory_order_relaxed);
    const auto words = std::bit_cast<Words>(Run{call, signature});
    auto& run = runs_[count % capacity];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < words.size(); ++i) {
        run[i].store(words[i], std::memory_order_release);
    }
    run_count_.store(count + 1, std::memory_order_release);
}

// A consistent copy of a log that its owner may be writing.
class CallLog::Snapshot {
public:
    explicit Snapshot(const CallLog& log);

    // Null if the call is yet to come, or too long ago.
    [[nodiscard]] const CallSignature* signature_of(std::uint64_t call) const;
    // The first call that both have on record, and with arguments that conflict.
    [[nodiscard]] std::optional<std::uint64_t> first_difference(const Snapshot& other) const;

private:
    [[nodiscard]] std::span<const Run> runs() const {
        return std::span(runs_).subspan(begin_, end_ - begin_);
    }

    std::uint64_t latest_;
    union {  // so that only the runs that it copies are written
        std::array<Run, capacity> runs_;
    };
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace gpu_tuned
