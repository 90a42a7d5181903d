// Clocks that are cheap enough for the path of a call.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>

namespace gpu_tuned {

// Unlike the precise clock, it never takes a system call.
inline std::chrono::milliseconds coarse_time() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::milliseconds(now.tv_nsec / 1'000'000);
}

// A call that need not wait must drive Open MPI's progress all the same, or the sends and requests
// of a rank that always comes last would never end. Doing so in every call would double the time of
// a small one.
class ProgressTimer {
public:
    // True once in about 10 microseconds. Reading the clock takes a fifth of a short call, so in a
    // long run of calls without a pause, only every eighth reads it.
    [[nodiscard]] bool has_expired() {
        return has_expired([] { return cycles(); });
    }
    template <class Clock>
    [[nodiscard]] bool has_expired(Clock clock) {
        if (const unsigned left = to_skip_.load(relaxed); left > 0) {
            to_skip_.store(left - 1, relaxed);
            return false;
        }
        const std::uint64_t now = clock();
        const std::uint64_t elapsed = now - started_.load(relaxed);
        const unsigned run = elapsed < 2 * period ? run_.load(relaxed) + 1 : 0;
        run_.store(run, relaxed);
        to_skip_.store(run >= 16 ? 7 : 0, relaxed);
        if (elapsed < period) [[likely]] {
            return false;
        }
        started_.store(now, relaxed);
        return true;
    }

private:
    static constexpr std::uint64_t period = 1 << 15;
    static constexpr auto relaxed = std::memory_order_relaxed;

    static std::uint64_t cycles() {
#ifdef __x86_64__
        return __builtin_ia32_rdtsc();
#else
        constexpr int cycles_in_a_nanosecond = 3;
        return cycles_in_a_nanosecond *
               std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch())
                   .count();
#endif
    }

    std::atomic<std::uint64_t> started_ = 0;
    std::atomic<unsigned> run_ = 0;  // of readings since the last pause
    std::atomic<unsigned> to_skip_ = 0;
};

}  // namespace gpu_tuned
