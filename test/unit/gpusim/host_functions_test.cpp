// Functions of the program's that a stream calls.
#include <atomic>
#include <thread>

#include "support.hpp"

using namespace gpu_tuned::test;

namespace {

// A host function that blocks until it is opened.
struct Gate {
    void queue(hipStream_t stream) {
        const auto pass = [](void* data) {
            Gate& gate = *static_cast<Gate*>(data);
            gate.thread = std::this_thread::get_id();
            gate.is_reached = true;
            gate.is_open.wait(false);
        };
        SUCCEEDS(hipLaunchHostFunc(stream, pass, this));
    }
    void await() const {
        ck_assert(eventually([&] { return is_reached.load(); }));
    }
    void open() {
        is_open = true;
        is_open.notify_all();
    }

    std::thread::id thread;
    std::atomic<bool> is_reached = false;
    std::atomic<bool> is_open = false;
};

}  // namespace

TEST(host_functions, one_runs_unasked_on_another_thread_and_holds_its_stream) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    Gate gate;
    const int* before = queue_marker(stream);
    gate.queue(stream);
    const int* after = queue_marker(stream);
    gate.await();
    ck_assert(gate.thread != std::this_thread::get_id());
    for (int queries = 0; queries < 10; ++queries) {
        FAILS(hipStreamQuery(stream), hipErrorNotReady);
    }
    ck_assert(*before == 1 && *after == 0);
    gate.open();
    SUCCEEDS(hipStreamSynchronize(stream));
    ck_assert_int_eq(*after, 1);
}

TEST(host_functions, those_of_different_streams_and_devices_run_one_at_a_time) {
    Gate first;
    Gate second;
    first.queue(new_stream(hipStreamNonBlocking));
    first.await();
    SUCCEEDS(hipSetDevice(1));
    second.queue(new_stream(hipStreamNonBlocking));
    let_time_pass();
    ck_assert(!second.is_reached);
    first.open();
    second.await();
    second.open();
    SUCCEEDS(hipDeviceSynchronize());
}

TEST(host_functions, a_callback_gets_its_stream_even_with_no_background_thread) {
    set("HIPSIM_BACKGROUND_MS", "0");
    hipStream_t stream = new_stream(hipStreamDefault);
    hipStream_t seen = nullptr;
    const auto note = [](hipStream_t own, hipError_t status, void* data) {
        *static_cast<hipStream_t*>(data) = status == hipSuccess ? own : nullptr;
    };
    FAILS(hipStreamAddCallback(stream, note, static_cast<void*>(&seen), 1), hipErrorInvalidValue);
    FAILS(hipLaunchHostFunc(stream, nullptr, nullptr), hipErrorInvalidValue);
    SUCCEEDS(hipStreamAddCallback(stream, note, static_cast<void*>(&seen), 0));
    SUCCEEDS(hipStreamSynchronize(stream));
    ck_assert_ptr_eq(seen, stream);
}

TEST(host_functions, one_must_not_call_the_runtime) {
    expect_fault("a host function calls hipStreamQuery", [] {
        const auto query = [](void* /*data*/) { static_cast<void>(hipStreamQuery(nullptr)); };
        SUCCEEDS(hipLaunchHostFunc(nullptr, query, nullptr));
        SUCCEEDS(hipDeviceSynchronize());
    });
}

TEST(host_functions, one_that_never_returns_fails_a_wait_but_not_the_exit) {
    set("HIPSIM_PATIENCE_MS", "20");
    static Gate gate;
    expect_fault("freeing memory would wait for ever: a host function", [] {
        gate.queue(nullptr);
        SUCCEEDS(hipHostFree(pinned_ints(1, 0)));
    });
    expect_success([] {
        gate.queue(nullptr);
        gate.await();
    });
}
