// Inter-communicator collectives, which stock modules run on staged buffers, and neighbourhood
// collectives, with all kinds of datatypes and memory.
#include <array>
#include <numeric>

#include "support/datatypes.hpp"
#include "support/gpu.hpp"
#include "support/job.hpp"
#include "support/random.hpp"
#include "support/staged_test_case.hpp"
#include "support/test_case.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

constexpr std::array among_neighbours{allgather, allgatherv, alltoall, alltoallv, alltoallw};
constexpr std::array between_groups{allgather, allgatherv, allreduce,      alltoall,
                                    alltoallv, alltoallw,  bcast,          gather,
                                    gatherv,   reduce,     reduce_scatter, reduce_scatter_block,
                                    scatter,   scatterv};

struct OwnedPeers : Peers {
    OwnedPeers(Peers peers) : Peers(std::move(peers)), owner(comm) {}
    Communicator owner;
};

// The odd ranks and the even ones.
Peers two_groups() {
    const int side = world().rank() % 2;
    Peers peers;
    for (int rank = 0; rank < world().size(); ++rank) {
        (rank % 2 == side ? peers.own_group : peers.sources).push_back(rank);
    }
    peers.destinations = peers.sources;
    MPI_Intercomm_create(world().split(side, 0).handle(), 0, MPI_COMM_WORLD, 1 - side, 0,
                         &peers.comm);
    return peers;
}

// A line with two ends, and a second axis on which nobody has a neighbour.
Peers line() {
    const int rank = world().rank();
    const std::array lengths{world().size(), 1};
    const std::array periodic{0, 0};
    Peers peers;
    MPI_Cart_create(MPI_COMM_WORLD, 2, lengths.data(), periodic.data(), 0, &peers.comm);
    peers.sources = peers.destinations = {rank > 0 ? rank - 1 : MPI_PROC_NULL,
                                          rank + 1 < lengths[0] ? rank + 1 : MPI_PROC_NULL,
                                          MPI_PROC_NULL, MPI_PROC_NULL};
    return peers;
}

// MPI_Cart_sub adds the topology after the modules have been chosen.
Peers ring() {
    const int rank = world().rank();
    const int size = world().size();
    const std::array lengths{1, size};
    const std::array second_axis{0, 1};
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, lengths.data(), second_axis.data(), 0, &grid);
    Peers peers;
    MPI_Cart_sub(grid, second_axis.data(), &peers.comm);
    MPI_Comm_free(&grid);
    peers.sources = peers.destinations = {(rank + size - 1) % size, (rank + 1) % size};
    return peers;
}

// Rank 0 is the hub.
Peers star() {
    const int spokes = world().size() - 1;
    std::vector<int> ends(spokes + 1);
    std::iota(ends.begin(), ends.end(), spokes);
    std::vector<int> edges(spokes);
    std::iota(edges.begin(), edges.end(), 1);
    Peers peers;
    peers.sources = peers.destinations = world().rank() == 0 ? edges : std::vector{0};
    edges.resize(ends.back(), 0);
    MPI_Graph_create(MPI_COMM_WORLD, spokes + 1, ends.data(), edges.data(), 0, &peers.comm);
    return peers;
}

// Each rank sends to all higher ones, except the last rank, which has no neighbour at all.
Peers cascade() {
    const int rank = world().rank();
    const int last = world().size() - 1;
    Peers peers;
    for (int other = 0; other < last && rank < last; ++other) {
        if (other != rank) {
            (other < rank ? peers.sources : peers.destinations).push_back(other);
        }
    }
    MPI_Dist_graph_create_adjacent(
        MPI_COMM_WORLD, static_cast<int>(peers.sources.size()), peers.sources.data(),
        MPI_UNWEIGHTED, static_cast<int>(peers.destinations.size()), peers.destinations.data(),
        MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &peers.comm);
    return peers;
}

// Every type has six ints, because coll/inter takes the ranks' types to be of one size.
Type six_ints(Random& random, const Type& one) {
    switch (random.below(4)) {
        case 0:
            return contiguous(6, one);
        case 1:
            return strided(3, 2, 5, one);
        case 2:
            return interior(2, 3, one);
        default:
            return indexed({9, 2, 3, 7, 0, 5}, one);
    }
}

// Rounds 0 and 1 have all buffers in host and in device memory. Later, each rank has its own mix.
Call vary(Collective collective, Form form, int round, std::uint64_t seed) {
    Random shared{seed};
    Random own{seed, static_cast<std::uint64_t>(world().rank()), 1};
    const bool derived = round % 2 == 1;
    Call call{.collective = collective,
              .count = 6 * shared.pick<std::size_t>({1, 7, 700}),
              .form = form,
              .root = shared.below(world().size())};
    call.uneven_count = random_counts(seed, call.count / 6, 6, false);
    if (derived && has_op(collective)) {
        call.operation = matrix_sum(strided(2, 2, 3, matrix_entry()));
    }
    for (Side* side : {&call.send, &call.receive}) {
        if (round > 0 && options().gpus) {
            side->memory = round == 1 ? Memory::device
                                      : own.pick({Memory::host, Memory::device, Memory::device,
                                                  Memory::pinned, Memory::managed});
        }
        side->scattered = own.one_in(2);
        if (derived && !has_op(collective)) {
            side->type = six_ints(own, call.operation.type);
        }
        // In other reductions, one datatype describes both buffers.
        side->at_bottom = derived && (!has_op(collective) || collective == reduce) && own.one_in(3);
    }
    return call;
}

void run_staged(const Peers& peers, const Call& call, std::uint64_t seed) {
    StagedTestCase test_case(peers, call, seed);
    for (int time = 0; time < (call.form == Form::persistent ? 2 : 1); ++time) {
        test_case.refill();
        test_case.start();
        test_case.wait();
        test_case.verify();
    }
}

void run_all(const Peers& peers, std::span<const Collective> collectives, int rounds) {
    for (int round = 0; round < (options().full ? 5 * rounds : rounds); ++round) {
        for (const Collective collective : collectives) {
            for (const Form form : all_forms) {
                const std::uint64_t seed = Random{options().seed, world().next_seed()}.next();
                run_staged(peers, vary(collective, form, round, seed), seed);
            }
        }
    }
}

SCENARIO(inter_communicator_collectives) { run_all(OwnedPeers(two_groups()), between_groups, 6); }

SCENARIO(neighbourhood_collectives) {
    for (const auto topology : {line, ring, star, cascade}) {
        run_all(OwnedPeers(topology()), among_neighbours, 4);
    }
}

SCENARIO(inter_communicators_are_duplicated_and_merged) {
    const OwnedPeers original(two_groups());
    Peers copy = original;
    MPI_Comm_dup(original.comm, &copy.comm);
    run_all(OwnedPeers(copy), std::array{allreduce, gatherv}, 2);
    MPI_Barrier(original.comm);

    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(original.comm, world().rank() % 2, &merged);
    run(Communicator(merged), Call{allreduce, 1000}.on(device_if_any()));
}

// Each rank starts its calls only once the rank before it has returned from starting its own.
void start_in_turn(const Peers& peers) {
    const int rank = world().rank();
    StagedTestCase first(peers, Call{alltoall, 300000, Form::nonblocking}.on(Memory::device), 1);
    StagedTestCase second(peers, Call{allgather, 300000, Form::persistent}.on(Memory::device), 2);
    MPI_Recv(nullptr, 0, MPI_BYTE, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    first.start();
    second.start();
    MPI_Send(nullptr, 0, MPI_BYTE, rank + 1 < world().size() ? rank + 1 : MPI_PROC_NULL, 0,
             MPI_COMM_WORLD);
    for (StagedTestCase* test_case : {&second, &first}) {
        test_case->wait();
        test_case->verify();
    }
}

SCENARIO(a_start_does_not_wait_for_peers) {
    start_in_turn(OwnedPeers(two_groups()));
    start_in_turn(OwnedPeers(line()));
}

SCENARIO(handles_are_freed_while_staged) {
    for (const Collective collective : {allreduce, alltoallv}) {
        for (const Form form : {Form::nonblocking, Form::persistent}) {
            OwnedPeers peers(two_groups());
            Call call = vary(collective, form, 1, 1);
            call.uneven_count = nullptr;
            StagedTestCase test_case(peers, call, 1);
            if (form == Form::nonblocking) {
                test_case.start();
            }
            test_case.free_handles();
            peers.owner.free_handle();
            if (form == Form::persistent) {
                test_case.start();
            }
            test_case.wait();
            test_case.verify();
        }
    }
}

// Each block is larger than a chunk of the copy.
SCENARIO(staging_takes_a_few_runtime_calls) {
    constexpr int blocks = 1100000;
    const OwnedPeers peers(two_groups());
    Call call{alltoall, blocks};
    call.send.type = call.receive.type = strided(blocks, 1, 2, call.operation.type);
    StagedTestCase test_case(peers, call.on(Memory::device), 1);
    gpu::reset_counts();
    test_case.start();
    const std::uint64_t calls = gpu::count("copies") + gpu::count("launches");
    expect(calls > 0 && calls <= 16, "it took {} copies and launches", calls);
    test_case.verify();
}

// No host copy could span the distance between these objects.
SCENARIO(blocks_lie_in_host_and_device_memory) {
    constexpr int count = 1000;
    const OwnedPeers peers(ring());
    std::array<Allocation, 4> blocks{{{Memory::host, count},
                                      {Memory::device, count},
                                      {Memory::device, count},
                                      {Memory::host, count}}};
    std::array<MPI_Aint, 4> addresses{};
    for (int index = 0; index < 4; ++index) {
        blocks[index].write(0, Bytes(count, static_cast<std::byte>(4 * world().rank() + index)));
        MPI_Get_address(blocks[index].data(), &addresses[index]);
    }
    const std::array counts{count, count};
    const std::array<MPI_Datatype, 2> types{MPI_BYTE, MPI_BYTE};
    MPI_Neighbor_alltoallw(MPI_BOTTOM, counts.data(), addresses.data(), types.data(), MPI_BOTTOM,
                           counts.data(), &addresses[2], types.data(), peers.comm);
    for (const int side : {0, 1}) {
        const Bytes wanted(count, static_cast<std::byte>(4 * peers.sources[side] + 1 - side));
        expect(blocks[2 + side].read<std::byte>(0, count) == wanted, "block {} is wrong", side);
    }
}

}  // namespace
}  // namespace gpu_tuned::test
