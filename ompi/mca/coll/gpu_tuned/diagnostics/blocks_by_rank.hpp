#pragma once

#include "schedule/shape.hpp"

namespace gpu_tuned {

// A shape's blocks with one for each rank. Among neighbours, that is the sum over its edges.
struct BlocksByRank {
    BlocksByRank() = default;
    explicit BlocksByRank(const Shape& shape) { assign(shape); }

    void assign(const Shape& shape);

    Blocks sent;
    Blocks received;

private:
    std::vector<std::size_t> sums_;
};

}  // namespace gpu_tuned
