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
    : rules_(std::move(rules)), forced_(forced), job_has_gpus_(job_has_gpus) {
    for (const RuleSet* file : files_from(rules_.get())) {
        for (std::size_t index = 0; index < collective_count; ++index) {
            const auto collective = static_cast<Collective>(index);
            names_memory_ |=
                has_data(collective) && file->names_memory(collective) ? 1U << index : 0;
        }
    }
}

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
    Bounds sizes = fixed_sizes_alike(query);
    for (const RuleSet* file : files_from(rules_.get())) {
        sizes = sizes.within(file->sizes_matched_alike(query));
    }
    return sizes;
}

bool Policy::depends_on_memory(Query query) const {
    const auto choice_in = [&](MemoryKind memory) {
        query.memory = memory;
        return decide(query).choice;
    };
    return names_memory(query.collective) &&
           choice_in(MemoryKind::host) != choice_in(MemoryKind::device);
}

Query Policy::as_written(Query query, bool device_flags) const {
    query.in_kernel = false;
    for (const RuleSet* file : files_from(rules_.get())) {
        const KernelOnly part = file->kernel_only();
        query.in_kernel |=
            part == KernelOnly::nccl_params || (part == KernelOnly::everything && device_flags);
    }
    return query;
}

std::string describe_extras(const AlgorithmParams& params) {
    return field_if_set("segment", params.segment_bytes) + field_if_set("fanout", params.fanout) +
           field_if_set("max_requests", params.max_requests);
}

std::string Policy::describe(const Source& source) const {
    if (source.tier != Source::Tier::file) {
        return std::string(name_of(source.tier));
    }
    const RuleSet* file = *std::ranges::next(files_from(rules_.get()).begin(), source.file);
    return "file:" + place_of(file->path(), source.line);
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
    // Nobody chose ROCm's file for this job.
    const auto is_chosen = [](const RuleSet* file) {
        return !file->rules().empty() && file->kernel_only() != KernelOnly::everything;
    };
    const auto applies = [&](const RuleSet* file) {
        return is_chosen(file) && std::ranges::any_of(file->rules(), [&](const Rule& rule) {
                   return rule.scope.contains(ranks, nodes);
               });
    };
    const auto files = files_from(rules_.get());
    const auto first = std::ranges::find_if(files, is_chosen);
    if (first == files.end() || std::ranges::any_of(files, applies)) {
        return std::nullopt;
    }
    const RuleSet& file = **first;
    const Rule& example = file.rules().front();
    const auto count = static_cast<std::uint64_t>(ranks);
    return fmt::format("{}: no rule is for {}{}; this one is for {}",
                       place_of(file.path(), example.line),
                       gpu_tuned::describe({{count, count}, nodes}),
                       file.next_file() ? ", here or in " + list_of_paths(*file.next_file()) : "",
                       gpu_tuned::describe(example.scope));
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
