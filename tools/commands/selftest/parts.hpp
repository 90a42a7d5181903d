// The parts of the self-test. Each is collective over all ranks.
#pragma once

#include <string>
#include <vector>

#include "commands/selftest/test_runner.hpp"

namespace gpu_tuned::selftest {

// combinations.cpp
void check_algorithms(TestRunner& runner);
void check_protocols(TestRunner& runner);
void check_types(TestRunner& runner);
void check_forms(TestRunner& runner);
void check_fallbacks(TestRunner& runner);

// streams.cpp
void check_streams(TestRunner& runner);

// point_to_point.cpp
void check_point_to_point(TestRunner& runner);

// visibility.cpp
struct SoakCase {
    const job::Communicator* comm;
    job::Call call;
};
// Repeats each call in each size class, on the same buffers with new data, for the chosen time.
void soak(TestRunner& runner, const std::vector<SoakCase>& cases, Path path);
void check_visibility(TestRunner& runner);

// speed.cpp
// Times allreduce on `comm`, which has all ranks, at each size whose result is right. The form is
// blocking or graph.
void measure(TestRunner& runner, const job::Communicator& comm, const std::string& setting,
             Path path, job::Form form = job::Form::blocking);
void check_speed(TestRunner& runner);

// enqueue.cpp
void check_enqueue(TestRunner& runner);
void check_enqueue_speed(TestRunner& runner);

// one_kernel.cpp
void check_one_kernel(TestRunner& runner);
void check_one_kernel_visibility(TestRunner& runner);

// in_kernel.cpp
void check_in_kernel(TestRunner& runner);
void check_in_kernel_visibility(TestRunner& runner);
void check_cheap_fence(TestRunner& runner);
void check_cheap_fence_visibility(TestRunner& runner);
void check_in_kernel_speed(TestRunner& runner);

}  // namespace gpu_tuned::selftest
