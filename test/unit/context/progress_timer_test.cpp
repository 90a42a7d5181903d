// How often a rank that never waits drives Open MPI's progress.
#include "bridge/clocks.hpp"
#include "harness.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::uint64_t pause_cycles = 1'000'000;

// With a clock that moves only when the test says so.
class Caller {
public:
    // Returns how many of the calls drove progress.
    int call(int calls, std::uint64_t cycles_apart) {
        int expiries = 0;
        for (int index = 0; index < calls; ++index) {
            now_ += cycles_apart;
            expiries += timer_.has_expired([this] { return ++readings, now_; }) ? 1 : 0;
        }
        return expiries;
    }

    int readings = 0;

private:
    ProgressTimer timer_;
    std::uint64_t now_ = 0;
};

TEST(progress_timer, expires_after_each_pause_between_a_few_calls) {
    Caller caller;
    for (int phase = 0; phase < 100; ++phase) {
        ck_assert_int_eq(caller.call(1, pause_cycles), 1);
        ck_assert_int_eq(caller.call(10, 100), 0);
    }
}

TEST(progress_timer, seldom_reads_the_clock_in_a_long_run_and_still_expires) {
    Caller caller;
    ck_assert_int_ge(caller.call(8000, 1024), 200);
    ck_assert_int_le(caller.readings, 1020);
}

TEST(progress_timer, is_exact_again_eight_calls_after_a_long_run) {
    for (int calls = 100; calls < 110; ++calls) {
        Caller caller;
        caller.call(calls, 100);
        ck_assert_int_ge(caller.call(8, pause_cycles), 1);
        ck_assert_int_eq(caller.call(20, pause_cycles), 20);
    }
}

}  // namespace
}  // namespace gpu_tuned::test
