#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bridge/comm_info.hpp"
#include "node/node_group.hpp"
#include "plan/rule_cache.hpp"
#include "topology/topo_ranks.hpp"

namespace gpu_tuned {

// What decides how a call runs, and so must be the same on all ranks.
struct CommonSettings {
    // 0 if they are those of `agreed`.
    [[nodiscard]] std::uint32_t digest_unless(const CommonSettings& agreed) const;

    std::shared_ptr<const RuleSet> rules;
    ForcedTable forced{};
    bool device_flags = false;
    bool check_arguments = false;
    bool reproducible = false;
};

// What a context needs to know of its communicator before it can run a call.
struct CommConfig {
    // When the context improves on it by a Bootstrap.
    enum class Bootstraps : std::uint8_t { never, when_all_ranks_wait, in_first_call };

    // For a communicator that cannot inherit: the network alone, and this rank's own settings.
    static CommConfig without_bootstrap(const CommInfo& comm, const RuleCache& rules,
                                        bool has_changed_settings);

    std::vector<int> nodes;             // a label for each rank
    std::vector<TopoRanks> topo_ranks;  // for each rank, or for none
    CommonSettings settings;
    // Of settings that the ranks have not compared. It is part of each call's signature, so ranks
    // that differ get an error, and never run different algorithms.
    std::uint32_t unverified_settings = 0;
    std::shared_ptr<NodeGroup> node_group;  // null without shared memory
    std::size_t region_index = 0;
    bool job_has_gpus = false;  // so far; if not, no rule file was looked for
    bool is_inherited = false;  // from the job; then a Bootstrap leaves the shared memory as it is
    std::optional<MemoryKind> memory{};  // of all the context's calls, if the ranks know that
    Bootstraps bootstraps = Bootstraps::never;
};

}  // namespace gpu_tuned
