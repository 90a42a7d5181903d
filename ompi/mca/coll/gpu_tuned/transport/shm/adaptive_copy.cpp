#include "transport/shm/adaptive_copy.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <utility>

#include "common/cache_line.hpp"
#include "common/host_copy.hpp"
#include "common/rounding.hpp"

namespace gpu_tuned {
namespace {

#ifdef __x86_64__
void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
    const std::size_t whole_lines = round_down(bytes, cache_line_bytes);
#pragma GCC unroll 4
    for (std::size_t done = 0; done < whole_lines; done += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
    copy_host_bytes(to + whole_lines, from + whole_lines, bytes - whole_lines);
    _mm_sfence();  // the release of the packet's header does not order such stores
}

// Once all earlier stores have landed.
unsigned long long ticks() {
    _mm_mfence();
    _mm_lfence();
    return __builtin_ia32_rdtsc();
}
#else
constexpr auto stream = copy_host_bytes;
unsigned long long ticks() { return 0; }
#endif

}  // namespace

void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
    const std::size_t head =
        std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes);
    copy_host_bytes(to, from, head);
    stream(to + head, from + head, bytes - head);
}

void AdaptiveCopy::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    const std::size_t done = bytes_until_timing_ == 0 ? time_both(to, from, bytes) : 0;
    (streams_ ? stream : copy_host_bytes)(to + done, from + done, bytes - done);
    count(bytes);
}

std::size_t AdaptiveCopy::time_both(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < least_bytes) {
        return 0;
    }
    // The wait for the last streamed store weighs on a short sample.
    constexpr std::size_t most_sample_bytes = std::size_t{16} << 10;
    const std::size_t sample = std::bit_floor(std::min(bytes / 2, most_sample_bytes));
    // Or the first sample alone would pay for a source that is far away.
    for (std::size_t offset = 0; offset < 2 * sample; offset += cache_line_bytes) {
        (void)*static_cast<const volatile std::byte*>(from + offset);
    }
    const auto start = ticks();
    copy_host_bytes(to, from, sample);
    const auto middle = ticks();
    stream(to + sample, from + sample, sample);
    record_times(middle - start, ticks() - middle);
    return 2 * sample;
}

// Streaming also costs the reader time, so whole calls break even at about this ratio.
void AdaptiveCopy::record_times(unsigned long long cached, unsigned long long streamed) {
    const bool should_stream = 3 * cached > 4 * streamed;
    confirmations_ = should_stream == streams_ ? std::min(confirmations_ + 1, 4) : 0;
    bytes_until_timing_ = bytes_between_timings << confirmations_;
    if (should_stream == streams_) {
        last_disagreed_ = false;
    } else if (std::exchange(last_disagreed_, !last_disagreed_)) {
        streams_ = should_stream;
    }
}

}  // namespace gpu_tuned
