#include "plan/decision_cache.hpp"

#include <algorithm>

namespace gpu_tuned {
namespace {

// All but the size that may differ between the queries of one context. Of the root, a restriction
// asks only whether it is 0.
std::uint64_t kind_of(const Query& query) {
    const CommAttributes& call = query.attributes;
    return query.element_bytes << 12 | index_of(query.collective) << 5 |
           (query.memory == MemoryKind::device ? 16 : 0) | (query.on_gpus ? 8 : 0) |
           (call.root == 0 ? 4 : 0) | (call.commutative ? 2 : 0) | (call.reproducible ? 1 : 0);
}

}  // namespace

std::vector<DecisionCache::Entry>::const_iterator DecisionCache::place_of(
    const Query& query) const {
    const std::uint64_t kind = kind_of(query);
    return std::ranges::partition_point(entries_, [&](const Entry& entry) {
        return entry.kind < kind || (entry.kind == kind && entry.sizes.max < query.bytes);
    });
}

const DecisionCache::Entry* DecisionCache::find(const Query& query) const {
    const auto entry = place_of(query);
    const bool is_found = entry != entries_.end() && entry->kind == kind_of(query) &&
                          entry->sizes.contains(query.bytes);
    return is_found ? &*entry : nullptr;
}

const DecisionCache::Entry& DecisionCache::add(const Query& query, const Policy& policy,
                                               bool device_flags) {
    constexpr std::size_t most_entries = 256;
    if (entries_.size() == most_entries) {
        entries_.clear();
    }
    const Decision decision = policy.decide(query);
    const Query written = policy.as_written(query, device_flags);
    return *entries_.insert(place_of(query),
                            {kind_of(query), policy.sizes_decided_alike(query), decision,
                             written.in_kernel ? policy.decide(written) : decision});
}

}  // namespace gpu_tuned
