// What a rank shows the others on its node of the calls that it has made on one context. They look
// only when something seems wrong, so its lines stay in the writer's cache.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "dispatch/arguments.hpp"

namespace gpu_tuned {

// Calls count from 1, and zeroed memory is an empty log. One process writes it.
class alignas(128) CallLog {
public:
    // Runs of calls with the same arguments. A sender gets no further ahead on a link.
    static constexpr std::size_t capacity = 130;

    class Snapshot;

    // Before enter(), if the arguments differ from the last call's.
    void record(std::uint64_t call, const Arguments& arguments);
    // Whoever sees one of these also sees all that the rank has sent and consumed before.
    void enter(std::uint64_t call) { progress_.store(2 * call, std::memory_order_release); }
    void end(std::uint64_t call) { progress_.store(2 * call + 1, std::memory_order_release); }
    void fail() { fate_.store(failed, std::memory_order_release); }
    void leave() { fate_.fetch_or(left, std::memory_order_release); }

    [[nodiscard]] std::uint64_t latest() const {
        return progress_.load(std::memory_order_acquire) / 2;
    }
    [[nodiscard]] bool has_ended(std::uint64_t call) const {
        return progress_.load(std::memory_order_acquire) > 2 * call;
    }
    // After either, latest() is final.
    [[nodiscard]] bool has_failed() const { return has(failed); }
    [[nodiscard]] bool has_left() const { return has(left); }

private:
    enum Fate : std::uint32_t { failed = 1, left = 2 };

    struct Run {
        std::uint64_t first_call;
        Arguments arguments;
    };
    using Words = std::array<std::uint64_t, sizeof(Run) / sizeof(std::uint64_t)>;

    [[nodiscard]] bool has(Fate fate) const {
        return (fate_.load(std::memory_order_acquire) & fate) != 0;
    }

    std::atomic<std::uint64_t> progress_;
    std::atomic<std::uint64_t> run_count_;
    std::atomic<std::uint32_t> fate_;
    std::array<std::array<std::atomic<std::uint64_t>, Words().size()>, capacity> runs_;
};

// A copy that holds still.
class CallLog::Snapshot {
public:
    explicit Snapshot(const CallLog& log);

    // Null if the call is yet to come, or too long ago.
    [[nodiscard]] const Arguments* arguments_of(std::uint64_t call) const;
    // The first call that both have on record, and with other arguments.
    [[nodiscard]] std::optional<std::uint64_t> first_difference(const Snapshot& other) const;

private:
    [[nodiscard]] std::span<const Run> runs() const {
        return std::span(runs_).subspan(begin_, end_ - begin_);
    }

    std::uint64_t latest_;
    std::array<Run, capacity> runs_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace gpu_tuned
