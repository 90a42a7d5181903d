// The ranks of a job bootstrap once, in MPI_Init. A communicator among them works its CommConfig
// out from the result, and so needs no exchange of its own.
#pragma once

#include <memory>
#include <vector>

#include "bootstrap/comm_config.hpp"

namespace gpu_tuned {

// Where a context's region is.
struct RegionPlace {
    std::shared_ptr<NodeGroup> group;  // null without shared memory
    std::size_t index = 0;
};

// What the ranks of MPI_COMM_WORLD have agreed on.
struct JobConfig {
    CommConfig world;                  // with no NodeGroup
    CommonSettings own;                // this rank's three flags at the time
    std::shared_ptr<NodeArena> arena;  // null if the node has none
    bool forced_parameters_agree = false;
    // By coll_gpu_tuned_strict, at its first collective. Nothing is inherited then.
    bool must_abort = false;
    // Which GPU a rank takes is not known until later, and decides on rings and on the rule file.
    bool may_use_gpus = false;
    ProfileLevel profile_level = ProfileLevel::off;
};

// The contexts that a communicator has one of, each with a region of its own.
enum class ContextKind : std::uint8_t { blocking, non_blocking, id_rounds };

class Inheritance {
public:
    // Made with the communicator, on all its ranks. `job` may be null. If they know that some rank
    // `has_changed_settings` since, they compare those again. `earlier` is null, or of a freed
    // communicator with the same ranks.
    Inheritance(const CommInfo& comm, const RuleCache& rules, std::shared_ptr<const JobConfig> job,
                bool has_changed_settings = false,
                const std::shared_ptr<KeyHold>& earlier = nullptr);

    [[nodiscard]] bool inherits() const { return job_ != nullptr; }
    [[nodiscard]] std::shared_ptr<KeyHold> key_hold() const {
        return node_group_ ? node_group_->hold() : nullptr;
    }
    // All that differs between the CommConfigs of communicators with the same ranks and parameters.
    [[nodiscard]] RegionPlace place_of(ContextKind kind) const {
        return {node_group_, static_cast<std::size_t>(kind)};
    }

    [[nodiscard]] CommConfig for_blocking_calls() const { return config(ContextKind::blocking); }
    [[nodiscard]] CommConfig for_non_blocking_calls() const {
        return config(ContextKind::non_blocking);
    }
    [[nodiscard]] CommConfig for_id_rounds() const;
    // All ranks must ask in the same order.
    [[nodiscard]] CommConfig for_next_persistent_request();

private:
    [[nodiscard]] CommConfig config(ContextKind kind) const;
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
