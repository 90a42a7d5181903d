#include "rules/json_output.hpp"
#include "rules/writer.hpp"

namespace gpu_tuned {
namespace {

// coll/tuned's spelling of the name, so that it can read the file too.
std::string_view tuned_name(const Algorithm& algorithm) {
    for (const Alias& alias : aliases_of(algorithm.collective)) {
        if (alias.number == algorithm.number && alias.number < first_own_algorithm_number) {
            return alias.name;
        }
    }
    return algorithm.name;
}

class JsonWriter {
public:
    explicit JsonWriter(RuleWriter& writer) : writer_(writer) {}

    std::string write() {
        json_.number("rule_file_version", 3);
        json_.text("module", "tuned");
        json_.object("collectives", [&] {
            for (std::size_t index = 0; index < collective_count; ++index) {
                const auto blocks = writer_.blocks_of(static_cast<Collective>(index));
                if (!blocks.empty()) {
                    json_.objects(collective_names[index], blocks,
                                  [&](const RuleBlock& block) { write_block(block); });
                }
            }
        });
        return json_.finish();
    }

private:
    std::string_view own_key(int line, std::string_view key) {
        writer_.note(line, fmt::format("coll/tuned itself ignores the key '{}'", key));
        return key;
    }

    void write_block(const RuleBlock& block) {
        const auto& [ranks, nodes] = block.scope;
        json_.number("comm_size_min", ranks.min);
        if (ranks.max != unbounded) {
            json_.number("comm_size_max", ranks.max);
        }
        if (nodes == 1 || nodes == Scope::node_per_rank) {
            json_.text("comm_rank_distribution", nodes == 1 ? "single-node" : "one-per-node");
        } else if (nodes != Scope::any_nodes) {
            json_.number(own_key(block.line, "nodes"), nodes);
        }
        json_.objects(
            "rules", block.rules, [&](const Rule* rule) { write_rule(*rule); },
            JsonOutput::Nest::one_line_object);
    }

    void write_rule(const Rule& rule) {
        writer_.count_rule(rule);
        note_if_unknown_to_tuned(writer_, rule);
        json_.number("msg_size_min", rule.bytes.min);
        rule.bytes.max == unbounded ? json_.text("msg_size_max", "inf")
                                    : json_.number("msg_size_max", rule.bytes.max);
        json_.text("alg", rule.defers() ? "ignore" : tuned_name(*rule.algorithm));
        const auto add_if_set = [&](std::string_view key, auto value) {
            if (value > 0) {
                json_.number(key, value);
            }
        };
        const OptionalParams details = RuleWriter::effective_details(rule);
        add_if_set("faninout", details.fanout);
        add_if_set("seg_size", details.segment_bytes);
        add_if_set("reqs", details.max_requests);
        if (details.protocol) {
            json_.text(own_key(rule.line, "protocol"), name_of(*details.protocol));
        }
        if (details.channels > 0) {
            json_.number(own_key(rule.line, "channels"), details.channels);
        }
        if (rule.persistent) {
            json_.boolean(own_key(rule.line, "persistent"), *rule.persistent);
        }
        if (rule.memory) {
            json_.text(own_key(rule.line, "memory"), name_of(*rule.memory));
        }
    }

    RuleWriter& writer_;
    JsonOutput json_;
};

}  // namespace

std::string write_json(RuleWriter& writer) { return JsonWriter(writer).write(); }

}  // namespace gpu_tuned
