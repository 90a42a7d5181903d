// Kernels that poll flags, as the in-kernel collectives do.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "scripts.hpp"

using namespace gpu_tuned::test;
using enum hipsim::Verb;

namespace {

Word* registered(void* page) {
    choose_target();
    void* alias = nullptr;
    SUCCEEDS(hipHostRegister(page, getpagesize(), hipHostRegisterMapped));
    SUCCEEDS(hipHostGetDevicePointer(&alias, page, 0));
    return static_cast<Word*>(alias);
}

int shared_file() {
    const int file = memfd_create("test", 0);
    ck_assert_int_eq(ftruncate(file, getpagesize()), 0);
    return file;
}

Word* map_page(int file) {
    void* page = mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ck_assert_ptr_ne(page, MAP_FAILED);
    return static_cast<Word*>(page);
}

hipStream_t start_endless_wait() { return start({{{await_acquire, pinned_word(), 1}}}); }

// Two processes on the given GPUs, whose kernels each wait for the other's.
void shake_hands(int first_gpu, int second_gpu, bool expected) {
    const int file = shared_file();
    const auto side = [=](int gpu, int mine) {
        return [=](Channel peer) {
            Word* flags = registered(map_page(file));
            SUCCEEDS(hipSetDevice(gpu));
            hipStream_t stream =
                start({{{store_release, flags + mine, 1}, {await_acquire, flags + 1 - mine, 1}}});
            for (int round = 0; round < 2; ++round) {
                finishes(stream);
                peer.send();
                peer.receive();
            }
            ck_assert_int_eq(finishes(stream), expected);
            peer.send();
            peer.receive();
        };
    };
    expect_success([&] { with_peer(side(first_gpu, 0), side(second_gpu, 1)); });
}

}  // namespace

TEST(waiting, a_kernel_stays_resident_until_the_host_writes_its_flag) {
    Word* flag = pinned_word();
    Word* before = pinned_word();
    Word* after = pinned_word();
    hipStream_t stream =
        start({{{store_release, before, 1}, {await_acquire, flag, 7}, {store, after, 2}}});
    ck_assert(!finishes(stream));
    ck_assert(*before == 1 && *after == 0);
    *flag = 7;
    SUCCEEDS(hipStreamQuery(stream));
    ck_assert_uint_eq(*after, 2);
}

TEST(waiting, all_blocks_run_and_may_wait_for_each_other) {
    Word* flag = device_word(fine);
    Word* shape = pinned_word();
    SUCCEEDS(hipStreamSynchronize(start({{{store_release, flag, 1, 0, 0},
                                          {await_acquire, flag, 1, 0, 63},
                                          {store_release, flag, 2, 0, 63},
                                          {await_acquire, flag, 2, 0, 0},
                                          {store_shape, shape, 0, 2, 17}}},
                                        64)));
    ck_assert_uint_eq(*shape, 64'003);
}

TEST(waiting, a_barrier_collects_votes_and_needs_every_thread) {
    expect_fault("waits for it at a barrier",
                 [] { SUCCEEDS(hipStreamSynchronize(start({{{barrier, nullptr, 0, 1}}}))); });
    Word* some = pinned_word();
    Word* none = pinned_word();
    *none = 5;
    SUCCEEDS(
        hipStreamSynchronize(start({{{store_any, some, 2, every}, {store_any, none, 9, every}}})));
    ck_assert(*some == 1 && *none == 0);
}

TEST(waiting, a_grid_must_be_resident) {
    expect_fault("only 832 of its 833 blocks", [] { start({}, 833); });
}

TEST(waiting, grids_that_do_not_fit_together_run_in_turn) {
    set("HIPSIM_COMPUTE_UNITS", "1");
    set("HIPSIM_PATIENCE_MS", "20");
    const auto meet = [](unsigned blocks) {
        Word* first = device_word(fine);
        Word* second = device_word(fine);
        start({{{store_release, first, 1}, {await_acquire, second, 1}}}, blocks);
        SUCCEEDS(hipStreamSynchronize(
            start({{{store_release, second, 1}, {await_acquire, first, 1}}}, blocks)));
    };
    expect_fault("would wait for ever", [&] { meet(5); });
    meet(4);
}

TEST(waiting, a_blocked_call_runs_other_streams_and_lets_other_threads_in) {
    Word* first = device_word(fine);
    Word* second = device_word(fine);
    hipStream_t waiter = start({{{await_acquire, first, 1}, {await_acquire, second, 1}}});
    start({{{store_release, first, 1}}});
    const std::jthread late([&] {
        await_call("hipStreamSynchronize", 3);
        start({{{store_release, second, 1}}});
    });
    SUCCEEDS(hipStreamSynchronize(waiter));
    ck_assert_int_eq(read_word(second), 1);
}

TEST(waiting, a_call_that_would_block_for_ever_faults) {
    set("HIPSIM_PATIENCE_MS", "20");
    constexpr const char* message = "would wait for ever: hipsim_script";
    expect_fault(message, [] { SUCCEEDS(hipStreamSynchronize(start_endless_wait())); });
    expect_fault(message, [] {
        Word* word = device_word(coarse);
        start_endless_wait();
        SUCCEEDS(hipFree(word));
    });
}

TEST(waiting, giving_memory_back_waits_for_a_kernel_that_another_thread_ends) {
    set("HIPSIM_STRICT", "2");
    Word* page = map_page(shared_file());
    registered(page);
    Word* spare = device_word(coarse);
    Word* flag = pinned_word();
    Word* ended = pinned_word();
    const auto waits = [&](const char* function, const std::function<hipError_t()>& call) {
        *flag = *ended = 0;
        start({{{await_acquire, flag, 1}, {store, ended, 1}}});
        const std::jthread helper([&] {
            await_call(function);
            start({{{store_release, flag, 1}}});
        });
        SUCCEEDS(call());
        ck_assert_uint_eq(*ended, 1);
    };
    waits("hipFree", [&] { return hipFree(spare); });
    waits("hipHostUnregister", [&] { return hipHostUnregister(page); });
    SUCCEEDS(hipDeviceReset());
}

TEST(waiting, of_two_threads_that_wait_to_unregister_the_same_memory_one_fails) {
    Word* page = map_page(shared_file());
    registered(page);
    Word* flag = pinned_word();
    start({{{await_acquire, flag, 1}}});
    std::array<hipError_t, 2> results{};
    {
        const std::jthread one([&] { results[0] = hipHostUnregister(page); });
        const std::jthread other([&] { results[1] = hipHostUnregister(page); });
        await_call("hipHostUnregister", 2);
        start({{{store_release, flag, 1}}});
    }
    SUCCEEDS(std::ranges::min(results));
    FAILS(std::ranges::max(results), hipErrorHostMemoryNotRegistered);
}

TEST(waiting, giving_memory_back_under_an_endless_kernel_faults) {
    set("HIPSIM_PATIENCE_MS", "20");
    set("HIPSIM_STRICT", "2");
    expect_fault("freeing memory would wait for ever: hipsim_script", [] {
        start_endless_wait();
        SUCCEEDS(hipHostFree(pinned_word()));
    });
    expect_fault("unregistering memory would wait for ever: hipsim_script", [] {
        Word* page = map_page(shared_file());
        registered(page);
        start_endless_wait();
        SUCCEEDS(hipHostUnregister(page));
    });
    expect_fault("closing a mapping would wait for ever: hipsim_script", [] {
        const auto importer = [](Channel peer) {
            void* mapping = nullptr;
            start_endless_wait();
            SUCCEEDS(hipIpcOpenMemHandle(&mapping, peer.receive(), 0));
            SUCCEEDS(hipIpcCloseMemHandle(mapping));
        };
        with_peer(importer, [](Channel peer) {
            set("HIPSIM_STRICT", "0");
            peer.send(handle_of(device_word(fine)));
            peer.wait_for_hangup();
        });
    });
}

TEST(waiting, a_kernel_faults_on_memory_that_was_taken_from_it) {
    expect_fault("freed or unmapped", [] {
        Word* flag = device_word(fine);
        SUCCEEDS(hipSetDevice(1));
        SUCCEEDS(hipDeviceEnablePeerAccess(0, 0));
        hipStream_t stream = start({{{await_acquire, flag, 1}}});
        ck_assert(!finishes(stream));
        SUCCEEDS(hipFree(flag));
        finishes(stream);
    });
}

TEST(waiting, kernels_of_two_processes_talk_through_exported_memory) {
    for (const unsigned grain : {fine, uncached}) {
        const auto owner = [&](Channel peer) {
            Word* word = device_word(grain);
            peer.send(handle_of(word));
            SUCCEEDS(hipStreamSynchronize(start(
                {{{await_acquire, word, 1}, {store_release, word, 2}, {await_acquire, word, 3}}})));
            ck_assert_int_eq(read_word(word), 3);
        };
        expect_success([&] {
            with_peer(owner, [](Channel peer) {
                choose_target();
                SUCCEEDS(hipSetDevice(1));
                void* word = nullptr;
                SUCCEEDS(hipIpcOpenMemHandle(&word, peer.receive(), 0));
                SUCCEEDS(hipStreamSynchronize(start({{{store_release, word, 1},
                                                      {await_acquire, word, 2},
                                                      {store_release, word, 3}}})));
                COUNTED("bytes_link_1_0", 16);
            });
        });
    }
}

TEST(waiting, a_gpu_that_runs_one_kernel_at_a_time_starves_the_second) {
    shake_hands(2, 2, true);
    set("HIPSIM_GPU_LOCK", "/proc/self/fd/" + std::to_string(shared_file()));
    shake_hands(2, 3, true);
    shake_hands(2, 2, false);

    Word* flag = pinned_word();
    hipStream_t first = start({{{await_acquire, flag, 1}}});
    ck_assert(!finishes(first));
    hipStream_t second = start({});
    ck_assert(!finishes(second));
    *flag = 1;
    ck_assert(finishes(second));
}
