// Neighbourhood collectives on awkward topologies. staging.cpp has their datatypes and memory.
#include <array>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "support/gpu.hpp"
#include "support/sums.hpp"
#include "support/test_case.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;
using Ints = std::vector<int>;

constexpr int untouched = -1;

// A received block is the one with that index in its source's send buffer.
struct Origin {
    int rank;
    int block;
};

struct Graph {
    Communicator comm;
    int outdegree;
    std::vector<Origin> origins;
};

Graph dist_graph(const Ints& sources, const Ints& destinations, const Ints& sent_as) {
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(),
                                   MPI_UNWEIGHTED, static_cast<int>(destinations.size()),
                                   destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &handle);
    std::vector<Origin> origins;
    origins.reserve(sources.size());
    for (std::size_t block = 0; block < sources.size(); ++block) {
        origins.push_back({sources[block], sent_as[block]});
    }
    return {Communicator(handle), static_cast<int>(destinations.size()), origins};
}

// Each rank sends to the next one, and the last to nobody.
Graph chain(int ranks) {
    const int rank = world().rank();
    return dist_graph(rank > 0 && rank < ranks ? Ints{rank - 1} : Ints{},
                      rank + 1 < ranks ? Ints{rank + 1} : Ints{}, {0});
}

// All ranks on the first of two periodic axes. If not `crosses`, an axis with one neighbour keeps
// the order of its blocks.
Graph torus(bool crosses) {
    const int rank = world().rank();
    const int size = world().size();
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, std::array{size, 1}.data(), std::array{1, 1}.data(), 0,
                    &handle);
    const int first = crosses || size > 2 ? 1 : 0;
    const int second = crosses ? 1 : 0;
    return {Communicator(handle),
            4,
            {{(rank + size - 1) % size, first},
             {(rank + 1) % size, 1 - first},
             {rank, 2 + second},
             {rank, 3 - second}}};
}

int value_of(Origin origin, int index) {
    return (origin.rank * 16 + origin.block) * 100003 + index;
}

// An alltoallv with `room` between the blocks' starts, in which `count_of` gives their lengths.
template <class CountOf>
void exchange(const Graph& graph, Form form, Memory memory, int room, CountOf count_of,
              int spare = 0) {
    const auto indegree = static_cast<int>(graph.origins.size());
    const int most = std::max({graph.outdegree, indegree, 1});
    Ints sent(static_cast<std::size_t>(most) * room);
    Ints wanted(sent.size(), untouched);
    Ints sent_counts(most);
    Ints received_counts(most);
    Ints starts(most);
    for (int block = 0; block < most; ++block) {
        starts[block] = block * room;
        const Origin own{world().rank(), block};
        sent_counts[block] = count_of(own);
        std::iota(&sent[starts[block]], &sent[starts[block]] + room, value_of(own, 0));
        if (block < indegree) {
            const int count = count_of(graph.origins[block]);
            received_counts[block] = count + spare;
            std::iota(&wanted[starts[block]], &wanted[starts[block]] + count,
                      value_of(graph.origins[block], 0));
        }
    }
    Allocation input(memory, sent.size() * sizeof(int));
    Allocation output(memory, sent.size() * sizeof(int));
    input.write(0, sent);
    const auto call = [&](auto function, auto... more) {
        function(input.data(), sent_counts.data(), starts.data(), MPI_INT, output.data(),
                 received_counts.data(), starts.data(), MPI_INT, graph.comm.handle(), more...);
    };
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == Form::persistent) {
        call(PERSISTENT(Neighbor_alltoallv), MPI_INFO_NULL, &request);
    }
    for (int time = 0; time < 2; ++time) {
        output.write(0, Ints(sent.size(), untouched));
        expect_served(neighbor_alltoallv, 1, [&] {
            if (form == Form::blocking) {
                call(MPI_Neighbor_alltoallv);
            } else if (form == Form::nonblocking) {
                call(MPI_Ineighbor_alltoallv, &request);
            } else {
                MPI_Start(&request);
            }
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        });
        expect(output.read<int>(0, wanted.size()) == wanted, "blocks of up to {} ints are wrong",
               room);
    }
    if (form == Form::persistent) {
        MPI_Request_free(&request);
    }
}

// Every third block is empty, and then none is.
void exchange_all_sizes(const Graph& graph, Form form) {
    for (const int room : {6, 40, 400, 90000}) {
        exchange(graph, form, device_if_any(), room,
                 [&](Origin origin) { return (origin.rank + origin.block) % 3 * room / 2; });
        exchange(graph, form, Memory::host, room, [&](Origin) { return room; });
    }
}

void expect_sum_of_ranks(const Communicator& comm) {
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm.handle());
    expect(sum == world().size(), "the sum is {}", sum);
}

SCENARIO(short_periodic_axes) {
    const bool is_strict = std::getenv("OMPI_MCA_coll_gpu_tuned_strict") != nullptr;
    for (const Form form : all_forms) {
        exchange_all_sizes(torus(form == Form::blocking || is_strict), form);
    }
}

SCENARIO(many_edges_to_one_peer) {
    const int rank = world().rank();
    const int next = (rank + 1) % world().size();
    const int previous = (rank + world().size() - 1) % world().size();
    const Graph graph =
        dist_graph({rank, previous, previous, previous, rank, previous, previous},
                   {next, next, rank, next, next, next, rank}, {2, 0, 1, 3, 6, 4, 5});
    for (const Form form : all_forms) {
        exchange_all_sizes(graph, form);
    }
    expect_sum_of_ranks(graph.comm);
}

// The requests and plans of one topology are used again for the next, with the same counts.
SCENARIO(a_request_follows_its_own_topology) {
    const int rank = world().rank();
    const int size = world().size();
    for (int distance = 0; distance < 2 * size; ++distance) {
        const int source = (rank + 2 * size - distance) % size;
        const Graph graph = dist_graph({source}, {(rank + distance) % size}, {0});
        int received = untouched;
        expect_served(neighbor_alltoall, 1, [&] {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Ineighbor_alltoall(&rank, 1, MPI_INT, &received, 1, MPI_INT, graph.comm.handle(),
                                   &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        });
        expect(received == source, "it heard from rank {}, and not {}", received, source);
        received = untouched;
        MPI_Neighbor_alltoall(&rank, 1, MPI_INT, &received, 1, MPI_INT, graph.comm.handle());
        expect(received == source, "its blocking call heard from rank {}", received);
    }
}

// Open MPI does not pass the last rank's calls on.
SCENARIO(a_rank_without_neighbours_gives_no_counts) {
    const int rank = world().rank();
    const Graph graph = chain(world().size() - 1);
    const int count = rank + 1 < world().size() ? 1 : 0;
    for (int round = 0; round < 200; ++round) {
        const int sent = 1000 * rank + round;
        int received = untouched;
        expect_served(round % 2 == 0 ? neighbor_allgather : neighbor_alltoall, count, [&] {
            (round % 2 == 0 ? MPI_Neighbor_allgather : MPI_Neighbor_alltoall)(
                &sent, count, MPI_INT, &received, count, MPI_INT, graph.comm.handle());
        });
        expect(received == (graph.origins.empty() ? untouched : sent - 1000), "it got {}",
               received);
        if (round % 70 == 69) {
            expect_sum_of_ranks(graph.comm);
        } else if (round % 50 == 25) {
            exchange(graph, Form::blocking, Memory::host, 3, [](Origin) { return 3; });
        }
    }
}

// The last rank makes its calls only once the first has ended all its own.
SCENARIO(a_call_waits_only_for_neighbours) {
    const int last = world().size() - 1;
    for (const Form form : all_forms) {
        const Graph graph = chain(last);
        MPI_Recv(nullptr, 0, MPI_INT, world().rank() == last ? 0 : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        for (int round = 0; round < (form == Form::persistent ? 2 : 100); ++round) {
            exchange(graph, form, device_if_any(), 5, [](Origin) { return 5; });
        }
        MPI_Send(nullptr, 0, MPI_INT, world().rank() == 0 ? last : MPI_PROC_NULL, 0,
                 MPI_COMM_WORLD);
        expect_sum_of_ranks(graph.comm);
    }
}

// The middle rank has a long block, and so the other protocol, on one edge with a short one too.
SCENARIO(the_ends_of_an_edge_differ_in_protocol) {
    exchange(chain(world().size()), Form::blocking, device_if_any(), 1000,
             [](Origin origin) { return origin.rank == 1 ? 1000 : 25; });
    exchange(chain(world().size()), Form::blocking, device_if_any(), 1000,
             [](Origin origin) { return origin.rank == 1 ? 25 : 1000; });
}

SCENARIO(neighbours_leave_room_spare) {
    const Graph graph = torus(true);
    for (const int room : {8, 90000}) {
        exchange(graph, Form::blocking, device_if_any(), room, [&](Origin) { return room - 3; }, 2);
    }
}

SCENARIO(neighbours_exchange_between_gpus) {
    constexpr int count = 1 << 18;
    const Graph graph = torus(true);
    const Allocation input(Memory::device, sizeof(int) * 4 * count);
    const Allocation output(Memory::device, sizeof(int) * 4 * count);
    gpu::reset_counts();
    MPI_Neighbor_alltoall(input.data(), count, MPI_INT, output.data(), count, MPI_INT,
                          graph.comm.handle());
    expect(gpu::bytes_through_host() < 4096, "{} bytes went through the host",
           gpu::bytes_through_host());
}

// These three end in an error or a report.
void send_and_expect(int sent, int expected) {
    const Graph graph = torus(true);
    const Ints input(64);
    Ints output(64);
    const Ints starts{0, 16, 32, 48};
    MPI_Neighbor_alltoallv(input.data(), Ints{sent, sent, 0, 0}.data(), starts.data(), MPI_INT,
                           output.data(), Ints{expected, expected, 0, 0}.data(), starts.data(),
                           MPI_INT, graph.comm.handle());
}

SCENARIO(a_neighbour_sends_too_much) { send_and_expect(5, 4); }

SCENARIO(neighbours_send_nothing) { send_and_expect(0, 4); }

SCENARIO(a_neighbour_is_late) {
    const Graph graph = chain(2);
    std::this_thread::sleep_for(std::chrono::milliseconds(world().rank() == 0 ? 1600 : 0));
    const int sent = 7;
    int received = 7 * (1 - world().rank());
    MPI_Neighbor_alltoall(&sent, 1, MPI_INT, &received, 1, MPI_INT, graph.comm.handle());
    expect(received == sent, "it got {}", received);
}

}  // namespace
}  // namespace gpu_tuned::test
