// Calls that run as one kernel which waits on flags, and those that must not. The job sets
// coll_gpu_tuned_device_flags.
#include <mpi_gpu_tuned.h>
#include <tuple>

#include <cstdio>

#include "mpi_job/gpu_runtime.hpp"
#include "support/kernels.hpp"
#include "support/random.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::array all_protocols{Protocol::ll, Protocol::ll128, Protocol::simple};

std::vector<Collective> collectives_with(std::string_view algorithm) {
    using enum Collective;
    if (algorithm == "tree") {
        return {allreduce, bcast, reduce};
    }
    return {allreduce, bcast, reduce, allgather, allgatherv, reduce_scatter, reduce_scatter_block};
}

std::vector<Forcing> forcings(std::string_view algorithm, Protocol protocol = Protocol::simple,
                              int channels = 0, int segment_bytes = 0) {
    std::vector<Forcing> all;
    for (const Collective collective : collectives_with(algorithm)) {
        all.push_back({algorithm_named(collective, algorithm), protocol, channels, segment_bytes});
    }
    return all;
}

// Returns how many kernels it launched beside the call's own. Those are of a set-up.
std::uint64_t run_in_kernel(const Communicator& comm, Call call) {
    // Like communicators start from the same seed, and old payload in a FIFO must not be right.
    static int calls = 0;
    if (comm.size() == world().size()) {
        for (int skipped = ++calls; skipped > 0; --skipped) {
            std::ignore = comm.next_seed();
        }
    }
    TestCase test_case(comm, call.on(Memory::device));
    gpu::reset_counts();
    expect_in_kernel(1, [&] { test_case.start(); });
    const std::uint64_t launches = gpu::count("launches");
    test_case.finish();
    comm.check_algorithm(call);
    expect(launches > 0, "no kernel was launched");
    // In place, the result is then copied to the start of the buffer.
    const bool copies_result =
        call.in_place && (call.collective == Collective::reduce_scatter ||
                          call.collective == Collective::reduce_scatter_block);
    return copies_result ? 0 : launches - 1;
}

void run_ordinarily(const Communicator& comm, const Call& call) {
    expect_in_kernel(0, [&] { run(comm, call); });
}

Call draw_call(Random& random, const Communicator& comm, Collective collective, std::size_t count) {
    const std::array types{MPI_INT, MPI_FLOAT, MPI_DOUBLE, MPI_INT64_T};
    const std::array ops{MPI_SUM, MPI_MIN, MPI_MAX};
    Call call{.collective = collective,
              .count = count,
              .root = static_cast<int>(random.below(comm.size())),
              .in_place = random.below(2) == 0,
              .operation = has_op(collective) ? predefined_operation(pick_from(random, ops),
                                                                     pick_from(random, types))
                                              : predefined_operation(MPI_BOR, MPI_UINT8_T)};
    if (collective == Collective::allgatherv || collective == Collective::reduce_scatter) {
        call.uneven_count = [count](int, int owner) { return owner % 3 == 1 ? 0 : count + owner; };
    }
    Random local{random.next(), static_cast<std::uint64_t>(comm.rank())};
    for (Side* side : {&call.send, &call.receive}) {
        side->misalignment = local.one_in(2) ? 0 : local.below(16);
    }
    return call;
}

SCENARIO(rings_and_trees_take_one_launch) {
    Random random{options().seed};
    for (const char* algorithm : {"ring", "tree"}) {
        for (const Protocol protocol : all_protocols) {
            // Small segments make every slot come round again.
            for (const int segment_bytes : {0, 200}) {
                const int channels = 1 + static_cast<int>(random.below(4));
                const Communicator comm =
                    world().duplicate(forcings(algorithm, protocol, channels, segment_bytes));
                const std::size_t large = segment_bytes == 0 ? 9001 : 1237;
                run_in_kernel(comm, {.count = large});  // sets it up
                for (const Collective collective : collectives_with(algorithm)) {
                    for (const std::size_t count : {1 + random.below(std::size_t{9}), large}) {
                        expect(run_in_kernel(comm, draw_call(random, comm, collective, count)) == 0,
                               "it took more than one kernel");
                    }
                }
            }
        }
    }
}

SCENARIO(long_messages_fill_the_slots) {
    for (const char* algorithm : {"ring", "tree"}) {
        for (const Protocol protocol : all_protocols) {
            const Communicator comm = world().duplicate(forcings(algorithm, protocol));
            run_in_kernel(comm, {.count = protocol == Protocol::ll ? 30'011U : 300'007U});
        }
    }
}

SCENARIO(the_most_channels_run_side_by_side) {
    for (const char* algorithm : {"ring", "tree"}) {
        run_in_kernel(world().duplicate(forcings(algorithm, Protocol::ll128, 64)),
                      {.count = 70'001});
    }
}

// A job's flags start near their end. `simple` would believe a high one that it had left behind.
SCENARIO(flags_wrap_around) {
    using enum Protocol;
    for (const Protocol protocol : {simple, ll, ll128, simple}) {
        const Communicator comm = world().duplicate(forcings("ring", protocol, 1, 16));
        run_in_kernel(comm, {.count = 700});
        for (int repeat = 0; repeat < 2; ++repeat) {
            expect(run_in_kernel(comm, {.count = 700}) == 0, "the host had to help");
        }
    }
}

SCENARIO(a_warm_kernel_call_needs_nothing_new) {
    const Communicator comm = world().duplicate(forcings("ring", Protocol::simple, 2));
    TestCase test_case(comm, Call{.count = 5000}.on(Memory::device));
    test_case.start();
    gpu::reset_counts();
    expect_in_kernel(1, [&] { test_case.start(); });
    expect(gpu::count("operations") == 1 && gpu::count("waits") == 1,
           "it took {} operations and {} waits", gpu::count("operations"), gpu::count("waits"));
    for (const char* name : {"allocations", "handles_exported", "handles_opened"}) {
        expect(gpu::count(name) == 0, "it counted {} of {}", gpu::count(name), name);
    }
    test_case.finish();
}

// The non-blocking call takes the ordinary path. Random bits make NaNs and sums that round.
void expect_the_ordinary_bits(const Communicator& comm, MPI_Datatype type, MPI_Op op) {
    const auto ordinary = reduce_random_bits(type, 0, [&](void* data, int count) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(MPI_IN_PLACE, data, count, type, op, comm.handle(), &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    expect(allreduce_random_bits(comm, type, op, 1) == ordinary,
           "the two paths gave different bits");
}

SCENARIO(kernels_give_the_ordinary_bits) {
    std::size_t turn = 0;
    for (const char* algorithm : {"ring", "tree"}) {
        for (const auto format : {GPU_TUNED_FLOAT16, GPU_TUNED_BFLOAT16}) {
            const Communicator comm =
                world().duplicate(forcings(algorithm, all_protocols[turn++ % 3], 2));
            now_testing(comm.describe(Collective::allreduce));
            gpu_tuned_half half;
            gpu_tuned_half_create(format, &half);
            for (MPI_Op op : {half.sum, half.min, half.max}) {
                expect_the_ordinary_bits(comm, half.datatype, op);
            }
            gpu_tuned_half_free(&half);
            expect_the_ordinary_bits(comm, MPI_FLOAT, MPI_SUM);
            expect_the_ordinary_bits(comm, MPI_DOUBLE, MPI_SUM);
        }
    }
}

SCENARIO(one_rank_takes_all_out_of_the_kernel) {
    const Communicator comm = world().duplicate(forcings("ring"));
    const Call usual = Call{.count = 3000}.on(Memory::device);
    const bool is_odd_one = comm.rank() == comm.size() - 1;
    std::vector<Call> calls(6, usual);
    calls[0].send.memory = is_odd_one ? Memory::host : Memory::device;
    calls[1].on(is_odd_one ? Memory::host : Memory::device);
    calls[2].collective = Collective::bcast;
    calls[2].receive.type = is_odd_one ? strided(1000, 1, 2, usual.operation.type) : nullptr;
    calls[3].operation = predefined_operation(MPI_PROD, MPI_INT);
    calls[4].operation = matrix_sum(contiguous(4, matrix_entry()));
    calls[5].form = Form::persistent;
    for (const Call& call : calls) {
        run_ordinarily(comm, call);
        run_in_kernel(comm, usual);
    }
}

// The halves share their ranks' FIFOs with the whole, and use up flags at different rates.
SCENARIO(communicators_take_turns_in_the_kernel) {
    const Communicator whole = world().duplicate(forcings("tree", Protocol::ll));
    const int colour = world().rank() % 2;
    const Communicator half = world().split(colour, 0, forcings("ring", Protocol::ll, 1, 16));
    for (int round = 0; round < 4; ++round) {
        TestCase pending(whole,
                         Call{.count = 50'000, .form = Form::nonblocking}.on(Memory::device));
        pending.start();
        run_in_kernel(whole, {.count = 2000});
        run_in_kernel(half, {.count = colour == 0 ? 1500U : 10U});
        pending.finish();
    }
}

SCENARIO(no_call_runs_in_a_kernel) {
    for (const char* algorithm : {"ring", "tree"}) {
        const Communicator comm = world().duplicate(forcings(algorithm));
        for (const std::size_t count : {3, 5000}) {
            run_ordinarily(comm, Call{.count = count}.on(Memory::device));
        }
    }
}

SCENARIO(one_rank_gets_no_uncached_memory) {
    if (world().rank() == 1) {
        fail_once("hipExtMallocWithFlags");
    }
}

// The script reads the variants from the verbose lines.
SCENARIO(each_variant_once) {
    const unsigned long long before = read_counter("cheap_fence_calls");
    for (const char* algorithm : {"ring", "tree"}) {
        for (const Protocol protocol : all_protocols) {
            run_in_kernel(world().duplicate(forcings(algorithm, protocol)), {.count = 2000});
        }
    }
    std::printf("%llu with the cheap fence\n", read_counter("cheap_fence_calls") - before);
}

SCENARIO(a_failure_in_the_set_up_is_a_refusal) {
    const Communicator comm = world().duplicate(forcings("ring"));
    if (world().rank() == 1) {
        fail_once("hipModuleLaunchKernel");  // of the kernel that clears new memory
    }
    for (int call = 0; call < 2; ++call) {
        run_ordinarily(comm, Call{.count = 100}.on(Memory::device));
    }
}

SCENARIO(a_failed_launch_aborts_every_kernel) {
    const Communicator comm = world().duplicate(forcings("ring"));
    run_in_kernel(comm, {.count = 100});
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    const Allocation values(Memory::device, 400);
    if (comm.rank() == 1) {
        fail_once("hipModuleLaunchKernel");
    }
    expect(MPI_Allreduce(MPI_IN_PLACE, values.data(), 100, MPI_INT, MPI_SUM, comm.handle()) !=
               MPI_SUCCESS,
           "the call succeeded");
    run_ordinarily(world().duplicate(forcings("ring")), Call{.count = 100}.on(Memory::device));
}

}  // namespace
}  // namespace gpu_tuned::test
