// Requests on device buffers advance while the program is outside MPI.
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "support/kernels.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

std::size_t progress_threads() {
    std::size_t found = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(task.path() / "comm") >> name;
        found += name == "gpu_tuned" ? 1 : 0;
    }
    return found;
}

// Looking at the output of a running request is wrong in a program, but shows when it is there.
void await_result_outside_mpi(const TestCase& test_case) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(100);
    while (!test_case.fault().empty()) {
        expect(std::chrono::steady_clock::now() < deadline, "the request did not advance");
        usleep(5000);
    }
}

void expect_overlap(const Communicator& comm, const Call& call) {
    TestCase test_case(comm, call);
    test_case.start();
    await_result_outside_mpi(test_case);
    test_case.finish();
}

SCENARIO(requests_finish_outside_mpi) {
    for (const Form form : {Form::nonblocking, Form::persistent}) {
        for (const Collective collective : {allreduce, bcast, alltoall, reduce, gather, scan}) {
            for (const std::size_t count : {3, 300'007}) {
                // From the communicator's first call on.
                expect_overlap(world().duplicate(),
                               Call{.collective = collective, .count = count, .form = form}.on(
                                   Memory::device));
            }
        }
    }
    expect(progress_threads() > 0, "there is no progress thread");
}

SCENARIO(queued_requests_finish_outside_mpi) {
    TestCases cases;
    for (const Memory memory : {Memory::device, Memory::host, Memory::device, Memory::device}) {
        const std::size_t count = cases.size() == 2 ? 300'007 : 1000;
        cases.push_back(std::make_unique<TestCase>(
            world(), Call{.count = count, .form = Form::nonblocking}.on(memory)));
    }
    for (const auto& test_case : cases) {
        test_case->start();
    }
    await_result_outside_mpi(*cases.back());
    for (const auto& test_case : cases) {
        test_case->finish();
    }
}

// Freeing GPU memory waits for all kernels, so none may be waiting for rank 1 by then.
SCENARIO(a_pending_request_lets_the_program_wait_for_its_gpu) {
    TestCase test_case(world(), Call{.count = 1000, .form = Form::nonblocking}.on(Memory::device));
    for (int round = 0; round < 2; ++round) {
        if (world().rank() == 1) {
            MPI_Recv(nullptr, 0, MPI_INT, 0, 0, world().handle(), MPI_STATUS_IGNORE);
        }
        test_case.start();
        if (world().rank() == 0) {
            usleep(100'000);
            {
                const Allocation freed(Memory::device, 100);
            }
            MPI_Send(nullptr, 0, MPI_INT, 1, 0, world().handle());
        }
        test_case.finish();
        test_case.refill();
    }
}

SCENARIO(other_calls_start_no_thread) {
    run(world(), Call{.count = 1000}.on(Memory::device));
    run(world(), Call{.count = 1000, .form = Form::nonblocking});
    // The program's function runs only inside its own calls.
    run(world(), Call{.count = 10, .form = Form::nonblocking, .operation = matrix_product()}.on(
                     Memory::device));
    expect(progress_threads() == 0, "there is a progress thread");
}

SCENARIO(device_requests_start_no_thread) {
    expect_in_kernel(
        0, [] { run(world(), Call{.count = 1000, .form = Form::nonblocking}.on(Memory::device)); });
    expect(progress_threads() == 0, "there is a progress thread");
}

}  // namespace
}  // namespace gpu_tuned::test
