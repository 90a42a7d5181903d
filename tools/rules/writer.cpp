#include "rules/writer.hpp"

#include <set>
#include <utility>

#include "common/stable_order.hpp"

namespace gpu_tuned {
namespace {

using RuleList = std::vector<const Rule*>;

Inexpressible too_many_rules(int line) {
    return {line, fmt::format("these rules within the limit of {}", max_rules)};
}

// The more specific first: ranks and nodes, ranks, nodes, neither.
int generality(const Scope& scope) {
    return (scope.ranks.is_everything() ? 2 : 0) + (scope.nodes == Scope::any_nodes ? 1 : 0);
}

// A communicator can meet both the rules for its rank count and those for its node count.
void add_crossings(std::map<Scope, RuleList>& by_scope) {
    std::vector<Scope> by_ranks;
    std::vector<Scope> by_nodes;
    for (const auto& [scope, rules] : by_scope) {
        if (generality(scope) == 1 || generality(scope) == 2) {
            (generality(scope) == 1 ? by_ranks : by_nodes).push_back(scope);
        }
    }
    if (by_ranks.size() * by_nodes.size() > max_rules) {
        throw too_many_rules(0);
    }
    for (const Scope& ranks : by_ranks) {
        for (const Scope& nodes : by_nodes) {
            by_scope.try_emplace({ranks.ranks, nodes.nodes});
        }
    }
}

}  // namespace

// A CSV scan goes on into wider scopes and a block's does not, so each block repeats their rules.
std::vector<RuleBlock> RuleWriter::blocks_from_csv(const RuleList& rules) {
    std::map<Scope, RuleList> by_scope;
    for (const Rule* rule : rules) {
        by_scope[rule->scope].push_back(rule);
    }
    add_crossings(by_scope);
    std::vector<RuleBlock> blocks;
    std::size_t total = 0;
    for (const auto& [scope, own] : by_scope) {
        RuleList all;
        for (const Scope& wider :
             std::set{scope, Scope{scope.ranks}, Scope{{}, scope.nodes}, Scope{}}) {
            if (const auto entry = by_scope.find(wider); entry != by_scope.end()) {
                all.insert(all.end(), entry->second.begin(), entry->second.end());
            }
        }
        std::sort(all.begin(), all.end());
        const int line = (own.empty() ? all : own).front()->line;
        total += all.size();
        if (total > max_rules) {
            throw too_many_rules(line);
        }
        blocks.push_back({scope, line, std::move(all)});
    }
    order_by(blocks, [](const RuleBlock& block) { return generality(block.scope); });
    return blocks;
}

std::vector<RuleBlock> RuleWriter::blocks_of(Collective collective) {
    std::vector<RuleBlock> blocks;
    RuleList pending;
    for (const Rule& rule : source_.rules()) {
        if (rule.collective == collective && rule.ends_block) {
            blocks.push_back({rule.scope, rule.line, std::exchange(pending, {})});
        } else if (rule.collective == collective && is_live(rule)) {
            pending.push_back(&rule);
        }
    }
    return source_.format() == Format::csv ? blocks_from_csv(pending) : blocks;
}

bool RuleWriter::is_live(const Rule& rule) {
    if (rule.grouped_calls != 1 || !rule.unavailable.empty()) {
        note(rule.line, "rules that no MPI call can use are left out");
        return false;
    }
    if (size_depends_on_format(rule.collective) && !rule.bytes.is_everything() &&
        (source_.format() == Format::csv) != (target_ == Format::csv)) {
        throw Inexpressible{
            rule.line, fmt::format("this size range: CSV and coll/tuned measure {} differently",
                                   name_of(rule.collective))};
    }
    if (target_ == Format::json && rule.is_tuned_for_nccl()) {
        note(rule.line,
             "in a job with GPUs, json applies channels, ll and ll128 outside kernels too");
    }
    return true;
}

OptionalParams RuleWriter::effective_details(const Rule& rule) {
    if (rule.algorithm == nullptr) {
        return {};
    }
    OptionalParams details = rule.params;
    details.channels = rule.algorithm->takes_channels() ? details.channels : 0;
    details.fanout = rule.algorithm->fanout != Algorithm::Fanout::unused ? details.fanout : 0;
    return details;
}

void RuleWriter::count_rule(const Rule& rule) {
    if (++rules_written_ > max_rules) {
        throw too_many_rules(rule.line);
    }
}

void RuleWriter::lose(const Rule& rule, std::string_view what) {
    const std::string text = fmt::format("{} cannot express {}", name_of(target_), what);
    if (fidelity_ == Fidelity::exact) {
        warn_once(Diagnostic::Severity::error, rule.line, text + " (--drop-details leaves it out)");
    } else {
        note(rule.line, text + "; left out");
    }
}

void RuleWriter::note(int line, const std::string& text) {
    warn_once(Diagnostic::Severity::warning, line, text);
}

void RuleWriter::warn_once(Diagnostic::Severity severity, int line, const std::string& text) {
    if (std::none_of(diagnostics_.begin(), diagnostics_.end(),
                     [&](const Diagnostic& earlier) { return earlier.text.ends_with(text); })) {
        diagnostics_.push_back(
            {severity, line, fmt::format("{}: {}", place_of(source_.path(), line), text)});
    }
}

void note_if_unknown_to_tuned(RuleWriter& writer, const Rule& rule) {
    if (rule.algorithm != nullptr && rule.algorithm->number >= first_own_algorithm_number) {
        writer.note(rule.line, fmt::format("coll/tuned itself has no {} {}",
                                           name_of(rule.collective), rule.algorithm->name));
    }
}

}  // namespace gpu_tuned
