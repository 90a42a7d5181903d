#include "rules/audit.hpp"

#include <bit>
#include <climits>
#include <set>
#include <tuple>

#include "common/text.hpp"
#include "decision/resolver.hpp"

namespace gpu_tuned {
namespace {

// Enough shapes to meet each kind of precondition: two ranks, a power of two or not, one node or
// several. The op is commutative, as nearly all are.
std::vector<CommAttributes> sample_calls(const Scope& scope) {
    const auto nodes = static_cast<std::uint64_t>(std::max(scope.nodes, 1));
    const std::uint64_t least = std::max(scope.ranks.min, nodes);
    std::vector<CommAttributes> calls;
    for (const std::uint64_t count : {least, least + 1, least + 2, std::bit_ceil(least)}) {
        const auto ranks = static_cast<int>(std::min<std::uint64_t>(count, INT_MAX));
        for (const int node_count : {1, 2, ranks, static_cast<int>(nodes)}) {
            if (node_count <= ranks && scope.contains(ranks, node_count)) {
                calls.push_back({.ranks = ranks, .nodes = node_count});
            }
        }
    }
    return calls;
}

std::optional<std::string> why_unusable(const Rule& rule, std::span<const CommAttributes> calls) {
    if (rule.grouped_calls != 1) {
        return fmt::format("numPipeOps is {}, and always 1 for an MPI call", rule.grouped_calls);
    }
    if (calls.empty()) {
        return fmt::format("no communicator has {}", describe(rule.scope));
    }
    if (!has_size(rule.collective) && rule.bytes.min > 0) {
        return fmt::format("the size of {} always counts as 0", name_of(rule.collective));
    }
    if (!has_data(rule.collective) && rule.memory == MemoryKind::device) {
        return fmt::format("{} has no data, and always counts as host", name_of(rule.collective));
    }
    const auto is_restricted = [&](const CommAttributes& call) { return rule.restriction(call); };
    if (std::all_of(calls.begin(), calls.end(), is_restricted)) {
        return fmt::format("{} {}", rule.algorithm_name(),
                           rule.restriction(calls.front()).value_or(""));
    }
    return std::nullopt;
}

using Covers = std::vector<const FirstCover*>;

// The first value of `range` that none of `covers` has, or nothing.
std::optional<std::uint64_t> first_uncovered(const Covers& covers, Bounds range) {
    for (bool advanced = true; advanced;) {
        advanced = false;
        for (const FirstCover* cover : covers) {
            if (const auto reach = cover->covered().reach_from(range.min)) {
                if (*reach >= range.max) {
                    return std::nullopt;
                }
                range.min = *reach + 1;
                advanced = true;
            }
        }
    }
    return range.min;
}

// If `covers` have all of `range`, the first rule to have its beginning.
std::optional<std::size_t> cover_of(const Covers& covers, Bounds range) {
    if (first_uncovered(covers, range)) {
        return std::nullopt;
    }
    std::size_t first = SIZE_MAX;
    for (const FirstCover* cover : covers) {
        first = std::min(first, cover->owner_of(range.min).value_or(first));
    }
    return first;
}

class Auditor {
public:
    explicit Auditor(const RuleSet& set) : set_(set) {}

    std::vector<Diagnostic> run() {
        for (std::size_t position = 0; position < set_.rules().size(); ++position) {
            check_rule(position);
        }
        // A classic block has no gaps but those that an error has already explained.
        if (set_.format() != Format::classic) {
            for (const auto& [key, cover] : offered_) {
                find_gaps(key, cover);
            }
        }
        return std::move(warnings_);
    }

private:
    using Key = std::tuple<Collective, Scope, bool, MemoryKind>;  // the third: persistent
    using CoverMap = std::map<Key, FirstCover>;

    // One CSV line can be two rules; it earns each kind of warning once.
    void warn(const Rule& rule, std::string_view kind, std::string_view cause) {
        if (set_.format() != Format::csv || warned_.emplace(rule.line, kind).second) {
            warnings_.push_back(
                {Diagnostic::Severity::warning, rule.line,
                 fmt::format("{}: {}{}", place_of(set_.path(), rule.line), kind, cause)});
        }
    }

    // Those of `map` whose rules are for all the communicators of `key`.
    static Covers covers_for(const CoverMap& map, const Key& key) {
        const auto& [collective, scope, persistent, memory] = key;
        Covers covers;
        for (const Scope wider : {scope, Scope{scope.ranks}, Scope{{}, scope.nodes}, Scope{}}) {
            if (const auto entry = map.find({collective, wider, persistent, memory});
                entry != map.end()) {
                covers.push_back(&entry->second);
            }
        }
        return covers;
    }

    void check_rule(std::size_t position) {
        const Rule& rule = set_.rules()[position];
        if (rule.ends_block) {
            closed_[{rule.collective, rule.scope.nodes}].add(rule.scope.ranks, position);
            return;
        }
        const std::vector<CommAttributes> calls = sample_calls(rule.scope);
        if (const auto why = why_unusable(rule, calls)) {
            warn(rule, "unusable: ", *why);
            return;
        }
        if (const auto earlier = shadow_over(rule)) {
            warn(rule, "shadowed: ",
                 fmt::format("every call that it matches meets an earlier rule, such as line {}",
                             set_.rules()[*earlier].line));
        } else if (rule.algorithm != nullptr &&
                   rule.params.channels > channel_limit(*rule.algorithm)) {
            warn(rule, "channels=",
                 fmt::format("{}{}", rule.params.channels, why_channels_are_cut(*rule.algorithm)));
        }
        const bool always_serves = std::none_of(
            calls.begin(), calls.end(), [&](const auto& call) { return rule.restriction(call); });
        for (const Key& key : keys_of(rule)) {
            if (always_serves) {
                decided_[key].add(rule.bytes, position);
            }
            offered_[{rule.collective, rule.scope, false, std::get<MemoryKind>(key)}].add(
                rule.bytes, position);
        }
    }

    [[nodiscard]] bool tells_memory_apart(Collective collective) const {
        return has_data(collective) && set_.names_memory(collective);
    }

    // One for each kind of call that it matches. Host stands for both where no rule tells them
    // apart.
    [[nodiscard]] std::vector<Key> keys_of(const Rule& rule) const {
        std::vector<Key> keys;
        for (const bool persistent : {false, true}) {
            for (const MemoryKind memory : memory_kinds) {
                if (rule.persistent.value_or(persistent) == persistent && rule.is_for(memory) &&
                    (memory == MemoryKind::host || tells_memory_apart(rule.collective))) {
                    keys.emplace_back(rule.collective, rule.scope, persistent, memory);
                }
            }
        }
        return keys;
    }

    std::optional<std::size_t> shadow_over(const Rule& rule) {
        auto earlier =
            cover_of({&closed_[{rule.collective, rule.scope.nodes}],
                      &closed_[{rule.collective, Scope::any_nodes}]},
                     {std::max<std::uint64_t>(rule.scope.ranks.min, 1), rule.scope.ranks.max});
        const auto cover = [&](const Key& key) {
            return cover_of(covers_for(decided_, key), rule.bytes);
        };
        if (const std::vector<Key> keys = keys_of(rule);
            !earlier && std::all_of(keys.begin(), keys.end(), cover)) {
            earlier = cover(keys.front());
        }
        return earlier;
    }

    // Only between a scope's rules: to stop at some size is no mistake.
    void find_gaps(const Key& key, const FirstCover& own) {
        const Covers covers = covers_for(offered_, key);
        const Bounds span{own.pieces().begin()->second.range.min, own.pieces().rbegin()->first};
        std::vector<Bounds> gaps = own.covered().missing_from(span);
        std::erase_if(gaps, [&](Bounds gap) { return !first_uncovered(covers, gap); });
        if (gaps.empty()) {
            return;
        }
        const Bounds gap = narrowed(gaps.front(), covers);
        const Rule& next = set_.rules()[own.pieces().upper_bound(gap.max)->second.owner];
        const std::string memory =
            tells_memory_apart(next.collective) ? in_memory(std::get<MemoryKind>(key)) : "";
        warn(next, "gap: ",
             fmt::format("no {} rule covers {}{} for {}{}", name_of(next.collective),
                         describe_bytes(gap), memory, describe(next.scope),
                         gaps.size() > 1
                             ? fmt::format(" (and {})", counted(gaps.size() - 1, "more gap"))
                             : ""));
    }

    // The first part of `gap` that wider rules do not fill.
    static Bounds narrowed(Bounds gap, const Covers& covers) {
        gap.min = first_uncovered(covers, gap).value_or(gap.min);
        for (const FirstCover* cover : covers) {
            gap = cover->covered().missing_from(gap).front();
        }
        return gap;
    }

    const RuleSet& set_;
    CoverMap decided_;  // by size: rules that no commutative call passes over
    CoverMap offered_;  // by size: all usable rules, of either form
    std::map<std::pair<Collective, int>, FirstCover> closed_;  // by rank count: ended blocks
    std::set<std::pair<int, std::string_view>> warned_;
    std::vector<Diagnostic> warnings_;
};

}  // namespace

std::vector<Diagnostic> audit_rules(const RuleSet& rules) { return Auditor(rules).run(); }

}  // namespace gpu_tuned
