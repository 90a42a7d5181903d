#include <iostream>
#include <set>

#include "cli/call_options.hpp"
#include "cli/output.hpp"
#include "decision/by_memory.hpp"
#include "decision/in_kernel.hpp"
#include "decision/resolver.hpp"
#include "rules/size_table.hpp"

namespace gpu_tuned::tools {
namespace {

// What becomes of a stated protocol, or of what else is meant for a kernel, on device buffers.
struct DeviceUse {
    bool is_used = false;
    std::string text;
};

class Explainer {
public:
    Explainer(const JobSettings& settings, const Query& query, bool has_gpus)
        : rules_(has_gpus ? for_job_with_gpus(settings.loaded.rules) : settings.loaded.rules),
          policy_(rules_, settings.forced, has_gpus),
          asked_(policy_.as_written(query, settings.device_flags)),
          query_(as_agreed(asked_)),
          has_gpus_(has_gpus),
          device_flags_(settings.device_flags) {}

    void print_call() const {
        std::cout << "gpu_tuned: " << policy_.describe(query_, policy_.decide(query_)) << '\n';
        for (const TraceEntry& entry : trace()) {
            std::cout << fmt::format("  {:8}{}\n", std::string(name_of(entry.tier)) + ":",
                                     entry.text);
        }
        if (const auto use = device_use(query_)) {
            std::cout << "  device: " << use->text << '\n';
        }
        if (const auto note = memory_note(query_.bytes)) {
            std::cout << "  memory: " << *note << '\n';
        }
    }

    void write_call(JsonOutput& json) const {
        const Decision decision = policy_.decide(query_);
        json.number("bytes", query_.bytes);
        json.text("decision", "gpu_tuned: " + policy_.describe(query_, decision));
        write_decision(json, query_);
        write_trace(json, trace());
    }

    void print_table() const {
        constexpr std::string_view columns = "{:>12} {:>12}  {:20} {:9}{:<9}{}\n";
        std::cout << fmt::format("{} ranks={} nodes={}\n", name_of(query_.collective),
                                 query_.attributes.ranks, query_.attributes.nodes)
                  << fmt::format(columns, "from", "to", "algorithm", "protocol", "channels",
                                 "source");
        std::set<std::string> warnings;
        for (const auto& [bytes, decision] : decisions_by_size(policy_, rules_.get(), asked_)) {
            const auto& [algorithm, protocol, params] = decision.choice;
            std::cout << fmt::format(columns, bytes.min,
                                     bytes.max == unbounded ? "inf" : std::to_string(bytes.max),
                                     algorithm->name, name_of(protocol), params.stated_channels(),
                                     policy_.describe(decision.source) + describe_extras(params));
            for (const std::string& warning : policy_.warnings(at(bytes.min))) {
                warnings.insert(warning);
            }
            if (const auto use = device_use(at(bytes.min));
                use && (!use->is_used || host_driven(at(bytes.min)))) {
                warnings.insert(use->text);
            }
        }
        if (policy_.names_memory(query_.collective)) {
            warnings.insert(fmt::format(
                "this is for {} memory, and the rules tell host and device apart; see --memory",
                name_of(asked_.memory)));
            if (const auto why = why_counted_as_host(at(0));
                why && asked_.memory == MemoryKind::device) {
                warnings.insert(fmt::format("a call counts as host where {}", *why));
            }
        }
        for (const RuleSet* file : files_from(rules_.get())) {
            if (file->kernel_only() != KernelOnly::nothing) {
                warnings.insert(describe_kernel_only(*file));
            }
        }
        if (const auto why = why_no_rule_applies()) {
            warnings.insert(*why);
        }
        for (const std::string& warning : warnings) {
            std::cout << "note: " << warning << '\n';
        }
    }

    void write_table(JsonOutput& json) const {
        json.objects("sizes", decisions_by_size(policy_, rules_.get(), asked_),
                     [&](const auto& row) {
                         json.number("min_bytes", row.bytes.min);
                         row.bytes.max == unbounded ? json.null("max_bytes")
                                                    : json.number("max_bytes", row.bytes.max);
                         write_decision(json, at(row.bytes.min));
                         write_trace(json, policy_.explain(at(row.bytes.min)));
                     });
    }

private:
    [[nodiscard]] Query at(std::uint64_t bytes) const {
        Query query = asked_;
        query.bytes = bytes;
        return as_agreed(query);
    }

    // For a call that the rules would decide otherwise in the other kind of memory.
    [[nodiscard]] std::optional<std::string> memory_note(std::uint64_t bytes) const {
        Query other = at(bytes);
        if (!has_gpus_ || !policy_.depends_on_memory(other)) {
            return std::nullopt;
        }
        if (const auto why = why_counted_as_host(other)) {
            return fmt::format("the call counts as host even on GPUs, since {}", *why);
        }
        other.memory = other.memory == MemoryKind::host ? MemoryKind::device : MemoryKind::host;
        return fmt::format("in {} memory: {}", name_of(other.memory),
                           policy_.describe(policy_.decide(other)));
    }

    [[nodiscard]] std::optional<std::string> why_no_rule_applies() const {
        return policy_.why_no_rule_applies(query_.attributes.ranks, query_.attributes.nodes);
    }

    [[nodiscard]] std::vector<TraceEntry> trace() const {
        std::vector<TraceEntry> all = policy_.explain(query_);
        if (const auto why = why_no_rule_applies()) {
            std::erase_if(all, [](const auto& entry) { return entry.tier == Source::Tier::file; });
            all.insert(all.begin(), {Source::Tier::file, true, *why});
        }
        return all;
    }

    // What runs outside a kernel, if that is something else.
    [[nodiscard]] std::optional<std::string> host_driven(Query query) const {
        const Choice written = policy_.decide(query).choice;
        query.in_kernel = false;
        const Decision decision = policy_.decide(query);
        return decision.choice == written ? std::nullopt
                                          : std::optional(policy_.describe(decision));
    }

    [[nodiscard]] std::optional<DeviceUse> device_use(const Query& query) const {
        const Decision decision = policy_.decide(query);
        const auto other = host_driven(query);
        if (!has_gpus_ || !(decision.protocol_is_stated || other)) {
            return std::nullopt;
        }
        const std::string_view algorithm = decision.choice.algorithm->name;
        const std::string_view protocol = name_of(decision.choice.protocol);
        const auto restriction = kernel_restriction(query, decision.choice);
        if (!restriction && device_flags_) {
            return DeviceUse{
                true,
                fmt::format(
                    "{} runs as one kernel with protocol {} if the call is blocking, has a "
                    "common op, and every rank has contiguous buffers on a GPU of its own{}",
                    algorithm, protocol, other ? "; else the call is host-driven: " + *other : "")};
        }
        const std::string_view cause = restriction.value_or("coll_gpu_tuned_device_flags is 0");
        if (other) {
            return DeviceUse{
                false, fmt::format("the rule's channels and protocol need a kernel, but {}; so "
                                   "with GPUs the call is host-driven: {}",
                                   cause, *other)};
        }
        return DeviceUse{
            false, fmt::format("{} runs on GPU buffers too; protocol {} matters only for data "
                               "that passes through host memory, since {}",
                               algorithm, protocol, cause)};
    }

    void write_decision(JsonOutput& json, const Query& query) const {
        const Decision decision = policy_.decide(query);
        const auto& [algorithm, protocol, params] = decision.choice;
        json.text("algorithm", algorithm->name);
        json.text("protocol", name_of(protocol));
        json.number("channels", params.stated_channels());
        json.number("segment", params.segment_bytes);
        json.number("fanout", params.fanout);
        json.number("max_requests", params.max_requests);
        json.text("source", policy_.describe(decision.source));
        json.text("memory", name_of(query.memory));
        const auto note = memory_note(query.bytes);
        note ? json.text("memory_note", *note) : json.null("memory_note");
        const auto other = host_driven(query);
        other ? json.text("host_driven", *other) : json.null("host_driven");
        if (const auto use = device_use(query)) {
            json.object("device", [&] {
                json.boolean("uses_protocol", use->is_used);
                json.text("message", use->text);
            });
        } else {
            json.null("device");
        }
    }

    static void write_trace(JsonOutput& json, const std::vector<TraceEntry>& trace) {
        json.objects("tiers", trace, [&](const TraceEntry& entry) {
            json.text("tier", name_of(entry.tier));
            json.boolean("warning", entry.is_warning);
            json.text("message", entry.text);
        });
    }

    std::shared_ptr<const RuleSet> rules_;
    Policy policy_;
    Query asked_;
    Query query_;  // that, in the memory that a job would take it to be in
    bool has_gpus_;
    bool device_flags_;
};

struct ExplainOptions {
    CallOptions call;
    int ranks = 0;
    int nodes = 1;
    bool json = false;

    Options declare() {
        return Options{call.collective_option("Collective").required(),
                       Option("--ranks N", ranks, "Ranks in the communicator", 1).required(),
                       {"--nodes N", nodes, "Nodes that they are on", 1}} +
               call.other_options(
                   "The call's size, such as 1M; without it, a table over all sizes");
    }
};

ExitCode explain(const ExplainOptions& options) {
    const auto& [call, ranks, nodes, as_json] = options;
    const Query query = call.query(ranks, in_range("--nodes", nodes, 1, ranks));
    const JobSettings settings = call.settings(!call.no_gpu);
    const Explainer explainer(settings, query, !call.no_gpu);
    const bool is_one_call = call.bytes.has_value();
    if (as_json) {
        JsonOutput json;
        json.text("collective", name_of(query.collective));
        json.number("ranks", query.attributes.ranks);
        json.number("nodes", query.attributes.nodes);
        is_one_call ? explainer.write_call(json) : explainer.write_table(json);
        write_diagnostics(json, settings.loaded.diagnostics);
        json.print();
    } else {
        print_diagnostics(std::cerr, settings.loaded.diagnostics);
        is_one_call ? explainer.print_call() : explainer.print_table();
    }
    return settings.loaded.has_errors() ? exit_failure : exit_success;
}

}  // namespace

Command explain_command() {
    return command_of(
        "explain", "Show what a call would run, and what each tier offered",
        "OMPI_MCA_* variables and Open MPI's parameter files count as they do in a job.\n"
        "Exit status: 0, or 1 if the rules or parameters have errors, 2 for a wrong command line.",
        explain);
}

}  // namespace gpu_tuned::tools
