#include "decision/resolver.hpp"

#include <utility>

#include "common/text.hpp"
#include "decision/fixed_table.hpp"
#include "decision/in_kernel.hpp"
#include "rules/model/diagnostic.hpp"
#include "rules/model/rule_set.hpp"

namespace gpu_tuned {
namespace {

using Tier = Source::Tier;

// A segment takes a launch. The defaults of rings and trees are smaller, to suit a CPU's cache.
constexpr std::size_t host_driven_segment_bytes = 512 << 10;

std::string as_text(std::integral auto value) { return std::to_string(value); }
std::string as_text(std::optional<Protocol> protocol) {
    return std::string(protocol ? name_of(*protocol) : "");
}

class Resolver {
public:
    Resolver(const RuleSet* rules, const ForcedParams& forced, const Query& query,
             bool job_has_gpus, std::vector<TraceEntry>* trace)
        : rules_(rules),
          forced_(forced),
          query_(query),
          job_has_gpus_(job_has_gpus),
          trace_(trace) {}

    Decision run() {
        try_files();
        try_forced();
        try_fixed();
        if (algorithm() != nullptr) {
            resolve_params();
        }
        return decision_;
    }

private:
    // A text is passed as a function, so that it is made only if somebody will read it.
    template <class Text>
    void note(Tier tier, Text text, bool is_warning = false) {
        if (trace_ != nullptr) {
            trace_->push_back({tier, is_warning, text()});
        }
    }

    template <class Text>
    void warn(Tier tier, Text text) {
        decision_.has_warnings = true;
        note(tier, text, true);
    }

    [[nodiscard]] const Algorithm* algorithm() const { return decision_.choice.algorithm; }
    [[nodiscard]] std::string_view collective() const { return name_of(query_.collective); }
    [[nodiscard]] std::string place(const Rule& rule) const {
        return place_of(rules_->path(), rule.line);
    }
    [[nodiscard]] std::string parameter(std::string_view suffix, std::string_view value) const {
        return fmt::format("coll_gpu_tuned_{}_algorithm{}={}", collective(), suffix, value);
    }

    void take(const Algorithm* algorithm, Source source) {
        decision_.choice.algorithm = algorithm;
        decision_.source = source;
    }

    [[nodiscard]] std::string hidden(std::string_view suffix, std::string_view value) const {
        return fmt::format("{} is hidden where a rule of {} matches: the file comes first",
                           parameter(suffix, value), rules_->path());
    }

    // Classic text cannot leave out a range of sizes but by algorithm 0, and convert turns one
    // format's gaps into another's deferring rules. So those too pass the call to the next file.
    void try_files() {
        if (rules_ == nullptr) {
            note(Tier::file, [] { return "no rule file"; });
        }
        for (int position = 0; const RuleSet* file : files_from(rules_)) {
            rules_ = file;
            try_file(position++);
            if (rule_ != nullptr) {
                return;
            }
        }
    }

    void try_file(int position) {
        if (rules_->kernel_only() == KernelOnly::everything && !query_.in_kernel) {
            note(Tier::file, [&] { return describe_kernel_only(*rules_); });
            return;
        }
        const Rule* rule = rules_->next_match(query_);
        while (rule != nullptr && passes_over(*rule)) {
            rule = rules_->next_match(query_, rule);
        }
        if (rule == nullptr) {
            note(Tier::file, [&] { return rules_->path() + ": no usable rule matches"; });
        } else if (rule->defers()) {
            note(Tier::file, [&] {
                if (rule->ends_block) {
                    return place(*rule) + ": no usable rule of this block matches";
                }
                return fmt::format("{}: the rule leaves the choice to the next {}", place(*rule),
                                   rules_->next_file() ? "file" : "tier");
            });
        } else {
            rule_ = rule;
            take(rule->algorithm, {Tier::file, rule->line, position});
            note(Tier::file, [&] {
                return fmt::format("{}: {} taken, the rule for {}{} and {}", place(*rule),
                                   algorithm()->name, describe_bytes(rule->bytes),
                                   in_memory(rule->memory), describe(rule->scope));
            });
            take_params(*rule);
        }
    }

    void take_params(const Rule& rule) {
        by_rule_ = rule.params;
        if (!query_.in_kernel && rules_->omits_kernel_params(rule)) {
            by_rule_ = rule.host_params();
            fixed_.segment_bytes = rule.algorithm->uses_channels ? host_driven_segment_bytes : 0;
            warn(Tier::file, [&] { return describe_kernel_only(*rules_); });
        }
    }

    bool passes_over(const Rule& rule) {
        const auto restriction = rule.restriction(query_.attributes);
        if (restriction) {
            warn(Tier::file, [&] {
                return fmt::format("{}: passed over for {}: {} {}", place(rule), collective(),
                                   rule.algorithm_name(), *restriction);
            });
        }
        return restriction || lacks_its_kernel(rule);
    }

    // No warning: the job has said what such a file is for.
    bool lacks_its_kernel(const Rule& rule) {
        if (rules_->kernel_only() != KernelOnly::everything || rule.defers()) {
            return false;
        }
        const auto restriction = kernel_restriction(query_, {rule.algorithm, {}, {}});
        if (restriction) {
            note(Tier::file,
                 [&] { return fmt::format("{}: passed over: {}", place(rule), *restriction); });
        }
        return restriction.has_value();
    }

    void try_forced() {
        if (forced_.algorithm == 0) {
            note(Tier::forced, [] { return "no algorithm is forced"; });
            return;
        }
        const Algorithm* wanted = find_algorithm(query_.collective, forced_.algorithm);
        if (wanted == nullptr) {
            warn(Tier::forced, [&] {
                return fmt::format("{} is passed over: {} has no such algorithm",
                                   parameter("", as_text(forced_.algorithm)), collective());
            });
        } else if (wanted == algorithm()) {
            note(Tier::forced, [&] { return parameter("", wanted->name) + " agrees"; });
        } else if (rule_ != nullptr) {
            warn(Tier::forced, [&] { return hidden("", wanted->name); });
        } else if (const auto restriction = unmet_restriction(*wanted, query_.attributes)) {
            warn(Tier::forced, [&] {
                return fmt::format("{} is passed over: {} {}", parameter("", wanted->name),
                                   wanted->name, *restriction);
            });
        } else {
            take(wanted, {Tier::forced, 0});
            note(Tier::forced, [&] { return parameter("", wanted->name) + " taken"; });
        }
    }

    void try_fixed() {
        const bool is_needed = algorithm() == nullptr;
        const FixedRow* row = is_needed || trace_ != nullptr ? find_fixed_row(query_) : nullptr;
        if (row == nullptr) {
            return;
        }
        const bool has_gpus = job_has_gpus_ && query_.attributes.nodes > 1;
        const FixedRow used = has_gpus ? row->with_gpus(query_.attributes) : *row;
        if (is_needed) {
            take(algorithm_of(used), {Tier::fixed, 0});
            fixed_ = used.params;
        }
        note(Tier::fixed, [&] {
            const std::string_view name = algorithm_of(used)->name;
            if (!is_needed) {
                return fmt::format("{} not needed: an earlier tier has decided", name);
            }
            return fmt::format(
                "{} taken{}", name,
                used.params == row->params ? "" : ", in fewer pieces since the job has GPUs");
        });
    }

    void resolve_params() {
        Choice& choice = decision_.choice;
        choice.protocol = pick(&OptionalParams::protocol, "_protocol", forced_.protocol)
                              .value_or(fixed_protocol(query_));
        // One channel is the default everywhere, so it must not narrow a kernel.
        const int channels = resolve_channels();
        decision_.protocol_is_stated = forced_.protocol || by_rule_.protocol;
        choice.params = {.channels = algorithm()->uses_channels ? channels : 1,
                         .segment_bytes = pick(&OptionalParams::segment_bytes, "_segmentsize",
                                               forced_.segment_bytes),
                         .fanout = resolve_fanout(),
                         .max_requests = resolve_max_requests(),
                         .kernel_channels = algorithm()->is_direct && channels > 1 ? channels : 0};
    }

    // The rule's value, else the forced one, else the fixed table's.
    template <class Value>
    Value pick(Value OptionalParams::* field, std::string_view suffix, Value forced) {
        const Value open{};
        if (by_rule_.*field != open) {
            if (forced != open && forced != by_rule_.*field) {
                warn(Tier::forced, [&] { return hidden(suffix, as_text(forced)); });
            }
            return by_rule_.*field;
        }
        if (forced == open) {
            return fixed_.*field;
        }
        if (decision_.source.tier == Tier::fixed && forced_.algorithm == 0) {
            decision_.source.tier = Tier::forced;
        }
        note(Tier::forced, [&] { return parameter(suffix, as_text(forced)) + " taken"; });
        return forced;
    }

    int resolve_channels() {
        const int by_rule = by_rule_.channels;
        const int asked = by_rule > 0 ? by_rule : forced_.channels;
        const int most = channel_limit(*algorithm());
        if (asked > most) {
            warn(by_rule > 0 ? Tier::file : Tier::forced, [&] {
                return (by_rule > 0 ? fmt::format("{}: channels={}", place(*rule_), asked)
                                    : parameter("_channels", as_text(asked))) +
                       why_channels_are_cut(*algorithm());
            });
        }
        if (!algorithm()->takes_channels()) {
            return 1;
        }
        return std::clamp(
            pick(&OptionalParams::channels, "_channels", std::max(forced_.channels, 0)), 1, most);
    }

    int resolve_fanout() {
        const int by_tree =
            forced_fanout(Algorithm::Fanout::tree, tree_suffix, forced_.tree_fanout);
        const int by_chain =
            forced_fanout(Algorithm::Fanout::chain, chain_suffix, forced_.chain_fanout);
        if (algorithm()->fanout == Algorithm::Fanout::unused) {
            return 0;  // coll/tuned's files carry a fanout in every rule, used or not
        }
        return pick(&OptionalParams::fanout, by_tree > 0 ? tree_suffix : chain_suffix,
                    by_tree + by_chain);
    }

    // `value` if the algorithm takes that kind of fanout, else 0.
    int forced_fanout(Algorithm::Fanout kind, std::string_view suffix, int value) {
        if (value > 0 && algorithm()->fanout != kind) {
            warn_of_unused(suffix, value);
        }
        return value > 0 && algorithm()->fanout == kind ? value : 0;
    }

    int resolve_max_requests() {
        int forced = std::max(forced_.max_requests, 0);
        if (forced > 0 && !algorithm()->uses_max_requests) {
            warn_of_unused("_max_requests", std::exchange(forced, 0));
        }
        return pick(&OptionalParams::max_requests, "_max_requests", forced);
    }

    void warn_of_unused(std::string_view suffix, int value) {
        warn(Tier::forced, [&] {
            return fmt::format("{} has no effect: {} {} does not use it",
                               parameter(suffix, as_text(value)), collective(), algorithm()->name);
        });
    }

    static constexpr std::string_view tree_suffix = "_tree_fanout";
    static constexpr std::string_view chain_suffix = "_chain_fanout";

    const RuleSet* rules_;  // the file that is being tried, and then the one that has `rule_`
    const ForcedParams& forced_;
    const Query& query_;
    bool job_has_gpus_;
    std::vector<TraceEntry>* trace_;
    const Rule* rule_ = nullptr;  // the one that was taken
    OptionalParams by_rule_;      // those of its parameters that apply
    OptionalParams fixed_;        // defaults. The table gives its own only where it chose
    Decision decision_;
};

}  // namespace

std::string why_channels_are_cut(const Algorithm& algorithm) {
    if (algorithm.takes_channels()) {
        return fmt::format(" is above the limit; using {}", max_channels);
    }
    return fmt::format(" has no effect: {} {} has no channels", name_of(algorithm.collective),
                       algorithm.name);
}

Decision resolve(const RuleSet* rules, const ForcedParams& forced, const Query& query,
                 bool job_has_gpus, std::vector<TraceEntry>* trace) {
    return Resolver(rules, forced, query, job_has_gpus, trace).run();
}

}  // namespace gpu_tuned
