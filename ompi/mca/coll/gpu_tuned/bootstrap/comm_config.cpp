#include "bootstrap/comm_config.hpp"

#include <algorithm>
#include <tuple>

#include "rules/model/fingerprint.hpp"

namespace gpu_tuned {

std::uint32_t CommonSettings::digest_unless(const CommonSettings& agreed) const {
    const auto alike = [](const ForcedParams& one, const ForcedParams& other) {
        const auto members = [](const ForcedParams& of) {
            return std::tie(of.algorithm, of.segment_bytes, of.tree_fanout, of.chain_fanout,
                            of.max_requests, of.protocol, of.channels);
        };
        return members(one) == members(other);
    };
    if (rules == agreed.rules && std::ranges::equal(forced, agreed.forced, alike) &&
        device_flags == agreed.device_flags && check_arguments == agreed.check_arguments &&
        reproducible == agreed.reproducible) {
        return 0;
    }
    Fingerprint print;
    print.add(Policy(rules, forced).fingerprint(), device_flags, check_arguments, reproducible);
    return static_cast<std::uint32_t>(print.value() >> 32) | 1;
}

CommConfig CommConfig::without_bootstrap(const CommInfo& comm, const RuleCache& rules,
                                         bool has_changed_settings) {
    CommConfig config;
    config.nodes.resize(comm.ranks);
    if (!has_changed_settings) {
        config.settings = {rules.named(false).rules, comm.forced, false, comm.check_arguments,
                           comm.reproducible};
        config.unverified_settings = config.settings.digest_unless({});
    }
    config.bootstraps =
        has_changed_settings ? Bootstraps::in_first_call : Bootstraps::when_all_ranks_wait;
    return config;
}

}  // namespace gpu_tuned
