// The rule files that a process has read, and the algorithms that its parameters force.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "bridge/process.hpp"
#include "decision/policy.hpp"
#include "rules/rule_file.hpp"

namespace gpu_tuned {

class RuleCache {
public:
    explicit RuleCache(const Process& process) : process_(process) {}

    // Loads the rule files that the parameters name, and logs what is wrong with them.
    void load_named();
    void clear();

    // With no rules if the parameters name none.
    [[nodiscard]] const LoadedRules& named(bool job_has_gpus) const;

    // The named files. If there are none, the file found for `gpu_architecture`, which is null in a
    // job without a GPU runtime. If `reports`, this rank reports the faults of a file that is new
    // to it.
    const LoadedRules& in_effect(const char* gpu_architecture, bool reports);

    // For a communicator that bootstrapped before a GPU runtime was loaded. Its ranks cannot change
    // their rules now, since they need not have loaded one at the same time.
    void report_found_too_late() const;

private:
    const Process& process_;
    std::optional<LoadedRules> named_;
    LoadedRules named_with_gpus_;
    std::mutex discovery_mutex_;
    std::map<std::string, LoadedRules> by_architecture_;
};

// The forced parameters as they are now.
ForcedTable forced_parameters(const Process& process);

}  // namespace gpu_tuned
