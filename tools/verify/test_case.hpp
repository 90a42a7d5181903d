#pragma once

#include <mpi.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "mpi_job/failure.hpp"
#include "mpi_job/graph.hpp"
#include "verify/arguments.hpp"
#include "verify/call.hpp"
#include "verify/communicator.hpp"
#include "verify/oracle.hpp"

namespace gpu_tuned::job {

// A call on this rank, with its buffers and its expected result.
class TestCase {
public:
    // Fills the buffers, and creates the request of a persistent call, or captures a graph. The
    // stream of an enqueued call is gpu_runtime().stream().
    TestCase(const Communicator& comm, Call call);
    TestCase(const TestCase&) = delete;
    TestCase& operator=(const TestCase&) = delete;
    ~TestCase();

    // Makes or starts the call, and checks that gpu_tuned took it.
    void start();
    void wait();
    [[nodiscard]] bool test();
    // As a program may once the call has completed. A peer that still reads gets wrong data.
    void overwrite_input();
    // What is wrong with the result, the guard bytes or the input; empty for nothing.
    [[nodiscard]] std::string fault() const;
    // Ends the job if there is one.
    void verify() const;
    void finish() {
        wait();
        verify();
    }
    // New data for another start.
    void refill();

    [[nodiscard]] const Call& call() const { return call_; }
    [[nodiscard]] std::array<const Arguments*, 2> arguments() const { return {&send_, &receive_}; }
    // This rank has nothing to move: no algorithm need run, and Open MPI may answer the call
    // itself.
    [[nodiscard]] bool is_trivial() const;

private:
    void announce() const;
    void store();
    void expect_served(const std::function<void()>& action) const;

    const Communicator& comm_;
    Call call_;
    std::uint64_t seed_;
    Contents contents_;
    Arguments send_;
    Arguments receive_;
    std::vector<int> block_counts_;
    MPI_Request request_ = MPI_REQUEST_NULL;
    std::optional<Graph> graph_;
};

}  // namespace gpu_tuned::job
