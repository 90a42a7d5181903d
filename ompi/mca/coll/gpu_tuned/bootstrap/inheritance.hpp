// The ranks of a job bootstrap once, in MPI_Init. A communicator among them works its CommConfig
// out from the result, and so needs no exchange of its own.
#pragma once

#include <memory>
#include <vector>

#include "bootstrap/comm_config.hpp"

namespace gpu_tuned {

// What the ranks of MPI_COMM_WORLD have agreed on.
struct JobConfig {
    CommConfig world;                  // with no NodeGroup
    CommonSettings own;                // this rank's three flags at the time
    std::shared_ptr<NodeArena> arena;  // null if the node has none
    bool forced_parameters_agree = false;
    // Which GPU a rank takes is not known until later, and decides on rings and on the rule file.
    bool may_use_gpus = false;
};

class Inheritance {
public:
    // Made with the communicator, on all its ranks. `job` may be null. If they know that some rank
    // `has_changed_settings` since, they compare those again.
    Inheritance(const CommInfo& comm, const RuleCache& rules, std::shared_ptr<const JobConfig> job,
                bool has_changed_settings = false);

    [[nodiscard]] CommConfig for_blocking_calls() const { return config(0); }
    [[nodiscard]] CommConfig for_non_blocking_calls() const { return config(1); }
    [[nodiscard]] CommConfig for_id_rounds() const;
    // All ranks must ask in the same order.
    [[nodiscard]] CommConfig for_next_persistent_request();

private:
    [[nodiscard]] CommConfig config(std::size_t region_index) const;
    [[nodiscard]] CommonSettings settings() const;

    const CommInfo& comm_;
    const RuleCache& rules_;
    std::shared_ptr<const JobConfig> job_;  // null if there is nothing to inherit
    bool has_changed_settings_;
    std::shared_ptr<NodeGroup> node_group_;
    std::uint64_t persistent_requests_ = 0;
};

// The entries of some ranks, in the same orders, with the gaps that the others leave closed.
std::vector<TopoRanks> close_gaps(std::vector<TopoRanks> topo_ranks, const std::vector<int>& nodes);

}  // namespace gpu_tuned
