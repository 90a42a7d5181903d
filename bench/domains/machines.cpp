#include "domains/machines.hpp"

#include "topology/machine/node_layout.hpp"

namespace gpu_tuned::domains {

Job job_on(const NodeModel& node, Mapping mapping, int ranks) {
    const int packages = node.cores / node.cores_per_package;
    std::vector<Locality> places;
    std::vector<RankLocality> reported;
    for (int rank = 0; rank < (ranks > 0 ? ranks : node.cores); ++rank) {
        const int core = mapping == Mapping::by_package
                             ? rank % packages * node.cores_per_package + rank / packages
                             : rank;
        const auto number = [&](int cores) { return static_cast<std::int16_t>(core / cores); };
        places.push_back({number(node.cores_per_package), number(node.cores_per_numa_node),
                          number(node.cores_per_l3)});
        reported.push_back({.locality = mapping == Mapping::unbound ? Locality{} : places.back()});
    }
    return {places, Topology(0, std::vector<int>(places.size()), lay_out_node(reported, false))};
}

}  // namespace gpu_tuned::domains
