#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gpu_tuned {

// The collective operations. The values are coll/tuned's ids, which its rule files use.
enum class Collective : std::uint8_t {
    allgather,
    allgatherv,
    allreduce,
    alltoall,
    alltoallv,
    alltoallw,
    barrier,
    bcast,
    exscan,
    gather,
    gatherv,
    reduce,
    reduce_scatter,
    reduce_scatter_block,
    scan,
    scatter,
    scatterv,
    reduce_local,  // has no id in coll/tuned
    // These have one algorithm, and so neither rules nor parameters.
    neighbor_allgather,
    neighbor_allgatherv,
    neighbor_alltoall,
    neighbor_alltoallv,
    neighbor_alltoallw,
};

// Those that rules and parameters can name.
inline constexpr std::array<std::string_view, 18> collective_names{
    "allgather",      "allgatherv",
    "allreduce",      "alltoall",
    "alltoallv",      "alltoallw",
    "barrier",        "bcast",
    "exscan",         "gather",
    "gatherv",        "reduce",
    "reduce_scatter", "reduce_scatter_block",
    "scan",           "scatter",
    "scatterv",       "reduce_local"};

inline constexpr std::size_t collective_count = collective_names.size();

inline constexpr std::array<std::string_view, 5> neighbourhood_collective_names{
    "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv",
    "neighbor_alltoallw"};

inline constexpr std::size_t served_collective_count =
    collective_count + neighbourhood_collective_names.size();

constexpr std::size_t index_of(Collective collective) {
    return static_cast<std::size_t>(collective);
}

constexpr bool is_among_neighbours(Collective collective) {
    return collective >= Collective::neighbor_allgather;
}

// The same block goes to every neighbour.
constexpr bool sends_one_block(Collective collective) {
    using enum Collective;
    return collective == neighbor_allgather || collective == neighbor_allgatherv;
}

constexpr bool has_root(Collective collective) {
    using enum Collective;
    return collective == bcast || collective == reduce || collective == gather ||
           collective == gatherv || collective == scatter || collective == scatterv;
}

// In these, every rank needs something of every other.
constexpr bool all_ranks_wait(Collective collective) {
    using enum Collective;
    return collective == allreduce || collective == barrier || collective == allgather ||
           collective == alltoall || collective == reduce_scatter_block;
}

constexpr bool has_op(Collective collective) {
    using enum Collective;
    return collective == allreduce || collective == reduce || collective == reduce_local ||
           collective == reduce_scatter || collective == reduce_scatter_block ||
           collective == scan || collective == exscan;
}

// Each buffer is the whole message, whose size one count gives.
constexpr bool moves_whole_buffers(Collective collective) {
    using enum Collective;
    return collective == allreduce || collective == reduce || collective == bcast ||
           collective == scan || collective == exscan;
}

constexpr bool ranks_know_all_counts(Collective collective) {
    using enum Collective;
    return collective != alltoallv && collective != alltoallw && collective != gatherv &&
           collective != scatterv && !is_among_neighbours(collective);
}

constexpr std::string_view name_of(Collective collective) {
    return is_among_neighbours(collective)
               ? neighbourhood_collective_names[index_of(collective) - collective_count]
               : collective_names[index_of(collective)];
}

}  // namespace gpu_tuned
