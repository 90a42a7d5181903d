#include "rules/model/rule_set.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "rules/model/fingerprint.hpp"

namespace gpu_tuned {
namespace {

std::uint64_t fingerprint_of(std::span<const Rule> rules, Format format, KernelOnly kernel_only) {
    Fingerprint print;
    print.add(kernel_only);
    for (const Rule& rule : rules) {
        const OptionalParams& params = rule.params;
        print.add(rule.collective, size_depends_on_format(rule.collective) && format == Format::csv,
                  rule.scope.ranks.min, rule.scope.ranks.max, rule.scope.nodes, rule.bytes.min,
                  rule.bytes.max, rule.persistent.has_value(), rule.persistent.value_or(false),
                  rule.grouped_calls);
        print.add(rule.memory ? name_of(*rule.memory) : "");
        print.add(rule.algorithm_name());
        print.add(params.protocol);
        print.add(params.channels, params.segment_bytes, params.fanout, params.max_requests);
        print.add(kernel_only == KernelOnly::nccl_params && rule.is_tuned_for_nccl());
    }
    return rules.empty() ? 0 : print.value();
}

// A file with no rules decides nothing, so it must not set ranks apart.
std::uint64_t fingerprint_of_list(std::uint64_t first, const RuleSet* rest) {
    const std::uint64_t others = rest != nullptr ? rest->fingerprint() : 0;
    if (first == 0 || others == 0) {
        return first | others;
    }
    Fingerprint print;
    print.add(first, others);
    return print.value();
}

}  // namespace

RuleSet::RuleSet(std::string path, Format format, std::vector<Rule> rules, KernelOnly kernel_only,
                 std::shared_ptr<const RuleSet> next_file)
    : path_(std::move(path)),
      format_(format),
      rules_(std::move(rules)),
      kernel_only_(kernel_only),
      next_file_(std::move(next_file)),
      fingerprint_(
          fingerprint_of_list(fingerprint_of(rules_, format, kernel_only), next_file_.get())) {
    for (std::size_t position = 0; position < rules_.size(); ++position) {
        if (rules_[position].grouped_calls == 1) {
            index(position);
        }
    }
}

std::shared_ptr<const RuleSet> RuleSet::with(KernelOnly kernel_only) const {
    return std::make_shared<const RuleSet>(path_, format_, rules_, kernel_only, next_file_);
}

std::shared_ptr<const RuleSet> RuleSet::before(std::shared_ptr<const RuleSet> next_file) const {
    return std::make_shared<const RuleSet>(path_, format_, rules_, kernel_only_,
                                           std::move(next_file));
}

RuleSet::Group& RuleSet::group_of(const Rule& rule) {
    ScopeIndex& scope = scope_indices_[{rule.collective, rule.scope.nodes}];
    if (rule.scope.ranks.is_everything()) {
        return scope.all_ranks;
    }
    const auto [found, is_new] =
        scope.group_by_range.try_emplace(rule.scope.ranks, scope.some_ranks.size());
    if (is_new) {
        scope.some_ranks.emplace_back();
        scope.group_by_ranks.add(rule.scope.ranks, found->second);
    }
    return scope.some_ranks[found->second];
}

void RuleSet::index(std::size_t position) {
    const Rule& rule = rules_[position];
    Group& group = group_of(rule);
    auto entry = std::ranges::find_if(group, [&](const AlgorithmIndex& candidate) {
        return candidate.algorithm == rule.algorithm_name() &&
               candidate.persistent == rule.persistent && candidate.memory == rule.memory;
    });
    if (entry == group.end()) {
        entry = group.insert(entry, {rule.algorithm_name(), rule.persistent, rule.memory, {}});
    }
    entry->rule_by_size.add(rule.bytes, position);
    if (rule.memory) {
        names_memory_.set(index_of(rule.collective));
    }
}

template <class Visit>
void RuleSet::for_each_index(const Query& query, Visit visit) const {
    const auto search = [&](const Group& group) {
        for (const AlgorithmIndex& entry : group) {
            if (entry.persistent.value_or(query.persistent) == query.persistent &&
                entry.memory.value_or(query.memory) == query.memory) {
                visit(entry.rule_by_size);
            }
        }
    };
    const CommAttributes& call = query.attributes;
    for (const int nodes : {Scope::any_nodes, call.nodes, Scope::node_per_rank}) {
        const auto found = scope_indices_.find({query.collective, nodes});
        if (found == scope_indices_.end() || !Scope{{}, nodes}.contains(call.ranks, call.nodes)) {
            continue;
        }
        const ScopeIndex& scope = found->second;
        search(scope.all_ranks);
        if (const auto group =
                scope.group_by_ranks.owner_of(static_cast<std::uint64_t>(call.ranks))) {
            search(scope.some_ranks[*group]);
        }
    }
}

const Rule* RuleSet::next_match(const Query& query, const Rule* previous) const {
    const std::uint64_t size = size_for_rules(query, format_);
    const Rule* first = nullptr;
    for_each_index(query, [&](const FirstCover& rule_by_size) {
        if (const auto position = rule_by_size.owner_of(size)) {
            const Rule* rule = &rules_[*position];
            if ((previous == nullptr || rule > previous) && (first == nullptr || rule < first)) {
                first = rule;
            }
        }
    });
    return first;
}

Bounds RuleSet::sizes_matched_alike(const Query& query) const {
    const std::uint64_t size = size_for_rules(query, format_);
    Bounds sizes;
    for_each_index(query, [&](const FirstCover& rule_by_size) {
        sizes = sizes.within(rule_by_size.span_around(size));
    });
    return bytes_for_sizes(sizes, query, format_);
}

std::string list_of_paths(const RuleSet& first) {
    return first.next_file() ? first.path() + ":" + list_of_paths(*first.next_file())
                             : first.path();
}

std::shared_ptr<const RuleSet> for_job_with_gpus(std::shared_ptr<const RuleSet> rules) {
    if (!rules) {
        return rules;
    }
    if (auto rest = for_job_with_gpus(rules->next_file()); rest != rules->next_file()) {
        rules = rules->before(std::move(rest));
    }
    if (rules->kernel_only() == KernelOnly::nothing &&
        std::ranges::any_of(rules->rules(), &Rule::is_tuned_for_nccl)) {
        return rules->with(KernelOnly::nccl_params);
    }
    return rules;
}

std::string describe_kernel_only(const RuleSet& rules) {
    constexpr std::string_view condition =
        " only to calls that run in a kernel (coll_gpu_tuned_device_flags)";
    if (rules.kernel_only() == KernelOnly::everything) {
        return fmt::format("{} is tuned for RCCL's kernels, and applies{}", rules.path(),
                           condition);
    }
    return fmt::format(
        "{}: in a job with GPUs, the channels, ll and ll128 of NCCL's algorithms apply{}, unless "
        "the line has a value in a column segment_bytes",
        rules.path(), condition);
}

}  // namespace gpu_tuned
