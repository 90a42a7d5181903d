#pragma once

#include <algorithm>
#include <cstddef>

namespace gpu_tuned {

// For a piece of a copy that is too long for the cache to keep.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes);

// Copies into the slots of one FIFO, through the cache or past it.
//
// If the reader shares a cache with the writer, ordinary stores are up to twice as fast. If it does
// not, each of them has to win its line back first, and stores that stream to memory are up to
// seven times as fast. Neither a virtual machine nor an unbound rank knows which holds, or for how
// long, so this now and then times both on the first bytes of a piece.
class AdaptiveCopy {
public:
    static constexpr std::size_t least_bytes = 4096;  // below it, the choice does not matter

    // Whether the caller may as well write a piece of that size itself.
    [[nodiscard]] bool may_bypass(std::size_t bytes) {
        if (!suits_prefetch()) {
            return false;
        }
        count(bytes);
        return true;
    }
    // `to` starts a cache line.
    void copy(std::byte* to, const std::byte* from, std::size_t bytes);

    // Takes the times of two equal samples. The method changes if it loses twice in a row.
    void record_times(unsigned long long cached, unsigned long long streamed);
    [[nodiscard]] bool streams() const { return streams_; }
    // Whether the next piece goes through the cache, and is not timed.
    [[nodiscard]] bool suits_prefetch() const { return !streams_ && bytes_until_timing_ > 0; }

private:
    static constexpr std::size_t bytes_between_timings = std::size_t{1} << 20;

    // Short pieces count for more, so that a run of them is timed too. Arm cores switch to
    // streaming by themselves.
    void count([[maybe_unused]] std::size_t bytes) {
#ifdef __x86_64__
        bytes_until_timing_ -=
            std::min(bytes_until_timing_, std::max(bytes, bytes_between_timings / 16));
#endif
    }
    std::size_t time_both(std::byte* to, const std::byte* from, std::size_t bytes);

    std::size_t bytes_until_timing_ = bytes_between_timings;  // the first pass takes page faults
    int confirmations_ = 0;  // of the method, in a row; each doubles the interval
    bool streams_ = false;
    bool last_disagreed_ = false;
};

}  // namespace gpu_tuned
