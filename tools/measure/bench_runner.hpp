// Times implementations in turn, and checks every result. All of it is collective, and
// gives all ranks the same answers, so that they take the same next step.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "measure/implementation.hpp"
#include "measure/samples.hpp"
#include "measure/spin_barrier.hpp"
#include "mpi_job/deadline.hpp"

namespace gpu_tuned::measure {

// A duplicate on which Open MPI selects its components as if gpu_tuned were absent.
job::Communicator stock_communicator(const job::Communicator& comm = job::world());

struct IterationLimits {
    int rounds = 1;
    double sample_seconds = 0;  // with the rewriting and checking of buffers
    int least_calls = 1;        // in a sample
    int most_calls = 2000;
    job::Deadline deadline{};  // after it, each implementation still gets one sample, but no more
};

struct Result {
    Samples samples;
    int slowest_rank = 0;              // in the most calls
    double seconds_per_iteration = 0;  // with the rewriting and checking of buffers
    std::string fault;                 // the wrong result after which it was no longer timed
};

class BenchRunner {
public:
    explicit BenchRunner(const job::Communicator& comm = job::world())
        : comm_(stock_communicator(comm)) {}

    // `before_each_sample` may throw, if it does so on all ranks.
    std::vector<Result> compare(
        std::span<Implementation* const> implementations, TimedBuffers& buffers,
        const IterationLimits& limits, const std::function<void()>& before_each_sample = [] {});

    [[nodiscard]] double largest_of_all_ranks(double value) const;
    // The first that is not empty, with its rank unless that is 0; or "".
    [[nodiscard]] std::string first_fault(std::string mine) const;

private:
    struct Measurement;

    [[nodiscard]] bool has_passed(const job::Deadline& deadline) const;
    // Untimed calls, until they touch no new page.
    void warm_up(Measurement& timed, TimedBuffers& buffers, const job::Deadline& deadline);
    // The median over the calls of the slowest rank's time.
    double take_sample(Measurement& timed, TimedBuffers& buffers, int calls);

    job::Communicator comm_;
    SpinBarrier barrier_{comm_};
};

}  // namespace gpu_tuned::measure
