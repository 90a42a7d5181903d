// Small and medium calls, which by default are one kernel on each rank. Each rank has a GPU.
#include <unistd.h>

#include <cstdio>
#include <regex>
#include <thread>

#include "support/half.hpp"
#include "support/kernels.hpp"
#include "support/random.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

constexpr std::size_t mib = 1 << 20;
constexpr std::array kernel_collectives{
    allreduce, bcast, allgather, allgatherv, reduce_scatter, reduce_scatter_block, alltoall};

Call on_gpus(Call call) { return call.on(Memory::device); }

// The larger buffer has about `bytes`.
Call call_of(Collective collective, std::size_t bytes, Form form = Form::blocking) {
    const bool has_blocks = collective != allreduce && collective != bcast;
    const std::size_t count = bytes / sizeof(int) / (has_blocks ? world().size() : 1);
    return on_gpus({.collective = collective,
                    .count = std::max<std::size_t>(count, 1),
                    .form = form,
                    .root = 1});
}

void run_once(const Communicator& comm, const Call& call, unsigned long long in_kernel = 1) {
    TestCase test_case(comm, call);
    MPI_Barrier(comm.handle());  // the root of a short bcast waits only so long
    expect_in_kernel(in_kernel, [&] {
        test_case.start();
        test_case.finish();
    });
}

// On new buffers, of a new size.
void expect_one_launch(const Call& call) {
    TestCase test_case(world(), call);
    MPI_Barrier(world().handle());
    gpu::reset_counts();
    expect_in_kernel(1, [&] {
        test_case.start();
        test_case.wait();
    });
    const auto expect_count = [](const char* name, std::uint64_t wanted) {
        expect(gpu::count(name) == wanted, "it counted {} of {}", gpu::count(name), name);
    };
    for (const char* name : {"operations", "launches", "waits"}) {
        expect_count(name, 1);
    }
    for (const char* name : {"allocations", "handles_exported", "handles_opened", "hipHostRegister",
                             "bytes_device_to_host"}) {
        expect_count(name, 0);
    }
    test_case.verify();
}

SCENARIO(calls_of_up_to_a_mib_are_one_launch) {
    for (const Form form : all_forms) {
        run_once(world(), call_of(allreduce, 8, form));
        for (const Collective collective : kernel_collectives) {
            expect_one_launch(call_of(collective, 8, form));
            expect_one_launch(call_of(collective, 70'001, form));
        }
    }
    // In place, a reduce-scatter takes scratch from the pool, in case the vote is lost.
    run_once(world(), on_gpus({.collective = reduce_scatter_block, .in_place = true}));
    for (const Collective collective : kernel_collectives) {
        Call call = call_of(collective, mib);
        call.in_place = collective != reduce_scatter;
        expect_one_launch(call);
    }
    run_once(world(), call_of(allreduce, mib + sizeof(int)), 0);
}

SCENARIO(random_calls_run_in_one_kernel) {
    Random random{options().seed};
    for (const Collective collective : kernel_collectives) {
        for (const Algorithm& algorithm : algorithms_of(collective)) {
            if (!algorithm.is_direct && (collective != bcast || algorithm.name != "linear")) {
                continue;
            }
            const int channels = algorithm.is_direct && random.one_in(2) ? 2 : 0;
            const Communicator comm =
                world().forced({.algorithm = &algorithm, .channels = channels});
            for (const std::size_t most : {9, 2000, 30'000}) {
                Call call = on_gpus({.collective = collective,
                                     .count = 1 + random.below(most),
                                     .form = pick_from(random, all_forms),
                                     .root = static_cast<int>(random.below(comm.size())),
                                     .in_place = random.one_in(2)});
                if (collective == allgatherv || collective == reduce_scatter) {
                    call.uneven_count = [count = call.count](int, int owner) {
                        return owner % 3 == 1 ? 0 : count + owner;
                    };
                }
                Random local{random.next(), static_cast<std::uint64_t>(comm.rank())};
                call.send.misalignment = local.below(16);
                call.receive.misalignment = local.below(16);
                run_once(comm, call);
                comm.check_algorithm(call);
            }
        }
    }
}

// A GPU has no arithmetic on long double, or on reals of 16 bytes.
SCENARIO(every_predefined_op_runs_in_one_kernel) {
    const Communicator two_shot = world().forced({algorithm_named(allreduce, "two_shot")});
    const std::regex without_kernel("LONG_DOUBLE|REAL16|COMPLEX32");
    int in_kernel = 0;
    for (const Operation& operation : predefined_operations()) {
        const Call call = on_gpus({.count = 67, .operation = operation});
        const bool has_kernel = !std::regex_search(operation.type->name, without_kernel);
        Call scattering = call;
        scattering.collective = reduce_scatter;
        run_once(in_kernel % 3 == 0 ? two_shot : world(), in_kernel % 3 == 1 ? scattering : call,
                 has_kernel ? 1 : 0);
        in_kernel += has_kernel ? 1 : 0;
    }
    expect(in_kernel > 200, "only {} reductions have a kernel", in_kernel);
}

// The host runs the checked schedule.
void expect_the_bits_of_the_schedule(const Communicator& comm, const Communicator& host_driven,
                                     MPI_Datatype type, MPI_Op op) {
    const auto result = allreduce_random_bits(comm, type, op, 1);
    auto of_rank_0 = result;
    MPI_Bcast(of_rank_0.data(), static_cast<int>(result.size()), MPI_UINT16_T, 0, comm.handle());
    expect(result == of_rank_0, "the ranks got different bits");
    expect(result == allreduce_random_bits(host_driven, type, op, 0),
           "the two paths gave different bits");
}

SCENARIO(one_kernel_gives_the_bits_of_the_schedule) {
    for (const char* name : {"one_shot", "two_shot"}) {
        const Forcing forcing{algorithm_named(allreduce, name)};
        const Communicator comm = world().forced(forcing);
        const Communicator host_driven = host_driven_duplicate({forcing});
        now_testing(comm.describe(allreduce));
        for (const auto format : {GPU_TUNED_FLOAT16, GPU_TUNED_BFLOAT16, GPU_TUNED_FLOAT8_E4M3,
                                  GPU_TUNED_FLOAT8_E5M2}) {
            const Half half(format);
            for (MPI_Op op : half.ops()) {
                expect_the_bits_of_the_schedule(comm, host_driven, half.datatype, op);
            }
        }
        for (MPI_Datatype type : {MPI_FLOAT, MPI_DOUBLE, MPI_C_FLOAT_COMPLEX}) {
            expect_the_bits_of_the_schedule(comm, host_driven, type, MPI_SUM);
            expect_the_bits_of_the_schedule(comm, host_driven, type, MPI_PROD);
        }
    }
}

// A job's epochs start 1,000 before their end. The long calls use words that none has before.
SCENARIO(epochs_wrap_around) {
    TestCase brief(world(), on_gpus({.count = 1}));
    for (int call = 0; call < 990; ++call) {
        brief.start();
    }
    brief.verify();
    for (std::size_t count = 40; count <= 1000; count += 40) {
        run_once(world(), on_gpus({.count = count}));
    }
}

SCENARIO(one_rank_takes_all_out_of_the_one_kernel) {
    const bool is_odd_one = world().rank() == world().size() - 1;
    for (const Form form : all_forms) {
        const Call usual = on_gpus({.count = 3000, .form = form});
        std::vector<Call> calls(4, usual);
        calls[0].send.memory = is_odd_one ? Memory::host : Memory::device;
        calls[1].on(is_odd_one ? Memory::host : Memory::device);
        calls[2].collective = bcast;
        calls[2].receive.type = is_odd_one ? strided(1000, 1, 2, usual.operation.type) : nullptr;
        calls[3].operation = matrix_sum(contiguous(4, matrix_entry()));
        for (const Call& call : calls) {
            run_once(world(), call, 0);
            run_once(world(), usual);
        }
    }
}

SCENARIO(no_call_runs_in_one_kernel) {
    for (const Form form : all_forms) {
        run_once(world(), call_of(allreduce, 8, form), 0);
        run_once(world().duplicate(), call_of(allgather, 50'000, form), 0);
    }
}

// With two GPUs for four ranks, the ranks of each half have GPUs that differ.
SCENARIO(halves_that_share_gpus_leave_the_kernel) {
    const Communicator half = world().split(world().rank() / 2, 0);
    run(half, call_of(allreduce, 8));
    MPI_Barrier(world().handle());
    run_once(half, call_of(allreduce, 8), 0);
}

// Ranks start them in different orders, and wait for them in yet another.
SCENARIO(requests_of_many_communicators_share_one_stream) {
    constexpr int count = 6;
    std::vector<Communicator> comms;
    TestCases cases;
    comms.reserve(count);
    for (int index = 0; index < count; ++index) {
        const Form form = index % 2 == 0 ? Form::persistent : Form::nonblocking;
        comms.push_back(world().split(0, index % 3 == 0 ? -world().rank() : 0));
        cases.push_back(std::make_unique<TestCase>(
            comms.back(), call_of(index < 4 ? allreduce : alltoall, 5000 << index / 2, form)));
    }
    Random random{options().seed, static_cast<std::uint64_t>(world().rank())};
    for (int round = 0; round < 10; ++round) {
        expect_in_kernel(count + 1, [&] {
            const std::size_t first = random.below(cases.size());
            for (std::size_t index = 0; index < cases.size(); ++index) {
                cases[(first + index) % cases.size()]->start();
            }
            run(world(), call_of(allgather, 100));
            for (const auto& test_case : cases) {
                test_case->finish();
                test_case->refill();
            }
        });
    }
}

SCENARIO(threads_run_kernels_side_by_side) {
    constexpr int rounds = 30;
    const std::array comms{world().duplicate(), world().duplicate(), world().duplicate()};
    const int gpu = gpu_runtime().current();
    const std::vector<int> ones(3000, 1);
    std::array<Allocation, 3> sums{
        {{Memory::device, 12'000}, {Memory::device, 12'000}, {Memory::device, 12'000}}};
    Allocation input(Memory::device, 12'000);
    input.write(0, ones);
    expect_in_kernel(rounds * comms.size(), [&] {
        std::vector<std::jthread> threads;
        threads.reserve(comms.size());
        for (std::size_t index = 0; index < comms.size(); ++index) {
            threads.emplace_back([&, index] {
                for (int round = 1; round <= rounds; ++round) {
                    MPI_Allreduce(input.data(), sums[index].data(), round * 100, MPI_INT, MPI_SUM,
                                  comms[index].handle());
                }
            });
        }
    });
    expect(gpu_runtime().current() == gpu, "the current GPU has changed");
    for (const Allocation& sum : sums) {
        expect(sum.read<int>(0, ones.size()) == std::vector(ones.size(), world().size()),
               "a sum is wrong");
    }
}

// For a job whose timeout is 1 s.
SCENARIO(a_late_rank_is_waited_for) {
    TestCase test_case(world(), call_of(allreduce, 8));
    test_case.start();
    test_case.refill();
    if (world().rank() == 1) {
        sleep(3);
    }
    expect_in_kernel(1, [&] { test_case.start(); });
    test_case.verify();
}

// The standard does not promise it, but stock Open MPI lets the root go on.
SCENARIO(the_root_of_a_short_bcast_does_not_wait_for_ever) {
    run_once(world(), call_of(bcast, 8));
    for (int round = 0; round < 20; ++round) {
        TestCase test_case(world(), call_of(bcast, 8));
        const double start = MPI_Wtime();
        if (world().rank() == 0) {
            MPI_Recv(nullptr, 0, MPI_INT, 1, 0, world().handle(), MPI_STATUS_IGNORE);
        }
        expect_in_kernel(0, [&] { test_case.start(); });
        if (world().rank() == 1) {
            MPI_Send(nullptr, 0, MPI_INT, 0, 0, world().handle());
            std::printf("waited: %s\n", MPI_Wtime() - start > 0.45 ? "long" : "briefly");
        }
        test_case.verify();
    }
}

SCENARIO(a_failed_export_takes_memory_once) {
    gpu::set_failing("hipIpcGetMemHandle", true);
    TestCase first(world(), call_of(allreduce, 8));
    first.start();
    const std::uint64_t before = gpu::count("hipExtMallocWithFlags");
    for (int round = 0; round < 3; ++round) {
        run_once(world().duplicate(), call_of(allreduce, 8), 0);
    }
    expect(before > 0 && gpu::count("hipExtMallocWithFlags") == before, "it allocated again");
}

// Rank 0 breaks the standard, in a way that stock Open MPI lets pass. It leaks its buffers.
SCENARIO(a_request_is_left_pending_at_finalize) {
    const Call call = call_of(allreduce, 8, Form::nonblocking);
    run_once(world(), call);
    static auto* const test_case = new TestCase(world(), call);
    if (world().rank() != 0) {
        usleep(300'000);
    }
    test_case->start();
    if (world().rank() != 0) {
        test_case->finish();
    }
}

SCENARIO(a_failed_launch_fails_the_call_and_ends_the_kernels) {
    const Communicator comm = world().duplicate();
    run_once(comm, call_of(allreduce, 8));
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    const Allocation values(Memory::device, 400);
    if (comm.rank() == 1) {
        fail_once("hipModuleLaunchKernel");
    }
    expect(MPI_Allreduce(MPI_IN_PLACE, values.data(), 100, MPI_INT, MPI_SUM, comm.handle()) !=
               MPI_SUCCESS,
           "the call succeeded");
    run_once(world(), call_of(allreduce, 8), 0);
}

}  // namespace
}  // namespace gpu_tuned::test
