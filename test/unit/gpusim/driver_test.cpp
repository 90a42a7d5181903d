// The CUDA driver's streams and graphs. That library holds a simulator of its own.
#include <dlfcn.h>

#include "gpusim/core/script.hpp"
#include "support.hpp"

using namespace gpu_tuned::test;

namespace {

template <class Result = int, class... Arguments>
Result cu(const char* name, Arguments... arguments) {
    void* function = dlsym(dlopen(CUDASIM_DRIVER, RTLD_NOW), name);
    ck_assert_msg(function != nullptr, "the driver lacks %s", name);
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// What a function makes, which it stores through its first parameter.
template <class... Arguments>
void* make(const char* name, Arguments... arguments) {
    void* made = nullptr;
    SUCCEEDS(cu(name, &made, arguments...));
    return made;
}

void* enter_gpu(int gpu) {
    SUCCEEDS(cu("cuInit", 0U));
    void* context = make("cuDevicePrimaryCtxRetain", gpu);
    SUCCEEDS(cu("cuCtxPushCurrent_v2", context));
    return context;
}

int* pinned_int() { return static_cast<int*>(make("cuMemHostAlloc", sizeof(int), 0U)); }

void* record_event(void* stream) {
    void* event = make("cuEventCreate", 0U);
    SUCCEEDS(cu("cuEventRecord", event, stream));
    return event;
}

void double_it(void* number) { *static_cast<int*>(number) *= 2; }

void* load_module() {
    return make("cuModuleLoadData", ".version 6.3\n.target sm_70\n.address_size 64\n");
}

}  // namespace

TEST(driver, orders_and_times_streams_with_host_functions) {
    void* context = enter_gpu(1);
    void* first = make("cuStreamCreate", 1U);
    void* second = make("cuStreamCreate", 1U);
    int* number = pinned_int();
    void* start = record_event(first);
    SUCCEEDS(cu("cuMemsetD32Async", number, 21U, 1UL, first));
    SUCCEEDS(cu("cuStreamWaitEvent", second, record_event(first), 0U));
    SUCCEEDS(cu("cuLaunchHostFunc", second, double_it, number));
    const auto linger = [](void* /*stream*/, int /*status*/, void* /*data*/) { let_time_pass(); };
    SUCCEEDS(cu("cuStreamAddCallback", second, +linger, nullptr, 0U));
    void* stop = record_event(second);
    SUCCEEDS(cu("cuEventSynchronize", stop));
    ck_assert_int_eq(*number, 42);
    for (const char* name : {"cuEventElapsedTime", "cuEventElapsedTime_v2"}) {
        float milliseconds = 0;
        SUCCEEDS(cu(name, &milliseconds, start, stop));
        ck_assert_float_ge(milliseconds, 10);
    }
    enter_gpu(2);
    void* owner = nullptr;
    SUCCEEDS(cu("cuStreamGetCtx", first, &owner));
    ck_assert_ptr_eq(owner, context);
}

TEST(driver, a_host_function_must_not_call_it) {
    expect_fault("a host function calls the driver", [] {
        enter_gpu(0);
        const auto wait = [](void* /*data*/) { cu("cuCtxSynchronize"); };
        SUCCEEDS(cu("cuLaunchHostFunc", nullptr, +wait, nullptr));
        SUCCEEDS(cu("cuCtxSynchronize"));
    });
}

TEST(driver, loading_a_module_waits_for_the_device) {
    set("HIPSIM_PATIENCE_MS", "20");
    expect_fault("loading a module would wait for ever: hipsim_script", [] {
        enter_gpu(0);
        void* kernel = make("cuModuleGetFunction", load_module(), hipsim::script_kernel_name);
        hipsim::Script script{{{hipsim::Verb::await_acquire, make("cuMemAlloc_v2", 8UL), 1}}};
        void* arguments = &script;
        SUCCEEDS(
            cu("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr, &arguments, nullptr));
        load_module();
    });
    enter_gpu(0);
    int* number = pinned_int();
    SUCCEEDS(cu("cuMemsetD8Async", number, std::uint8_t{1}, 4UL, make("cuStreamCreate", 1U)));
    load_module();
    ck_assert_int_eq(*number, 0x01010101);
}

TEST(driver, captures_and_launches_a_graph) {
    enter_gpu(1);
    void* stream = make("cuStreamCreate", 0U);
    int* number = pinned_int();
    *number = 3;
    SUCCEEDS(cu("cuStreamBeginCapture_v2", stream, 0));
    SUCCEEDS(cu("cuLaunchHostFunc", stream, double_it, number));
    int status = 0;
    FAILS(cu("cuStreamIsCapturing", nullptr, &status), hipErrorStreamCaptureImplicit);
    SUCCEEDS(cu("cuStreamIsCapturing", stream, &status));
    ck_assert_int_eq(status, 1);
    std::uint64_t id = 0;
    SUCCEEDS(cu("cuStreamGetCaptureInfo", stream, &status, &id));
    ck_assert_uint_ne(id, 0);
    void* graph = nullptr;
    SUCCEEDS(cu("cuStreamEndCapture", stream, &graph));
    std::size_t nodes = 0;
    SUCCEEDS(cu("cuGraphGetNodes", graph, nullptr, &nodes));
    ck_assert_uint_eq(nodes, 1);

    for (void* executable : {make("cuGraphInstantiateWithFlags", graph, 0ULL),
                             make("cuGraphInstantiate_v2", graph, nullptr, nullptr, 0UL)}) {
        SUCCEEDS(cu("cuGraphLaunch", executable, stream));
        SUCCEEDS(cu("cuGraphExecDestroy", executable));
    }
    SUCCEEDS(cu("cuGraphDestroy", graph));
    SUCCEEDS(cu("cuStreamSynchronize", stream));
    ck_assert_int_eq(*number, 12);
    ck_assert_uint_eq(cu<std::uint64_t>("hipsim_count", "graph_launches"), 2);
    ck_assert_uint_eq(cu<std::uint64_t>("hipsim_count", "live_graphs"), 0);
}
