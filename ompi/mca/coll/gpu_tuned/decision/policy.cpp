#include "decision/policy.hpp"

#include "common/stable_order.hpp"
#include "common/text.hpp"
#include "decision/fixed_table.hpp"
#include "decision/resolver.hpp"
#include "rules/model/diagnostic.hpp"
#include "rules/model/fingerprint.hpp"
#include "rules/model/rule_set.hpp"

namespace gpu_tuned {
namespace {

template <class Number>
std::string field_if_set(std::string_view key, Number value) {
    return value == 0 ? "" : fmt::format(" {}={}", key, value);
}

}  // namespace

Policy::Policy(std::shared_ptr<const RuleSet> rules, const ForcedTable& forced, bool job_has_gpus)
    : rules_(std::move(rules)), forced_(forced), job_has_gpus_(job_has_gpus) {}

Decision Policy::decide(const Query& query) const {
    if (is_among_neighbours(query.collective)) {
        return {{&algorithms_of(query.collective).front(), Protocol::simple, {}}, {}};
    }
    return resolve(rules_.get(), forced_[index_of(query.collective)], query, job_has_gpus_,
                   nullptr);
}

Bounds Policy::sizes_decided_alike(const Query& query) const {
    if (is_among_neighbours(query.collective)) {
        return {};
    }
    return fixed_sizes_alike(query).within(rules_ ? rules_->sizes_matched_alike(query) : Bounds{});
}

Query Policy::as_written(Query query, bool device_flags) const {
    const KernelOnly part = rules_ ? rules_->kernel_only() : KernelOnly::nothing;
    query.in_kernel =
        part == KernelOnly::nccl_params || (part == KernelOnly::everything && device_flags);
    return query;
}

std::string describe_extras(const AlgorithmParams& params) {
    return field_if_set("segment", params.segment_bytes) + field_if_set("fanout", params.fanout) +
           field_if_set("max_requests", params.max_requests);
}

std::string Policy::describe(const Source& source) const {
    return source.tier == Source::Tier::file ? "file:" + place_of(rules_->path(), source.line)
                                             : std::string(name_of(source.tier));
}

std::string Policy::describe(const Query& query, const Decision& decision) const {
    return fmt::format("{} bytes={} ranks={} nodes={} {}", name_of(query.collective), query.bytes,
                       query.attributes.ranks, query.attributes.nodes, describe(decision));
}

std::string Policy::describe(const Decision& decision) const {
    const auto& [algorithm, protocol, params] = decision.choice;
    return fmt::format("algorithm={} protocol={} channels={} source={}{}", algorithm->name,
                       name_of(protocol), params.stated_channels(), describe(decision.source),
                       describe_extras(params));
}

std::vector<TraceEntry> Policy::explain(const Query& query) const {
    std::vector<TraceEntry> trace;
    resolve(rules_.get(), forced_[index_of(query.collective)], query, job_has_gpus_, &trace);
    order_by(trace, [](const TraceEntry& entry) { return entry.tier; });
    return trace;
}

std::vector<std::string> Policy::warnings(const Query& query) const {
    std::vector<std::string> texts;
    for (TraceEntry& entry : explain(query)) {
        if (entry.is_warning) {
            texts.push_back(std::move(entry.text));
        }
    }
    return texts;
}

std::optional<std::string> Policy::why_no_rule_applies(int ranks, int nodes) const {
    const auto rules = rules_ ? rules_->rules() : std::span<const Rule>();
    const auto applies = [&](const Rule& rule) { return rule.scope.contains(ranks, nodes); };
    // Nobody chose ROCm's file for this job.
    if (rules.empty() || rules_->kernel_only() == KernelOnly::everything ||
        std::any_of(rules.begin(), rules.end(), applies)) {
        return std::nullopt;
    }
    const auto count = static_cast<std::uint64_t>(ranks);
    return fmt::format(
        "{}: no rule is for {}; this one is for {}", place_of(rules_->path(), rules.front().line),
        gpu_tuned::describe({{count, count}, nodes}), gpu_tuned::describe(rules.front().scope));
}

std::uint64_t Policy::fingerprint() const {
    Fingerprint print;
    print.add(rules_ ? rules_->fingerprint() : 0);
    for (const ForcedParams& forced : forced_) {
        print.add(forced.algorithm, forced.segment_bytes, forced.tree_fanout, forced.chain_fanout,
                  forced.max_requests, forced.channels);
        print.add(forced.protocol);
    }
    return print.value();
}

}  // namespace gpu_tuned
