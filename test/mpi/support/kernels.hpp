// Whether calls run as in-kernel collectives.
#pragma once

#include "support/gpu.hpp"
#include "support/test_case.hpp"

namespace gpu_tuned::test {

inline void expect_in_kernel(unsigned long long wanted, const std::function<void()>& action) {
    const unsigned long long before = read_counter("in_kernel_calls");
    action();
    const unsigned long long calls = read_counter("in_kernel_calls") - before;
    expect(calls == wanted, "{} calls ran in a kernel, not {}", calls, wanted);
}

inline void fail_once(const char* function) {
    gpu_runtime().library().call<void>("hipsim_fail", function, 1);
}

}  // namespace gpu_tuned::test
