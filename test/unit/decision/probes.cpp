#include "probes.hpp"

#include <climits>
#include <random>

#include "common/text.hpp"
#include "decision/policy.hpp"
#include "rules/convert.hpp"
#include "rules/rule_file.hpp"

namespace gpu_tuned::test {
namespace {

// Each mixes the bounds of two rules, since faults hide where rules meet.
std::vector<Query> calls_near_bounds(std::span<const Rule> rules) {
    std::minstd_rand random(static_cast<unsigned>(rules.size()));
    const auto near = [&](Bounds bounds) {
        return (random() % 2 == 0 ? bounds.min : bounds.max) + random() % 3 - 1;
    };
    const auto any_rule = [&]() -> const Rule& { return rules[random() % rules.size()]; };
    const auto within = [](std::uint64_t value, int most) {
        return static_cast<int>(std::clamp<std::uint64_t>(value, 1, static_cast<unsigned>(most)));
    };
    std::vector<Query> calls(std::min<std::size_t>(rules.size() * 24, 240));
    for (Query& call : calls) {
        const Rule& rule = any_rule();
        const int ranks =
            within(near((random() % 2 == 0 ? rule : any_rule()).scope.ranks), INT_MAX);
        const auto nodes = static_cast<std::uint64_t>(any_rule().scope.nodes) + random() % 2;
        call = {.collective = rule.collective,
                .bytes = has_size(rule.collective) ? near(rule.bytes) : 0,
                .element_bytes = 1 + random() % 16,
                .attributes = {.ranks = ranks,
                               .nodes = within(nodes, ranks),
                               .root = random() % 2 == 0 ? 0 : ranks - 1,
                               .commutative = random() % 2 == 0},
                .persistent = random() % 2 == 0,
                .memory = memory_kinds[random() / 2 % 2]};
    }
    return calls;
}

const Rule* scan(const RuleSet& rules, const Query& call) {
    const CommAttributes& shape = call.attributes;
    for (const Rule& rule : rules.rules()) {
        if (rule.collective == call.collective && rule.scope.contains(shape.ranks, shape.nodes) &&
            rule.bytes.contains(size_for_rules(call, rules.format())) && rule.grouped_calls == 1 &&
            rule.persistent != !call.persistent && rule.is_for(call.memory) &&
            !rule.restriction(shape)) {
            return rule.defers() ? nullptr : &rule;
        }
    }
    return nullptr;
}

}  // namespace

std::string check_index(const std::shared_ptr<const RuleSet>& rules) {
    const Policy policy(rules, {});
    for (const Query& call : calls_near_bounds(rules->rules())) {
        const Decision decision = policy.decide(call);
        const Rule* rule = scan(*rules, call);
        const bool agrees = rule == nullptr ? decision.source.tier == Source::Tier::fixed
                                            : decision.source.line == rule->line &&
                                                  decision.choice.algorithm == rule->algorithm;
        if (!agrees) {
            return "a scan does not give " + policy.describe(call, decision);
        }
    }
    return "";
}

std::string check_conversion(const std::shared_ptr<const RuleSet>& rules, Format target,
                             int& converted) {
    const ConvertedRules conversion = convert_rules(*rules, target);
    if (!conversion.text) {
        return has_errors(conversion.diagnostics) ? "" : "refused without a reason";
    }
    ++converted;
    const LoadedRules loaded = parse_rules(*conversion.text, "converted");
    if (loaded.has_errors() || loaded.rules->format() != target) {
        return "does not load:\n" + *conversion.text;
    }
    const Policy before(rules, {});
    const Policy after(loaded.rules, {});
    for (const RuleSet* set : {rules.get(), loaded.rules.get()}) {
        for (const Query& call : calls_near_bounds(set->rules())) {
            const Decision was = before.decide(call);
            const Decision is = after.decide(call);
            if (was.choice != is.choice || was.source.tier != is.source.tier) {
                return fmt::format("{} became {} in\n{}", before.describe(call, was),
                                   after.describe(call, is), *conversion.text);
            }
        }
    }
    return "";
}

}  // namespace gpu_tuned::test
