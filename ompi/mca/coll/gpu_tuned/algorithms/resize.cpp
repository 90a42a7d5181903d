#include "algorithms/resize.hpp"

#include <algorithm>
#include <array>

#include "algorithms/base/declarations.hpp"

namespace gpu_tuned {
namespace {

using namespace algorithms;

// A test compares each one's resized schedules with built ones.
constexpr std::array resizable{binary_tree,
                               binomial_tree,
                               chain,
                               direct_allgather,
                               direct_reduce_scatter,
                               flat_tree,
                               in_order_tree,
                               k_ary_tree,
                               k_nomial_tree,
                               linear_alltoall,
                               linear_blocks,
                               linear_scan,
                               local,
                               one_shot,
                               pairwise,
                               pipeline,
                               ring_pipeline,
                               recursive_doubling_allreduce,
                               recursive_doubling_exscan,
                               recursive_doubling_scan};

// How the two buffers are divided. Null for one that holds a single block or the whole message.
struct Division {
    const Blocks* input = nullptr;
    const Blocks* output = nullptr;
    bool sends_own_block = true;  // to every peer, and not that peer's

    [[nodiscard]] const Blocks* of(const Endpoint& local) const {
        return local.kind == Endpoint::Kind::input ? input : output;
    }
};

Division division_of(const Shape& shape) {
    using enum Collective;
    switch (shape.collective) {
        case allgather:
        case allgatherv:
        case gather:
        case gatherv:
            return {.output = &shape.received};
        case alltoall:
        case alltoallv:
        case alltoallw:
            return {&shape.sent, &shape.received, false};
        case scatter:
        case scatterv:
        case reduce_scatter:
        case reduce_scatter_block:
            return {.input = &shape.sent, .sends_own_block = false};
        default:
            return {};
    }
}

// The rank whose block a step moves, as the divided buffer counts them.
int owner_of_block(const Step& step, const Endpoint* ends, const Division& division, int rank) {
    const Endpoint& source = ends[0];
    const Endpoint& destination = ends[step.sources.count];
    if (source.is_peer()) {
        return step.sources.count == 1 ? source.peer : rank;
    }
    return destination.is_peer() && !division.sends_own_block ? destination.peer : rank;
}

}  // namespace

bool is_resizable(const Algorithm& algorithm, const AlgorithmParams& params) {
    return params.channels == 1 && std::ranges::find(resizable, algorithm.build) != resizable.end();
}

void resize_schedule(const Shape& shape, int rank, Schedule& schedule) {
    const Division division = division_of(shape);
    for (Step& step : schedule.steps) {
        step.bytes = shape.bytes;
        if (division.input == nullptr && division.output == nullptr) {
            continue;
        }
        Endpoint* ends = &schedule.endpoints[step.sources.first];
        const int owner = owner_of_block(step, ends, division, rank);
        for (Endpoint& end : std::span(ends, step.sources.count + step.destinations.count)) {
            if (const Blocks* blocks = end.is_peer() ? nullptr : division.of(end)) {
                end.offset = blocks->offset(owner);
                step.bytes = blocks->offset(owner + 1) - end.offset;
            }
        }
    }
}

}  // namespace gpu_tuned
