// A GPU runtime that runs out of memory or refuses work.
#include <array>

#include "support/gpu.hpp"
#include "support/sums.hpp"

namespace gpu_tuned::test {
namespace {

using Functions = std::vector<const char*>;

int errors = 0;

void count_error(MPI_Comm* /*comm*/, int* /*code*/, ...) { ++errors; }

// As MPI_ERRORS_RETURN, but they are counted. Open MPI 4.1 gives the error of a
// non-blocking call to the handler of MPI_COMM_WORLD.
void count_errors_of(MPI_Comm comm) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
}

// Whether `call` ends in an MPI error while those functions of the runtime fail.
bool fails_without(const Functions& functions, const std::function<void()>& call) {
    const int before = errors;
    for (const char* function : functions) {
        gpu::set_failing(function, true);
    }
    call();
    for (const char* function : functions) {
        gpu::set_failing(function, false);
    }
    expect(gpu::count("queued") == 0, "work was still queued on return");
    return errors > before;
}

bool fails_without(const Functions& functions, TestCase& test_case) {
    return fails_without(functions, [&] {
        test_case.start();
        test_case.wait();
    });
}

Functions on_rank_1(const Functions& functions) {
    return world().rank() == 1 ? functions : Functions{};
}

void run_every_collective_without(const char* function) {
    std::uint64_t refusals = 0;
    for (const Collective collective : all_collectives()) {
        for (const std::size_t count : {2, 30011, 300007}) {
            TestCase test_case(world(), Call{collective, count}.on(Memory::device));
            const std::uint64_t before = gpu::count(function);
            fails_without(on_rank_1({function}), test_case);
            refusals += gpu::count(function) - before;
            test_case.verify();
        }
    }
    expect(world().rank() != 1 || refusals > 0, "{} was never called", function);
}

SCENARIO(rank_1_has_no_device_memory_left) { run_every_collective_without("hipMalloc"); }

SCENARIO(rank_1_cannot_pin_its_fifos) { run_every_collective_without("hipHostRegister"); }

SCENARIO(a_small_and_a_large_sum) {
    check_sum(8);
    check_sum(4 * mebibyte);
}

// With a tiny pinned_pool_limit, a failed call that kept its staging memory would stop the next.
SCENARIO(a_failed_call_leaves_the_gpu_to_others) {
    // It packs into pinned memory, and so takes all of these, of which the first three only once.
    Call call{Collective::allgather, 1000};
    call.send = {Memory::device, strided(1000, 1, 2, call.operation.type)};
    call.may_fail = true;
    std::vector<Communicator> failed;
    const auto expect_error = [&](const char* function, Form form) {
        count_errors_of(failed.emplace_back(world().split(world().rank(), 0)).handle());
        call.form = form;
        TestCase test_case(failed.back(), call);
        expect(fails_without({function}, test_case), "it succeeded without {}", function);
    };
    for (const char* function : {"hipHostMalloc", "hipMemcpyAsync", "hipEventCreateWithFlags"}) {
        expect_error(function, Form::blocking);
    }
    for (const char* function : {"hipModuleLaunchKernel", "hipEventRecord", "hipEventQuery"}) {
        expect_error(function, Form::blocking);
        expect_error(function, Form::nonblocking);
    }
    run(world(), call);
}

// The copy is launched, and then the call cannot learn when it ends.
SCENARIO(a_failed_call_leaves_no_work_queued) {
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        const Communicator comm = world().duplicate();
        count_errors_of(comm.handle());
        Call call{Collective::allgather, 1000, form};
        call.may_fail = true;
        TestCase test_case(comm, call.on(Memory::device));
        expect(fails_without({"hipEventRecord"}, test_case), "it succeeded without an event");
    }
}

SCENARIO(a_failed_staging_leaves_the_gpu_to_others) {
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - world().rank(), 0, &handle);
    const Communicator pair(handle);
    count_errors_of(handle);
    Allocation mine(Memory::device, sizeof(int));
    mine.write(0, std::vector{42});
    int theirs = 0;
    const auto gather = [&] {
        MPI_Allgather(mine.data(), 1, MPI_INT, &theirs, 1, MPI_INT, handle);
    };
    expect(fails_without({"hipEventRecord"}, gather), "it succeeded without an event");
    expect(!fails_without({}, gather) && theirs == 42, "the next call failed");
}

// Rank 1 reuses its input as soon as it has the error, while its peers may have that mapped.
void expect_no_wrong_success(const Functions& functions, Call call) {
    const Communicator comm = world().duplicate();
    count_errors_of(comm.handle());
    call.may_fail = true;
    TestCase test_case(comm, call.on(Memory::device));
    const bool failed = fails_without(on_rank_1(functions), test_case);
    expect(failed || world().rank() != 1, "it succeeded without {}", functions.front());
    if (failed) {
        test_case.overwrite_input();
    } else {
        test_case.verify();
    }
    values_of_all_ranks(0);  // a rank that waits for ever stops here
}

SCENARIO(the_peers_of_a_failed_rank_return) {
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        expect_no_wrong_success({"hipHostMalloc", "hipHostRegister"}, {.count = 2, .form = form});
    }
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        for (const Collective collective : {Collective::allreduce, Collective::alltoall}) {
            expect_no_wrong_success({"hipModuleLaunchKernel", "hipMemcpyAsync"},
                                    {collective, mebibyte, form});
        }
    }
    check_sum(4 * mebibyte);
}

// Rank 1 fails as it looks at its arguments. It has to be the job's first call on a GPU.
SCENARIO(the_peers_of_a_rank_without_a_stream_return) {
    const Communicator comm = world().duplicate();
    run(comm, {Collective::barrier});
    count_errors_of(comm.handle());
    const Allocation values(Memory::device, 8);
    const FloatSum sum{values.data(), values.data(), 8, 0, comm.handle()};
    expect(fails_without(on_rank_1({"hipStreamCreateWithPriority"}), [&] { sum.run(); }),
           "it succeeded");
    values_of_all_ranks(0);
}

}  // namespace
}  // namespace gpu_tuned::test
