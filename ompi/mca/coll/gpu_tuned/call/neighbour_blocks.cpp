#include "call/neighbour_blocks.hpp"

#include <algorithm>
#include <stdexcept>

#include "bridge/guard.hpp"
#include "common/log.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

void divide(const gpu_tuned_buffer& buffer, std::span<const int> peers, ViewBuilder& view,
            FunctionRef<Datatype(void*)> datatype, Blocks& blocks) {
    const auto degree = static_cast<int>(peers.size());
    const auto count_of = [&](int block) -> std::size_t {
        if (peers[block] == Neighbourhood::nobody) {
            return 0;
        }
        return gpu_tuned_count_of(&buffer, block);
    };
    if (degree == 0) {  // Its arguments may be anything.
        blocks.assign_equal(0);
    } else if (buffer.datatypes != nullptr) {
        blocks.assign(degree, [&](int block) -> std::size_t {
            const std::size_t count = count_of(block);
            return count == 0 ? 0
                              : view.add(gpu_tuned_displacement_of(&buffer, block), count,
                                         datatype(buffer.datatypes[block]));
        });
    } else {
        const Datatype type = datatype(buffer.datatype);
        blocks.assign(degree, [&](int block) {
            return view.add(gpu_tuned_displacement_of(&buffer, block) * type->extent,
                            count_of(block), type);
        });
    }
}

std::vector<int> peers_from(const int* ranks, int degree, int size) {
    std::vector<int> peers(ranks, ranks + degree);
    for (int& peer : peers) {
        if (peer >= size) {
            throw std::invalid_argument(
                fmt::format("it names rank {}, but the communicator has {} ranks", peer, size));
        }
        peer = std::max(peer, Neighbourhood::nobody);
    }
    return peers;
}

bool has_axis_with_one_neighbour(std::span<const int> peers) {
    for (std::size_t left = 0; left + 1 < peers.size(); left += 2) {
        if (peers[left] == peers[left + 1] && peers[left] != Neighbourhood::nobody) {
            return true;
        }
    }
    return false;
}

}  // namespace

void translate_neighbour_blocks(const gpu_tuned_call& given, ViewBuilder input, ViewBuilder output,
                                FunctionRef<Datatype(void*)> datatype, Shape& shape) {
    if (given.neighbourhood == nullptr) {
        throw std::runtime_error("the communicator's topology could not be read");
    }
    if (given.in_place) {
        throw std::invalid_argument("a neighbourhood collective cannot take MPI_IN_PLACE");
    }
    const gpu_tuned_neighbourhood& edges = *given.neighbourhood;
    shape.neighbourhood = &edges;
    shape.neighbourhood_id = edges.id();
    divide(given.receive, edges.sources(), output, datatype, shape.received);
    if (!sends_one_block(shape.collective)) {
        divide(given.send, edges.destinations(), input, datatype, shape.sent);
        if (edges.departs_from_mpi) {
            warn_once_if(edges.rank == 0, "pairing",
                         "on a periodic axis of 1 or 2 ranks, a non-blocking or persistent "
                         "neighbourhood alltoall pairs blocks as Open MPI does, left with left; "
                         "set coll_gpu_tuned_strict for MPI-4's pairing, left with right");
        }
    } else if (!edges.outgoing().empty() || !edges.self_loops().empty()) {
        shape.bytes =
            input.add(0, static_cast<std::size_t>(given.send.count), datatype(given.send.datatype));
    }
}

}  // namespace gpu_tuned

gpu_tuned_neighbourhood* gpu_tuned_neighbourhood_create(const gpu_tuned_topology* topology) {
    using namespace gpu_tuned;
    using enum Neighbourhood::Pairing;
    gpu_tuned_neighbourhood* made = nullptr;
    guarded("reading a topology", [&] {
        made = new gpu_tuned_neighbourhood(
            topology->rank, peers_from(topology->sources, topology->indegree, topology->ranks),
            peers_from(topology->destinations, topology->outdegree, topology->ranks),
            topology->pairs_opposites ? opposite : in_order);
        made->rank = topology->rank;
        made->departs_from_mpi =
            topology->departs_from_mpi && has_axis_with_one_neighbour(made->sources());
    });
    return made;
}

void gpu_tuned_neighbourhood_destroy(gpu_tuned_neighbourhood* neighbourhood) {
    delete neighbourhood;
}
