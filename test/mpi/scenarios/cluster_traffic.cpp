// What goes to the PML between nodes: how much, and in which kind of memory.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "support/gpu.hpp"
#include "support/pml_tap.hpp"
#include "support/sums.hpp"

namespace gpu_tuned::test {
namespace {

constexpr double tolerance = 0.05;

// By how much the node that is furthest from it misses 2(N-1)/N of the message, as a fraction.
double miss_of_least_traffic(const Communicator& comm, Memory memory, std::size_t bytes) {
    const Allocation input(memory, bytes);
    const Allocation output(memory, bytes);
    const PmlTraffic mine =
        pml_traffic_of([&] { check_sum(input.data(), output.data(), bytes, comm.handle()); });
    comm.check_algorithm({});

    const std::vector<std::uint64_t> sent = values_of_all_ranks(mine.sent_to_other_nodes);
    const std::vector<std::string> node_of = texts_of_all_ranks(node_name());
    std::map<std::string, double> sent_by_node;
    for (std::size_t rank = 0; rank < sent.size(); ++rank) {
        sent_by_node[node_of[rank]] += static_cast<double>(sent[rank]);
    }
    const auto nodes = static_cast<double>(sent_by_node.size());
    expect(nodes > 1, "the job has one node");
    const double least = 2 * (nodes - 1) / nodes * static_cast<double>(bytes);
    double miss = 0;
    for (const auto& [node, total] : sent_by_node) {
        miss = std::max(miss, std::abs(total / least - 1));
    }
    return miss;
}

void expect_least_traffic(const Communicator& comm, std::size_t bytes) {
    for (const Memory memory : host_and_device()) {
        const double miss = miss_of_least_traffic(comm, memory, bytes);
        expect(miss <= tolerance, "a node's traffic is {}% off the minimum, in {} memory; {}",
               100 * miss, name_of(memory), comm.describe(Collective::allreduce));
    }
}

Communicator allreduce_by(std::string_view algorithm) {
    return world().forced({algorithm_named(Collective::allreduce, algorithm)});
}

SCENARIO(a_large_allreduce_sends_the_least) { expect_least_traffic(world(), 16 * mebibyte); }

SCENARIO(hierarchical_allreduces_send_the_least) {
    for (const char* algorithm : {"hierarchical", "hierarchical_ring"}) {
        expect_least_traffic(allreduce_by(algorithm), 3 * mebibyte + 28);
    }
}

SCENARIO(recursive_doubling_sends_more) {
    const double miss =
        miss_of_least_traffic(allreduce_by("recursive_doubling"), Memory::host, mebibyte);
    expect(miss > tolerance, "its traffic passed for the minimum");
}

SCENARIO(warm_calls_between_nodes_take_no_gpu_memory) {
    for (const std::size_t bytes : bytes_of_each_size_class) {
        check_sum(bytes);
        check_sum(bytes);
        expect(gpu::count("allocations") == 0, "a warm call of {} bytes allocated", bytes);
    }
}

// In the segments of a job without GPUs, 512 KiB take 39 or more.
SCENARIO(device_messages_between_nodes_move_in_few_pieces) {
    for (const Collective collective :
         {Collective::allreduce, Collective::bcast, Collective::reduce}) {
        for (const std::size_t bytes : {mebibyte / 2, 4 * mebibyte}) {
            TestCase test_case(world(), Call{collective, bytes / sizeof(float)}.on(Memory::device));
            test_case.start();
            test_case.finish();
            test_case.refill();
            gpu::reset_counts();
            test_case.start();
            test_case.wait();
            const std::uint64_t operations = gpu::count("operations");
            test_case.verify();
            const std::uint64_t passes = collective == Collective::allreduce ? 2 : 1;
            expect(operations <= 3 * passes * bytes / (128 << 10),
                   "{} of {} bytes took {} launches and copies", name_of(collective), bytes,
                   operations);
        }
    }
}

// For the scenarios that follow it.
SCENARIO(the_pml_is_gpu_aware) { make_pml_gpu_aware(); }

// With one rank on each node, and gpu_aware_pml set or not in each rank's environment.
SCENARIO(each_rank_decides_what_its_pml_gets) {
    const char* const setting = std::getenv("OMPI_MCA_coll_gpu_tuned_gpu_aware_pml");
    const bool is_set = setting != nullptr && *setting == '1';
    run(world(), {Collective::barrier});  // the set-up's messages are host memory
    for (const Collective collective :
         {Collective::allreduce, Collective::bcast, Collective::allgather, Collective::alltoall}) {
        for (const std::size_t count : {1, 600'000}) {
            const PmlTraffic traffic =
                pml_traffic_of([&] { run(world(), Call{collective, count}.on(Memory::device)); });
            constexpr std::size_t header_bytes = 48;
            expect((traffic.device_messages > 0) == is_set &&
                       (is_set ? traffic.longest_host_send <= header_bytes
                               : traffic.host_messages > 0),
                   "the PML got {} messages in device memory and {} in host memory",
                   traffic.device_messages, traffic.host_messages);
        }
    }
}

}  // namespace
}  // namespace gpu_tuned::test
