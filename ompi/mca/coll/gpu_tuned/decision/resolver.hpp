// The one walk through the tiers, behind both a decision and its explanation.
#pragma once

#include "decision/policy.hpp"

namespace gpu_tuned {

// Appends to `trace` unless that is null, in which case it allocates nothing.
Decision resolve(const RuleSet* rules, const ForcedParams& forced, const Query& query,
                 bool job_has_gpus, std::vector<TraceEntry>* trace);

inline int channel_limit(const Algorithm& algorithm) {
    return algorithm.takes_channels() ? max_channels : 1;
}

// Ends a sentence that begins with a channel count which the algorithm cannot use.
std::string why_channels_are_cut(const Algorithm& algorithm);

}  // namespace gpu_tuned
