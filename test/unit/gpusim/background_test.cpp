// Work that moves while its process makes no call.
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "scripts.hpp"

using namespace gpu_tuned::test;
using enum hipsim::Verb;

namespace {

bool comes_to_be(Word* word, Word value) {
    return eventually([=] { return peek(word) == value; });
}

auto thread_count() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

long times_put_to_sleep() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

}  // namespace

TEST(background, a_kernel_that_a_query_has_begun_goes_on_by_itself) {
    Word* word = pinned_word();
    hipStream_t stream = start({{{await_acquire, word, 1},
                                 {store_release, word, 2},
                                 {await_acquire, word, 3},
                                 {store_release, word, 4}}});
    ck_assert(!finishes(stream));
    poke(word, 1);
    ck_assert(comes_to_be(word, 2));
    poke(word, 3);
    SUCCEEDS(hipStreamSynchronize(stream));
    ck_assert_uint_eq(*word, 4);
}

TEST(background, only_what_leads_to_a_waiting_kernel_runs) {
    Word* begun = pinned_word();
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    hipStream_t other = new_stream(hipStreamNonBlocking);
    const int* awaited = queue_marker(other);
    hipEvent_t event = record(other);
    const int* unrelated = queue_marker(other);
    SUCCEEDS(hipStreamWaitEvent(stream, event, 0));
    Word* go = pinned_word();
    queue_script(stream, {{{store_release, begun, 1}, {await_acquire, go, 1}}});
    const int* after = queue_marker(stream);
    ck_assert(comes_to_be(begun, 1));
    ck_assert_int_eq(*awaited, 1);
    poke(go, 1);
    ck_assert(eventually([] { return hipsim_count("queued") == 2; }));
    let_time_pass();
    ck_assert(*unrelated == 0 && *after == 0);
}

TEST(background, queries_of_other_streams_do_not_hold_a_kernel_back) {
    Word* word = pinned_word();
    hipStream_t other = new_stream(hipStreamNonBlocking);
    start({{{store_release, word, 1}}});
    ck_assert(eventually([&] {
        queue_marker(other);
        SUCCEEDS(hipStreamSynchronize(other));
        return peek(word) == 1;
    }));
}

TEST(background, the_thread_starts_when_it_is_needed_and_sleeps_when_it_is_not) {
    const auto threads_before = thread_count();
    Word* word = pinned_word();
    queue_marker(nullptr);
    ck_assert_int_eq(thread_count(), threads_before);
    start({{{store_release, word, 1}}});
    ck_assert(comes_to_be(word, 1));
    let_time_pass();
    const long sleeps_before = times_put_to_sleep();
    let_time_pass();
    ck_assert_int_lt(times_put_to_sleep() - sleeps_before, 5);
}

TEST(background, can_be_turned_off) {
    set("HIPSIM_BACKGROUND_MS", "0");
    Word* word = pinned_word();
    hipStream_t stream = start({{{store_release, word, 1}}});
    let_time_pass();
    ck_assert_uint_eq(peek(word), 0);
    ck_assert(finishes(stream));
}

TEST(background, a_process_may_fork_and_exit_while_a_kernel_spins) {
    expect_success([] {
        // Its turns are long, so that the thread nearly always has the lock.
        start({{{await_acquire, pinned_word(), 1, every, every}}}, 800);
        for (int child = 0; child < 20; ++child) {
            expect_success([] { COUNTED("queued", 1); });
        }
    });
}

TEST(background, stops_before_the_programs_older_exit_handlers_run) {
    expect_success([] {
        static Word* const word = pinned_word();
        std::atexit([] {
            poke(word, 2);
            let_time_pass();
            _exit(peek(word) == 2 ? EXIT_SUCCESS : EXIT_FAILURE);
        });
        start({{{store_release, word, 1}, {await_acquire, word, 2}, {store_release, word, 3}}});
        ck_assert(comes_to_be(word, 1));
    });
}
