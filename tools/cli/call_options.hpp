// The options with which explain and topo describe a call.
#pragma once

#include "cli/command.hpp"
#include "cli/job_environment.hpp"

namespace gpu_tuned::tools {

struct CallOptions {
    std::optional<Collective> collective;
    std::optional<std::uint64_t> bytes;
    int root = 0;
    int element_bytes = 4;
    bool non_commutative = false;
    bool persistent = false;
    MemoryKind memory = MemoryKind::host;
    bool reproducible = false;
    std::string rules;
    std::string architecture;
    bool no_gpu = false;

    Option collective_option(std::string_view help);
    Options other_options(std::string_view help_on_bytes);

    // Needs a collective. Throws UsageError.
    [[nodiscard]] Query query(int ranks, int nodes) const;
    [[nodiscard]] JobSettings settings(bool has_gpus) const {
        return settings_from_environment({rules, architecture, has_gpus});
    }
};

}  // namespace gpu_tuned::tools
