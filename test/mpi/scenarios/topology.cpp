// Calls that follow the machine. The job describes an MI250X node, by a file or by the simulator's
// links, unless a scenario says otherwise.
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>

#include "mpi_job/gpu_runtime.hpp"
#include "support/gpu.hpp"
#include "support/sums.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

constexpr int dies = 8;

bool have_a_link(int one, int other) {
    constexpr std::array<std::array<int, 3>, dies> neighbours{
        {{1, 2, 6}, {0, 3, 5}, {0, 3, 4}, {1, 2, 7}, {2, 5, 6}, {1, 4, 7}, {0, 4, 7}, {3, 5, 6}}};
    return std::ranges::count(neighbours.at(one), other) > 0;
}

Communicator with_rings(int channels) {
    return world().forced({algorithm_named(allreduce, "ring"), Protocol::simple, channels});
}

// Prints how many pairs of GPUs a sum used, with and without a direct link.
void trace_sum(const Communicator& comm, std::size_t count = 64 << 10) {
    const Call call = Call{.count = count}.on(Memory::device);
    TestCase test_case(comm, call);
    gpu::reset_counts();
    expect_served(allreduce, 1, [&] {
        test_case.start();
        test_case.wait();
    });
    std::uint64_t used = 0;
    for (int pair = 0; pair < dies * dies; ++pair) {
        const std::string name = fmt::format("bytes_link_{}_{}", pair / dies, pair % dies);
        used |= pair / dies != pair % dies && gpu::count(name.c_str()) > 0 ? 1ULL << pair : 0;
    }
    test_case.verify();
    comm.check_algorithm(call);

    for (const std::uint64_t of_rank : values_of_all_ranks(used)) {
        used |= of_rank;
    }
    std::array<int, 2> pairs{};
    for (int pair = 0; pair < dies * dies; ++pair) {
        pairs.at(have_a_link(pair / dies, pair % dies) ? 1 : 0) +=
            static_cast<int>(used >> pair & 1);
    }
    if (comm.rank() == 0) {
        std::printf("hops: %d direct, %d not\n", pairs[1], pairs[0]);
    }
}

SCENARIO(trace_one_ring) { trace_sum(with_rings(1)); }

SCENARIO(trace_many_rings) { trace_sum(with_rings(4)); }

SCENARIO(trace_a_medium_and_a_large_default_sum) {
    const Communicator comm = world().duplicate();
    trace_sum(comm);
    trace_sum(comm, (8 << 20) + 64);
}

// Neighbouring ranks then have no link.
SCENARIO(take_shuffled_gpus) {
    constexpr std::array<int, dies> gpus{0, 3, 4, 1, 6, 5, 2, 7};
    gpu_runtime().select(gpus.at(world_rank() % dies) % gpu_runtime().gpu_count());
}

SCENARIO(trace_a_ring_set_up_before_gpus_are_chosen) {
    gpu_runtime().select(0);
    const Communicator comm = with_rings(1);
    run(comm, Call{.count = 1});
    gpu_runtime().select(world_rank() % gpu_runtime().gpu_count());
    trace_sum(comm);
}

// With several roots and channels, which change the leaders.
SCENARIO(trees_follow_the_levels) {
    for (const Collective collective : {allreduce, reduce, bcast}) {
        const Communicator comm = world().forced({algorithm_named(collective, "tree"), {}, 2});
        Call call = Call{.collective = collective, .count = 5000}.on(options().gpus ? Memory::device
                                                                                    : Memory::host);
        run(comm, call);
        call.root = collective == allreduce ? 0 : comm.size() - 2;
        run(comm, call);
    }
}

SCENARIO(rings_follow_the_links) {
    run(with_rings(4), Call{.count = 5000}.on(options().gpus ? Memory::device : Memory::host));
}

Operation first_operand() {
    const auto copy = [](void* left, void* right, int* count, MPI_Datatype* /*type*/) {
        std::memcpy(right, left, *count * sizeof(int));
    };
    Operation operation = predefined_operation(MPI_SUM, MPI_INT);
    operation.name = "first operand";
    operation.commutative = false;
    operation.handle = std::make_shared<MPI_Op>();
    MPI_Op_create(copy, 0, operation.handle.get());
    operation.combine = [](const std::byte* left, std::byte* right) {
        std::memcpy(right, left, sizeof(int));
    };
    return operation;
}

// The two calls have one shape and one choice, but different trees. A rank with host buffers sees
// no reason to translate the first for a kernel, so the others must not keep theirs.
SCENARIO(trees_follow_the_op) {
    const Communicator comm = world().forced({algorithm_named(allreduce, "tree")});
    Call ordered{.count = 5000, .operation = first_operand()};
    run(comm, ordered.on(comm.rank() % 2 == 0 ? Memory::host : Memory::device));
    MPI_Op_free(ordered.operation.handle.get());
    run(comm, Call{.count = 5000}.on(Memory::device));
}

// A counter starts when it is first read.
SCENARIO(print_in_kernel_calls) {
    if (world_rank() == 0) {
        std::printf("%llu in a kernel\n", read_counter("in_kernel_calls"));
    }
}

// hwloc complains of this variable whenever it explores, and names its value.
void mark_explorations(const char* mark) {
    setenv("HWLOC_SYNTHETIC", mark, 1);
    setenv("HWLOC_SYNTHETIC_VERBOSE", "1", 1);
}

SCENARIO(set_up_unbound_and_then_bound) {
    cpu_set_t cpus;
    const bool is_unbound = sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
                            CPU_COUNT(&cpus) == sysconf(_SC_NPROCESSORS_ONLN);
    if (total_of_all_ranks(is_unbound && CPU_COUNT(&cpus) > 1 ? 0 : 1) > 0) {
        std::puts("no binding is possible, or it is given");
        return;
    }
    mark_explorations("xx_unbound");
    run(with_rings(1), Call{.count = 1000});

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    expect(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "cannot bind");
    mark_explorations("xx_unused");
    const Communicator first = with_rings(1);
    mark_explorations("xx_first");
    run(first, Call{.count = 1000});
    mark_explorations("xx_second");
    run(with_rings(2), Call{.count = 1000});
}

std::vector<std::span<char>> arena_mappings() {
    std::vector<std::span<char>> mappings;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        void* start = nullptr;
        void* end = nullptr;
        if (line.find("/memfd:gpu_tuned-arena") != std::string::npos &&
            std::sscanf(line.c_str(), "%p-%p", &start, &end) == 2) {
            mappings.emplace_back(static_cast<char*>(start), static_cast<char*>(end));
        }
    }
    return mappings;
}

bool prefers_first_numa_node(const char* page) {
    int mode = 0;
    std::array<unsigned long, 16> nodes{};
    return syscall(SYS_get_mempolicy, &mode, nodes.data(), 8 * sizeof nodes, page, MPOL_F_ADDR) ==
               0 &&
           mode == MPOL_PREFERRED && nodes.front() == 1;
}

// Rank k is bound to processor k, which the description with two packages has on NUMA node k. The
// real machine need not have the second.
SCENARIO(slots_prefer_their_writers_numa_node) {
    if (total_of_all_ranks(syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0) == 0 ? 1 : 0) < 2) {
        std::puts("no memory policies here");
        return;
    }
    constexpr int bytes = 4096;
    const auto mark_of = [](int root) { return std::vector<char>(bytes, root == 0 ? 'a' : 'b'); };
    for (const int root : {0, 1}) {
        std::vector<char> data = world().rank() == root ? mark_of(root) : std::vector<char>(bytes);
        expect_served(bcast, 1,
                      [&] { MPI_Bcast(data.data(), bytes, MPI_CHAR, root, world().handle()); });
        expect(data == mark_of(root), "the data did not arrive");
    }
    for (const int root : {0, 1}) {
        const char* slot = nullptr;
        for (const std::span<char> mapping : arena_mappings()) {
            const auto found = std::ranges::search(mapping, mark_of(root));
            slot = found.empty() ? slot : found.data();
        }
        expect(slot != nullptr, "rank {}'s data is in no slot", root);
        expect(prefers_first_numa_node(slot) == (root == 0), "rank {}'s slot is misplaced", root);
    }
}

}  // namespace
}  // namespace gpu_tuned::test
