// What a call on one node may cost in GPU work, by the simulator's counts. Each rank has a GPU.
#include "support/gpu.hpp"
#include "support/sums.hpp"
#include "support/words.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

struct Cost {
    std::uint64_t operations = gpu::count("operations");
    std::uint64_t waits = gpu::count("waits");
    std::uint64_t threads = gpu::count("threads_launched");
    std::uint64_t allocations = gpu::count("allocations") + gpu::count("hipHostRegister");
    std::uint64_t handles = gpu::count("handles_opened") + gpu::count("handles_exported");
    std::uint64_t queries = gpu::count("hipPointerGetAttributes") +
                            gpu::count("hipPointerGetAttribute") +
                            gpu::count("hipMemGetAddressRange");
    std::uint64_t through_host = gpu::bytes_through_host();
    std::uint64_t between_gpus = gpu::count("bytes_between_devices");

    void expect_warm(std::uint64_t most_operations) const {
        expect(operations <= most_operations && waits <= most_operations,
               "it took {} launches and copies, and {} waits", operations, waits);
        expect(allocations == 0, "it allocated or pinned {} times", allocations);
        expect(handles == 0, "it exported or opened {} handles", handles);
    }
    void expect_no_detour() const {
        expect(through_host == 0, "{} bytes went through host memory", through_host);
    }
};

Cost cost_of(TestCase& test_case) {
    gpu::reset_counts();
    test_case.start();
    test_case.wait();
    const Cost cost;
    test_case.verify();
    return cost;
}

void expect_even_and_least_traffic(std::uint64_t own_traffic, std::size_t message_bytes) {
    const int ranks = world().size();
    const double least = 2.0 * (ranks - 1) / ranks * static_cast<double>(message_bytes);
    const double ratio = static_cast<double>(own_traffic) / least;
    expect(ratio > 0.95 && ratio < 1.05, "this rank moved {} times the least between GPUs", ratio);

    std::uint64_t all = 0;
    std::uint64_t busiest = 0;
    for (int from = 0; from < ranks; ++from) {
        for (int to = 0; to < ranks; ++to) {
            const std::uint64_t bytes =
                from == to ? 0
                           : total_of_all_ranks(
                                 gpu::count(fmt::format("bytes_link_{}_{}", from, to).c_str()));
            all += bytes;
            busiest = std::max(busiest, bytes);
        }
    }
    const double mean = static_cast<double>(all) / (ranks * (ranks - 1));
    expect(busiest > 0 && static_cast<double>(busiest) <= 1.1 * mean,
           "the busiest link carried {} bytes, and the mean is {}", busiest, mean);
}

void expect_allreduce_within_budget(std::size_t bytes, bool in_place) {
    now_testing(fmt::format("an allreduce of {} bytes{}", bytes, in_place ? " in place" : ""));
    const std::size_t count = bytes / sizeof(Word);
    Words input(in_place ? 1 : count);
    Words output(count);
    const auto run_with = [&](std::size_t first) {
        (in_place ? output : input).fill(0, count, words_of(world().rank(), first));
        gpu::reset_counts();
        expect_served(allreduce, 1, [&] {
            MPI_Allreduce(in_place ? MPI_IN_PLACE : input.data(), output.data(),
                          static_cast<int>(count), MPI_UINT64_T, MPI_SUM, world().handle());
        });
        return Cost();
    };
    run_with(0);
    const Cost cost = run_with(1);
    cost.expect_warm(2);
    cost.expect_no_detour();
    expect_even_and_least_traffic(cost.between_gpus, bytes);
    output.check(0, count,
                 [](std::size_t index) { return sum_of_words(world().size(), index + 1); });
}

SCENARIO(a_large_allreduce_is_two_kernels) {
    expect_allreduce_within_budget(mib, false);
    expect_allreduce_within_budget(mib, true);
    expect_allreduce_within_budget(5 * mib + sizeof(Word), false);
    if (options().full) {
        expect_allreduce_within_budget(32 * mib, true);
        expect_allreduce_within_budget(256 * mib, false);
    }
}

SCENARIO(a_tiny_allreduce_is_two_operations) {
    for (const bool in_place : {false, true}) {
        TestCase test_case(world(), Call{.count = 2, .in_place = in_place}.on(Memory::device));
        cost_of(test_case);
        for (int call = 0; call < 20; ++call) {
            test_case.refill();
            const Cost cost = cost_of(test_case);
            cost.expect_warm(2);
            expect(cost.queries <= (in_place ? 1 : 2), "it made {} pointer queries", cost.queries);
        }
    }
}

constexpr std::array direct_collectives{
    allreduce, reduce,    bcast,  allgather, allgatherv, reduce_scatter, reduce_scatter_block,
    alltoall,  alltoallv, gather, scatter};

// The larger buffer has `bytes`.
Call call_of(Collective collective, std::size_t bytes, Form form = Form::blocking) {
    const bool has_blocks = collective != allreduce && collective != reduce && collective != bcast;
    const std::size_t count = bytes / sizeof(int) / (has_blocks ? world().size() : 1);
    return Call{.collective = collective, .count = count, .form = form, .root = 1}.on(
        Memory::device);
}

// Of a call on buffers that no peer has seen, after one like it, and then of its repetition.
std::pair<Cost, Cost> fresh_and_warm_cost(const Communicator& comm, const Call& call) {
    TestCase earlier(comm, call);
    cost_of(earlier);
    TestCase test_case(comm, call);
    const Cost fresh = cost_of(test_case);
    test_case.refill();
    return {fresh, cost_of(test_case)};
}

SCENARIO(small_calls_use_pinned_shared_memory) {
    for (const Collective collective : direct_collectives) {
        const Communicator comm = world().duplicate();
        const Call call = Call{collective, 2 * kib / sizeof(int)}.on(Memory::device);
        const Cost cost = fresh_and_warm_cost(comm, call).first;
        cost.expect_warm(2);
        expect(cost.between_gpus == 0, "{} bytes went between GPUs", cost.between_gpus);
        expect(gpu::count("live_registrations") > 0, "no shared memory was pinned");
        expect(gpu::count("live_registrations") <= 1U + comm.size(),
               "pins grow with communicators");
    }
}

SCENARIO(medium_calls_use_mapped_scratch) {
    for (const Collective collective : direct_collectives) {
        const Cost cost = fresh_and_warm_cost(world(), call_of(collective, 256 * kib)).first;
        cost.expect_warm(3);
        cost.expect_no_detour();
    }
}

void expect_buffers_to_be_mapped(std::size_t bytes) {
    for (const Collective collective : direct_collectives) {
        const auto [fresh, warm] = fresh_and_warm_cost(world(), call_of(collective, bytes));
        expect(total_of_all_ranks(fresh.handles) > 0, "nobody mapped the new buffers");
        warm.expect_warm(2);
        warm.expect_no_detour();
    }
}

SCENARIO(large_calls_map_the_buffers) { expect_buffers_to_be_mapped(mib); }

// For a job that has lowered ipc_direct_min_bytes.
SCENARIO(medium_calls_map_the_buffers) { expect_buffers_to_be_mapped(256 * kib); }

SCENARIO(persistent_calls_map_at_init) {
    for (const Collective collective : direct_collectives) {
        TestCase test_case(world(), call_of(collective, 256 * kib, Form::persistent));
        for (int start = 0; start < 2; ++start) {
            test_case.refill();
            const Cost cost = cost_of(test_case);
            cost.expect_warm(2);
            cost.expect_no_detour();
        }
    }
}

SCENARIO(channels_set_the_width_of_kernels) {
    const auto threads_with = [](int channels) {
        const Communicator comm = world().forced(
            {.algorithm = algorithm_named(allreduce, "two_shot"), .channels = channels});
        const Cost cost = fresh_and_warm_cost(comm, call_of(allreduce, mib)).second;
        expect(cost.operations == 2, "it took {} launches and copies", cost.operations);
        return cost.threads;
    };
    expect(threads_with(3) == kib * 2 * 3, "each kernel should have 1,024 threads for a channel");
    const std::uint64_t by_default = threads_with(0);
    expect(by_default > kib * 2 * 3, "kernels should be wider by default");
    expect(threads_with(1) == by_default, "one channel should be the default");
}

// Each rank calls only when the one before it has returned, and one never starts its request.
SCENARIO(an_init_on_host_buffers_does_not_wait) {
    const int rank = world().rank();
    MPI_Recv(nullptr, 0, MPI_INT, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, world().handle(),
             MPI_STATUS_IGNORE);
    const TestCase unused(world(), {.count = 5000, .form = Form::persistent});
    TestCase test_case(world(), {.count = 5000, .form = Form::persistent});
    MPI_Send(nullptr, 0, MPI_INT, rank + 1 < world().size() ? rank + 1 : MPI_PROC_NULL, 0,
             world().handle());
    test_case.start();
    test_case.finish();
}

SCENARIO(requests_are_freed_without_a_start) {
    for (int round = 0; round < 2 * world().size(); ++round) {
        Call call = call_of(allreduce, 64 * kib, Form::persistent);
        const TestCase unused(world(), world().rank() == round ? call.on(Memory::host) : call);
    }
    TestCase test_case(world(), call_of(allreduce, 64 * kib, Form::persistent));
    cost_of(test_case).expect_no_detour();
}

}  // namespace
}  // namespace gpu_tuned::test
