// Made-up nodes with many cores, and jobs that fill them.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "topology/machine/machine.hpp"
#include "topology/topology.hpp"

namespace gpu_tuned::domains {

struct NodeModel {
    std::string_view name;
    int cores;
    int cores_per_package;
    int cores_per_numa_node;
    int cores_per_l3;
};

// Like an EPYC 7763 and two EPYC 9654 with NPS4, and two Xeon 8592+ with SNC2.
inline constexpr std::array<NodeModel, 3> node_models{
    {{"epyc64", 64, 64, 16, 8}, {"xeon128", 128, 64, 32, 64}, {"epyc192", 192, 96, 24, 8}}};

// Which core a rank runs on: the next one, one of the next package, or the next one unknown to it.
enum class Mapping : std::uint8_t { by_core, by_package, unbound };
inline constexpr std::array<std::string_view, 3> mapping_names{"by_core", "by_package", "unbound"};

struct Job {
    std::vector<Locality> places;  // where each rank really is
    Topology topology;             // what the ranks know of that
};

// With a rank for each core, unless `ranks` says otherwise.
Job job_on(const NodeModel& node, Mapping mapping, int ranks = 0);

}  // namespace gpu_tuned::domains
