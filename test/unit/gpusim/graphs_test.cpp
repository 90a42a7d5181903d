// Capturing the work of streams, and launching it again.
#include "scripts.hpp"

using namespace gpu_tuned::test;
using enum hipsim::Verb;

namespace {

// In relaxed mode, so that only what is done to the stream itself can fail.
hipStream_t begin_capture(unsigned flags = hipStreamNonBlocking) {
    choose_target();
    hipStream_t stream = new_stream(flags);
    SUCCEEDS(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    return stream;
}

hipGraphExec_t end_capture(hipStream_t stream, std::size_t expected_nodes) {
    hipGraph_t graph = nullptr;
    SUCCEEDS(hipStreamEndCapture(stream, &graph));
    std::size_t nodes = 0;
    SUCCEEDS(hipGraphGetNodes(graph, nullptr, &nodes));
    ck_assert_uint_eq(nodes, expected_nodes);
    hipGraphExec_t executable = nullptr;
    SUCCEEDS(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    SUCCEEDS(hipGraphDestroy(graph));
    return executable;
}

hipStreamCaptureStatus status_of(hipStream_t stream) {
    hipStreamCaptureStatus status{};
    SUCCEEDS(hipStreamIsCapturing(stream, &status));
    return status;
}

void expect_no_graph(hipStream_t stream, hipError_t error) {
    hipGraph_t graph = nullptr;
    FAILS(hipStreamEndCapture(stream, &graph), error);
    ck_assert_ptr_null(graph);
    ck_assert_int_eq(status_of(stream), hipStreamCaptureStatusNone);
}

hipStream_t fork_from(hipStream_t stream) {
    hipStream_t branch = new_stream(hipStreamNonBlocking);
    SUCCEEDS(hipStreamWaitEvent(branch, record(stream), 0));
    return branch;
}

void expect_to_invalidate(hipError_t error, const std::function<hipError_t(hipStream_t)>& call) {
    hipStream_t stream = begin_capture();
    FAILS(call(stream), error);
    ck_assert_int_eq(status_of(stream), hipStreamCaptureStatusInvalidated);
    FAILS(hipMemsetAsync(pinned_word(), 0, 1, stream), hipErrorStreamCaptureInvalidated);
    expect_no_graph(stream, hipErrorStreamCaptureInvalidated);
    SUCCEEDS(hipStreamSynchronize(stream));
}

}  // namespace

TEST(graphs, captured_work_runs_at_each_launch_and_not_before) {
    choose_target();
    int* step = device_ints(1, 0);
    int* total = device_ints(1, 0);
    int* seen = pinned_ints(2, 0);
    hipStream_t stream = begin_capture();
    hipsim_reset_counts();
    SUCCEEDS(hipMemsetD32Async(step, 5, 1, stream));
    SUCCEEDS(launch(load_kernel(), sum(total, step, total, 1), stream));
    SUCCEEDS(hipMemcpyAsync(seen, total, sizeof(int), hipMemcpyDefault, stream));
    const auto add_up = [](void* pair) { static_cast<int*>(pair)[1] += *static_cast<int*>(pair); };
    SUCCEEDS(hipLaunchHostFunc(stream, add_up, seen));
    ck_assert_int_eq(status_of(stream), hipStreamCaptureStatusActive);
    hipGraphExec_t executable = end_capture(stream, 4);
    COUNTED("queued", 0);
    COUNTED("operations", 0);

    for (hipStream_t target : {stream, new_stream(hipStreamNonBlocking), hipStream_t{}}) {
        SUCCEEDS(hipGraphLaunch(executable, target));
    }
    SUCCEEDS(hipGraphExecDestroy(executable));
    FAILS(hipGraphLaunch(executable, stream), hipErrorInvalidValue);
    SUCCEEDS(hipStreamSynchronize(nullptr));
    ck_assert_int_eq(seen[1], 5 + 10 + 15);
    COUNTED("graph_launches", 3);
    COUNTED("launches", 3);
    COUNTED("operations", 9);
}

TEST(graphs, a_launch_waits_for_the_last_one_of_the_same_executable) {
    hipStream_t stream = begin_capture();
    const int* marker = queue_marker(stream);
    hipGraphExec_t executable = end_capture(stream, 1);
    Word* flag = pinned_word();
    SUCCEEDS(hipGraphLaunch(executable, start({{{await_acquire, flag, 1}}})));
    SUCCEEDS(hipGraphLaunch(executable, stream));
    ck_assert(!finishes(stream) && *marker == 0);
    poke(flag, 1);
    ck_assert(finishes(stream) && *marker == 1);
    SUCCEEDS(hipSetDevice(1));
    FAILS(hipGraphLaunch(executable, nullptr), hipErrorInvalidValue);
}

TEST(graphs, branches_run_side_by_side_between_their_fork_and_their_join) {
    Word* word = pinned_word();
    Word* gate = pinned_word();
    Word* seen = pinned_word();
    hipStream_t stream = begin_capture();
    SUCCEEDS(hipMemsetD32Async(word, 1, 1, stream));
    hipStream_t branch = fork_from(stream);
    ck_assert_int_eq(status_of(branch), hipStreamCaptureStatusActive);
    queue_script(stream, {{{await_acquire, word, 2}, {store_release, word, 3}}});
    queue_script(branch, {{{await_acquire, word, 1},
                           {store_release, word, 2},
                           {await_acquire, word, 3},
                           {await_acquire, gate, 1},
                           {store_release, word, 4}}});
    SUCCEEDS(hipStreamWaitEvent(stream, record(branch), 0));
    queue_script(stream, {{{copy, word, address(seen)}}});
    hipGraphExec_t executable = end_capture(stream, 4);
    ck_assert_int_eq(status_of(branch), hipStreamCaptureStatusNone);
    SUCCEEDS(hipStreamDestroy(branch));

    for (int launches = 0; launches < 2; ++launches) {
        *word = *gate = *seen = 0;
        SUCCEEDS(hipGraphLaunch(executable, stream));
        ck_assert(eventually([&] { return peek(word) == 3; }));
        ck_assert(!finishes(stream));
        poke(gate, 1);
        SUCCEEDS(hipStreamSynchronize(stream));
        ck_assert_uint_eq(*seen, 4);
    }
    COUNTED("live_streams", 1);
}

TEST(graphs, a_capture_ends_where_it_began_with_every_branch_joined) {
    hipStream_t stream = begin_capture();
    FAILS(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed), hipErrorIllegalState);
    hipStream_t branch = fork_from(stream);
    SUCCEEDS(hipStreamWaitEvent(stream, record(branch), 0));
    queue_marker(branch);
    expect_no_graph(stream, hipErrorStreamCaptureUnjoined);
    expect_no_graph(stream, hipErrorIllegalState);
    expect_to_invalidate(hipErrorStreamCaptureUnmatched, [](hipStream_t origin) {
        hipGraph_t graph = nullptr;
        return hipStreamEndCapture(fork_from(origin), &graph);
    });
}

TEST(graphs, what_cannot_be_captured_invalidates_the_capture) {
    constexpr hipError_t unsupported = hipErrorStreamCaptureUnsupported;
    expect_to_invalidate(unsupported, hipStreamSynchronize);
    expect_to_invalidate(unsupported, hipStreamQuery);
    expect_to_invalidate(unsupported,
                         [](hipStream_t /*stream*/) { return hipDeviceSynchronize(); });
    expect_to_invalidate(unsupported, [](hipStream_t stream) {
        return hipStreamAddCallback(stream, [](hipStream_t, hipError_t, void*) {}, nullptr, 0);
    });
    expect_to_invalidate(hipErrorCapturedEvent,
                         [](hipStream_t stream) { return hipEventQuery(record(stream)); });
    expect_to_invalidate(hipErrorStreamCaptureIsolation, [](hipStream_t stream) {
        return hipStreamWaitEvent(stream, record(new_stream(hipStreamNonBlocking)), 0);
    });
    expect_to_invalidate(hipErrorStreamCaptureMerge, [](hipStream_t stream) {
        return hipStreamWaitEvent(stream, record(begin_capture()), 0);
    });
}

TEST(graphs, the_streams_of_a_capture_share_its_id) {
    const auto id_of = [](hipStream_t stream) {
        hipStreamCaptureStatus status{};
        unsigned long long id = 0;
        SUCCEEDS(hipStreamGetCaptureInfo(stream, &status, &id));
        return id;
    };
    hipStream_t stream = begin_capture();
    ck_assert_uint_eq(id_of(stream), id_of(fork_from(stream)));
    ck_assert_uint_ne(id_of(stream), id_of(begin_capture()));
}

TEST(graphs, a_launch_faults_on_what_was_taken_away_since_the_capture) {
    expect_fault("freed and reused", [] {
        int* buffer = device_ints(1, 0);
        hipStream_t stream = begin_capture();
        SUCCEEDS(hipMemsetAsync(buffer, 0, 4, stream));
        hipGraphExec_t executable = end_capture(stream, 1);
        SUCCEEDS(hipFree(buffer));
        device_ints(1, 0);
        SUCCEEDS(hipGraphLaunch(executable, stream));
        SUCCEEDS(hipStreamSynchronize(stream));
    });
    expect_fault("whose module was unloaded", [] {
        hipModule_t module = load_module();
        hipFunction_t kernel = nullptr;
        SUCCEEDS(hipModuleGetFunction(&kernel, module, hipsim::script_kernel_name));
        hipStream_t stream = begin_capture();
        SUCCEEDS(launch(kernel, Script{}, stream));
        hipGraphExec_t executable = end_capture(stream, 1);
        SUCCEEDS(hipModuleUnload(module));
        SUCCEEDS(hipGraphLaunch(executable, stream));
    });
}

TEST(graphs, both_kinds_leak) {
    set("HIPSIM_STRICT", "2");
    const Outcome outcome = in_child([] {
        hipStream_t stream = begin_capture();
        hipGraph_t graph = nullptr;
        hipGraphExec_t executable = nullptr;
        SUCCEEDS(hipStreamEndCapture(stream, &graph));
        SUCCEEDS(hipGraphInstantiateWithFlags(&executable, graph, 0));
        SUCCEEDS(hipStreamDestroy(stream));
    });
    ck_assert_int_ne(outcome.status, 0);
    ck_assert(outcome.messages.starts_with("hipsim: leak at exit: live_graphs=2 "));
}
