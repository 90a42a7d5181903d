// All that one process records for the job's report and trace.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "profile/ranges.hpp"
#include "profile/rank_profile.hpp"

namespace gpu_tuned::profile {

class Profiler {
public:
    // Totals that are still growing.
    class Part {
    public:
        virtual ~Part() = default;
        // Under the lock.
        virtual void add_to(RankProfile& profile) const = 0;
    };

    // While one exists, a blocking call is being charged, also for its turns of requests.
    class BlockingCall {
    public:
        explicit BlockingCall(Profiler& profiler) : flag_(profiler.is_in_blocking_call_) {
            flag_.store(true, std::memory_order_relaxed);
        }
        BlockingCall(const BlockingCall&) = delete;
        BlockingCall& operator=(const BlockingCall&) = delete;
        ~BlockingCall() { flag_.store(false, std::memory_order_relaxed); }

    private:
        std::atomic<bool>& flag_;
    };

    explicit Profiler(const Process& process) : process_(process) {}

    [[nodiscard]] bool is_on() const { return process_.profile_level != ProfileLevel::off; }
    [[nodiscard]] bool traces() const { return process_.profile_level == ProfileLevel::trace; }

    // Null unless the process runs under a vendor's profiler.
    [[nodiscard]] const RangeFunctions* ranges() const { return ranges_ ? &*ranges_ : nullptr; }

    [[nodiscard]] std::unique_lock<std::mutex> lock() const { return std::unique_lock(mutex_); }
    void add(const Part& part);
    // Keeps its totals.
    void retire(const Part& part) noexcept;
    // In the place of the oldest, if need be.
    void add(const TraceEvent& event);

    [[nodiscard]] RankProfile snapshot() const;
    void begin_session();
    // Not as the session begins, when each rank of a node would print it.
    void warn_of_missing_ranges() const;

    // While a thread of the program is in MPI_Wait or the like, for some request of ours.
    void begin_wait();
    void end_wait();
    // Empty if none is. With several, when the first began.
    [[nodiscard]] std::optional<Clock::time_point> wait_began() const {
        return waits_.load(std::memory_order_relaxed) > 0
                   ? std::optional(wait_began_.load(std::memory_order_relaxed))
                   : std::nullopt;
    }
    // Up to here, requests have been charged for the program's time.
    std::atomic<Clock::time_point> charged_until{};
    [[nodiscard]] bool is_in_blocking_call() const {
        return is_in_blocking_call_.load(std::memory_order_relaxed);
    }

private:
    const Process& process_;
    std::optional<RangeFunctions> ranges_;
    std::string ranges_fault_;
    std::atomic<bool> is_in_blocking_call_ = false;
    std::atomic<int> waits_ = 0;
    std::atomic<Clock::time_point> wait_began_{};

    mutable std::mutex mutex_;
    std::set<const Part*> parts_;
    RankProfile retired_;
    std::vector<TraceEvent> ring_;
    std::uint64_t events_ = 0;
};

}  // namespace gpu_tuned::profile
