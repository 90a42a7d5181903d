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
            return {&shape.sent, &shape.received};
        case scatter:
        case scatterv:
        case reduce_scatter:
        case reduce_scatter_block:
            return {.input = &shape.sent};
        default:
            return {};
    }
}

// The rank whose block a step moves. A divided input has a block for each receiver.
int owner_of_block(const Step& step, const Endpoint* ends, const Division& division, int rank) {
    if (step.sources.count > 1) {
        return rank;
    }
    if (ends[0].is_peer()) {
        return ends[0].peer;
    }
    return ends[1].is_peer() && division.input != nullptr ? ends[1].peer : rank;
}

}  // namespace

bool is_resizable(const Algorithm& algorithm, const AlgorithmParams& params) {
    return params.channels == 1 && std::ranges::find(resizable, algorithm.build) != resizable.end();
}

void resize_schedule(const Shape& shape, int rank, Schedule& schedule) {
    const Division division = division_of(shape);
    if (division.input == nullptr && division.output == nullptr) {
        for (Step& step : schedule.steps) {
            step.bytes = shape.bytes;
        }
        return;
    }
    const std::array<const Blocks*, 4> blocks_by_kind{division.input, division.output};
    for (Endpoint* end = schedule.endpoints.data(); Step& step : schedule.steps) {
        const int owner = owner_of_block(step, end, division, rank);
        std::size_t bytes = shape.bytes;
        for (auto left = step.sources.count + step.destinations.count; left > 0; --left, ++end) {
            if (const Blocks* blocks = blocks_by_kind[static_cast<std::size_t>(end->kind)]) {
                bytes = blocks->bytes(owner);
                end->offset = blocks->offset(owner);
            }
        }
        step.bytes = bytes;
    }
}

}  // namespace gpu_tuned
