#include <set>
#include <thread>

#include "support.hpp"

using namespace gpu_tuned::test;

namespace {

// Frees the destination of a queued copy, by a call that waits for another device only.
void free_under_a_copy() {
    int* buffer = device_ints(1, 0);
    SUCCEEDS(hipSetDevice(1));
    SUCCEEDS(hipMemcpyAsync(buffer, pinned_ints(1, 0), 4, hipMemcpyDefault, nullptr));
    SUCCEEDS(hipFree(buffer));
}

}  // namespace

TEST(streams, polling_runs_the_work_before_an_event_and_no_more) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    const int* before = queue_marker(stream);
    hipEvent_t event = record(stream, hipEventReleaseToSystem);
    const int* after = queue_marker(stream);
    FAILS(hipEventQuery(event), hipErrorNotReady);
    ck_assert_int_eq(*before, 0);
    for (int polls = 1; hipEventQuery(event) == hipErrorNotReady; ++polls) {
        ck_assert_int_lt(polls, 3);
    }
    ck_assert_int_eq(*before, 1);
    FAILS(hipStreamQuery(stream), hipErrorNotReady);
    ck_assert_int_eq(*after, 0);
    COUNTED("queued", 1);
}

TEST(streams, the_null_stream_orders_blocking_streams_only) {
    hipStream_t blocking = new_stream(hipStreamDefault);
    const int* independent = queue_marker(new_stream(hipStreamNonBlocking));
    const int* first = queue_marker(blocking);
    SUCCEEDS(hipStreamSynchronize(nullptr));
    ck_assert_int_eq(*first, 1);
    const int* second = queue_marker(nullptr);
    SUCCEEDS(hipEventSynchronize(record(new_stream(hipStreamNonBlocking))));
    ck_assert_int_eq(*second, 0);
    SUCCEEDS(hipEventSynchronize(record(blocking)));
    ck_assert_int_eq(*second, 1);
    ck_assert_int_eq(*independent, 0);
}

TEST(streams, memset_and_copy_on_a_device_return_early) {
    int* source = device_ints(1, 1);
    int* destination = device_ints(1, 2);
    SUCCEEDS(hipMemset(source, 0, 4));
    SUCCEEDS(hipMemcpy(destination, source, 4, hipMemcpyDeviceToDevice));
    int pageable = -1;
    SUCCEEDS(hipMemcpyDtoHAsync(&pageable, destination, 4, new_stream(hipStreamNonBlocking)));
    ck_assert_int_eq(pageable, 2);
    ck_assert_int_eq(read_int(destination), 0);
}

TEST(streams, the_seed_varies_the_order_across_streams) {
    std::set<int> last_writers;
    for (int seed = 0; seed < 12; ++seed) {
        set("HIPSIM_SEED", std::to_string(seed));
        last_writers.insert(
            in_child([] {
                int* contested = pinned_ints(1, 0);
                for (const int writer : {1, 2}) {
                    SUCCEEDS(hipMemsetD32Async(contested, writer, 1, new_stream(hipStreamDefault)));
                }
                SUCCEEDS(hipDeviceSynchronize());
                std::exit(*contested);
            }).status);
    }
    ck_assert_uint_eq(last_writers.size(), 2);
}

TEST(streams, an_event_without_a_system_release_shows_writes_to_its_own_device_only) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    hipStream_t neighbour = new_stream(hipStreamNonBlocking);
    const int* marker = queue_marker(stream);
    hipEvent_t event = record(stream, hipEventReleaseToDevice);
    SUCCEEDS(hipEventSynchronize(event));
    ck_assert_int_eq(*marker, 0);
    SUCCEEDS(hipStreamWaitEvent(neighbour, event, 0));
    SUCCEEDS(hipStreamSynchronize(neighbour));
    ck_assert_int_eq(*marker, 1);
}

TEST(streams, events_belong_to_a_device_and_are_timed_once_complete) {
    hipEvent_t start = record(nullptr);
    hipEvent_t stop = record(nullptr);
    float milliseconds = -1;
    FAILS(hipEventElapsedTime(&milliseconds, start, stop), hipErrorNotReady);
    SUCCEEDS(hipEventSynchronize(stop));
    SUCCEEDS(hipEventElapsedTime(&milliseconds, start, stop));
    ck_assert_float_ge(milliseconds, 0);
    SUCCEEDS(hipSetDevice(1));
    FAILS(hipEventRecord(start, nullptr), hipErrorInvalidHandle);
}

TEST(streams, a_free_waits_for_its_device_unless_it_is_queued) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    int* buffer = device_ints(1, 0);
    void* pooled = nullptr;
    SUCCEEDS(hipMallocAsync(&pooled, 100, stream));
    SUCCEEDS(hipFreeAsync(pooled, stream));
    COUNTED("live_allocations", 2);
    SUCCEEDS(hipFree(buffer));
    COUNTED("live_allocations", 0);
}

TEST(streams, queued_work_faults_on_freed_memory) {
    expect_fault("freed or unmapped", [] {
        free_under_a_copy();
        SUCCEEDS(hipDeviceSynchronize());
    });
    expect_fault("freed and reused", [] {
        free_under_a_copy();
        device_ints(1, 0);
    });
}

TEST(streams, operations_and_waits_are_counted_but_queries_are_not) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    const int* marker = queue_marker(stream);
    SUCCEEDS(hipMemcpyAsync(pinned_ints(1, 0), marker, 4, hipMemcpyDefault, stream));
    hipEvent_t event = record(stream);
    while (hipEventQuery(event) == hipErrorNotReady) {
    }
    COUNTED("operations", 2);
    COUNTED("waits", 1);
    SUCCEEDS(hipStreamSynchronize(stream));
    SUCCEEDS(hipDeviceSynchronize());
    COUNTED("waits", 3);
}

TEST(streams, a_fifth_of_one_priority_runs_behind_the_first) {
    int* buffer = device_ints(1, 0);
    SUCCEEDS(hipDeviceSynchronize());
    for (int stream = 0; stream < 4; ++stream) {
        SUCCEEDS(hipMemsetAsync(buffer, 0, 4, new_stream(hipStreamNonBlocking)));
    }
    for (const auto& [priority, left] : {std::pair{-1, 4U}, {0, 3U}}) {
        hipStream_t fifth = nullptr;
        SUCCEEDS(hipStreamCreateWithPriority(&fifth, hipStreamNonBlocking, priority));
        SUCCEEDS(hipMemsetAsync(buffer, 0, 4, fifth));
        SUCCEEDS(hipStreamSynchronize(fifth));
        COUNTED("queued", left);
    }
}

TEST(streams, an_allocation_invalidates_a_capture_unless_its_thread_is_relaxed) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    for (const bool is_relaxed : {false, true}) {
        SUCCEEDS(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        std::thread([=] {
            auto mode = is_relaxed ? hipStreamCaptureModeRelaxed : hipStreamCaptureModeGlobal;
            SUCCEEDS(hipThreadExchangeStreamCaptureMode(&mode));
            void* memory = nullptr;
            FAILS(hipMalloc(&memory, 4),
                  is_relaxed ? hipSuccess : hipErrorStreamCaptureUnsupported);
        }).join();
        hipGraph_t graph = nullptr;
        FAILS(hipStreamEndCapture(stream, &graph),
              is_relaxed ? hipSuccess : hipErrorStreamCaptureInvalidated);
    }
}
