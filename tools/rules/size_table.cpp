#include "rules/size_table.hpp"

#include <set>

#include "decision/by_memory.hpp"
#include "decision/fixed_table.hpp"

namespace gpu_tuned {
namespace {

// Every size at which the decision may change, and some at which it does not.
std::set<std::uint64_t> steps_of(const RuleSet* rules, const Query& query) {
    std::set<std::uint64_t> steps{0};
    if (!has_size(query.collective)) {
        return steps;
    }
    // A bound is for the whole call or for one rank's block. A product that wraps does no harm.
    const auto add = [&](std::uint64_t step) {
        steps.insert({step, step * static_cast<std::uint64_t>(query.attributes.ranks)});
    };
    add(ll128_max_bytes + 1);
    add(sizes_ending_alike({.collective = query.collective, .attributes = query.attributes}).max +
        1);
    for (const FixedRow& row : fixed_rows()) {
        add(row.max_bytes + 1);
    }
    for (const RuleSet* file : files_from(rules)) {
        for (const Rule& rule : file->rules()) {
            if (rule.collective == query.collective) {
                add(rule.bytes.min);
                add(rule.bytes.max + 1);
            }
        }
    }
    return steps;
}

}  // namespace

std::vector<SizedDecision> decisions_by_size(const Policy& policy, const RuleSet* rules,
                                             Query query) {
    std::vector<SizedDecision> table;
    for (const std::uint64_t step : steps_of(rules, query)) {
        query.bytes = step;
        const Decision decision = policy.decide(as_agreed(query));
        if (table.empty() || table.back().decision != decision) {
            if (!table.empty()) {
                table.back().bytes.max = step - 1;
            }
            table.push_back({{step, unbounded}, decision});
        }
    }
    return table;
}

}  // namespace gpu_tuned
