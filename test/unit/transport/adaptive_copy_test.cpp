#include "transport/shm/adaptive_copy.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "harness.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t MiB = std::size_t{1} << 20;

void convince(AdaptiveCopy& adaptive_copy, bool should_stream) {
    for (int sample = 0; sample < 2; ++sample) {
        adaptive_copy.record_times(should_stream ? 400 : 120, 100);
    }
}

TEST(adaptive_copy, only_two_samples_in_a_row_change_the_method) {
    AdaptiveCopy adaptive_copy;
    adaptive_copy.record_times(400, 100);
    adaptive_copy.record_times(120, 100);
    adaptive_copy.record_times(400, 100);
    ck_assert(!adaptive_copy.streams());
    adaptive_copy.record_times(400, 100);
    ck_assert(adaptive_copy.streams());
    adaptive_copy.record_times(100, 100);
    ck_assert(adaptive_copy.streams());
    adaptive_copy.record_times(100, 100);
    ck_assert(!adaptive_copy.streams());
}

// Enough pieces that timings fall on each length.
TEST(adaptive_copy, either_method_copies_the_piece_and_no_more) {
    alignas(64) static std::array<std::byte, 41'000> slot;
    std::vector<std::byte> source(slot.size());
    std::ranges::generate(source, [at = 0]() mutable { return std::byte(at++ % 251 + 1); });
    for (const bool should_stream : {false, true}) {
        for (const std::size_t bytes : {1, 63, 64, 4095, 4096, 4097, 8191, 8192, 40'001}) {
            AdaptiveCopy adaptive_copy;
            for (std::size_t skew = 0; skew < 40; ++skew) {
                convince(adaptive_copy, should_stream);
                slot.fill({});
                adaptive_copy.copy(slot.data(), &source[skew], bytes);
                ck_assert(std::equal(slot.begin(), slot.begin() + bytes, &source[skew]));
                ck_assert_uint_eq(std::ranges::count(slot, std::byte{}), slot.size() - bytes);
            }
        }
    }
}

#ifdef __x86_64__
std::size_t waived_mebibytes(AdaptiveCopy& adaptive_copy) {
    std::size_t count = 0;
    while (adaptive_copy.may_bypass(MiB)) {
        ++count;
    }
    return count;
}

TEST(adaptive_copy, it_waives_pieces_until_a_trial_is_due) {
    AdaptiveCopy adaptive_copy;
    ck_assert(adaptive_copy.may_bypass(MiB / 2) && adaptive_copy.may_bypass(MiB / 2));
    ck_assert(!adaptive_copy.may_bypass(MiB / 2));
}

TEST(adaptive_copy, trials_get_rarer_while_they_agree) {
    AdaptiveCopy adaptive_copy;
    for (const std::size_t mebibytes : {2, 4, 8, 16, 16}) {
        adaptive_copy.record_times(100, 100);
        ck_assert_uint_eq(waived_mebibytes(adaptive_copy), mebibytes);
    }
    adaptive_copy.record_times(400, 100);
    ck_assert_uint_eq(waived_mebibytes(adaptive_copy), 1);
}
#endif

TEST(adaptive_copy, it_waives_nothing_while_it_streams) {
    AdaptiveCopy adaptive_copy;
    convince(adaptive_copy, true);
    ck_assert(!adaptive_copy.may_bypass(MiB / 2));
}

}  // namespace
}  // namespace gpu_tuned::test
