// Reads coll/tuned's JSON rules, with our keys for what only CSV has otherwise.
#include <climits>
#include <utility>

#include "rules/formats/json_object.hpp"
#include "rules/formats/readers.hpp"
#include "rules/formats/values.hpp"

namespace gpu_tuned {
namespace {

using Kind = JsonValue::Kind;
using Text = std::string_view;

std::uint64_t size(Text key, Text text) { return parse_size(key, text); }
int count(Text key, Text text) { return parse_count(key, text); }
int count_or_default(Text key, Text text) { return is_wildcard(text) ? 0 : count(key, text); }

std::uint64_t size_limit(Text key, Text text) {
    return is_infinity(text) || is_wildcard(text) ? unbounded : size(key, text);
}

// coll/tuned writes "no limit" as INT_MAX, and 0 and 1 both mean "from the smallest on".
Bounds rank_range(const JsonObject& block) {
    const auto min = static_cast<std::uint64_t>(block.get("comm_size_min", 0, count));
    const Bounds range =
        checked_range("communicator size", min, block.get("comm_size_max", unbounded, size_limit));
    return {min <= 1 ? 0 : min, range.max >= INT_MAX ? unbounded : range.max};
}

int distribution(Text key, Text text) {
    const std::string name = squeezed(text);
    if (name == "any" || name == "singlenode" || name == "onepernode") {
        return name == "any" ? Scope::any_nodes : name == "singlenode" ? 1 : Scope::node_per_rank;
    }
    throw BadValue{
        fmt::format("unknown {} {} (known: any, single-node, one-per-node)", key, in_quotes(text))};
}

std::optional<bool> boolean(Text key, Text text) {
    const std::string lower = lower_case(text);
    if (lower != "true" && lower != "false") {
        throw BadValue{fmt::format("{} {} is neither true nor false", key, in_quotes(text))};
    }
    return lower == "true";
}

Scope scope_of(const JsonObject& block) {
    const int placed = block.get("comm_rank_distribution", Scope::any_nodes, distribution);
    const int nodes = block.get("nodes", Scope::any_nodes, count_or_default);
    if (placed != Scope::any_nodes && nodes != Scope::any_nodes) {
        throw BadValue{"a block may have 'nodes' or 'comm_rank_distribution', not both"};
    }
    return {rank_range(block), placed + nodes};
}

const std::vector<JsonValue>& elements(const JsonValue& array) {
    if (array.kind != Kind::array) {
        throw BrokenFile{array.line, fmt::format("{} must be an array", in_quotes(array.key))};
    }
    return array.children;
}

class JsonReader {
public:
    explicit JsonReader(RuleBuilder& builder) : builder_(builder) {}

    void read(const JsonValue& root) {
        const JsonObject top(root, "the file", {"collectives", "rule_file_version", "module"},
                             builder_);
        const JsonValue* collectives = top.find("collectives");
        if (collectives == nullptr || collectives->kind != Kind::object) {
            throw BrokenFile{root.line, "there is no object named 'collectives'"};
        }
        for (const JsonValue& member : collectives->children) {
            read_collective(member);
        }
    }

private:
    void read_collective(const JsonValue& member) {
        const auto collective = find_collective(member.key);
        if (!collective) {
            builder_.count_block(member.line);
            if (squeezed(member.key).starts_with("neighbor")) {
                builder_.warn(member.line,
                              "never selected: neighbourhood collectives have no rules");
            } else {
                builder_.error(member.line,
                               fmt::format("unknown collective {}; its rules are not used",
                                           in_quotes(member.key)));
            }
            return;
        }
        if (std::exchange(seen_[index_of(*collective)], true)) {
            throw BrokenFile{member.line, fmt::format("{} is given twice", name_of(*collective))};
        }
        for (const JsonValue& block : elements(member)) {
            builder_.count_block(block.line);
            try {
                read_block(*collective, block);
            } catch (const BadValue& bad) {
                skip_block({block.line, bad});
            } catch (const BadMember& wrong) {
                skip_block(wrong);
            }
        }
    }

    void skip_block(const BadMember& wrong) {
        builder_.error(wrong.line, wrong.bad.cause + "; the block is not used");
    }

    void read_block(Collective collective, const JsonValue& value) {
        const JsonObject block(
            value, "a block",
            {"comm_size_min", "comm_size_max", "comm_rank_distribution", "nodes", "rules"},
            builder_);
        const Scope scope = scope_of(block);
        const JsonValue* rules = block.find("rules");
        if (rules == nullptr) {
            throw BadValue{"the block has no 'rules'"};
        }
        for (const JsonValue& rule : elements(*rules)) {
            builder_.count_rule(rule.line);
            try {
                builder_.rules.push_back(read_rule(collective, scope, rule));
            } catch (const BadValue& bad) {
                builder_.skip_rule(rule.line, bad);
            } catch (const BadMember& wrong) {
                builder_.skip_rule(wrong.line, wrong.bad);
            }
        }
        builder_.end_block(collective, scope, value.line);
    }

    Rule read_rule(Collective collective, const Scope& scope, const JsonValue& value) {
        const JsonObject keys(value, "a rule",
                              {"msg_size_min", "msg_size_max", "alg", "faninout", "seg_size",
                               "reqs", "protocol", "channels", "persistent", "memory"},
                              builder_);
        Rule rule;
        rule.collective = collective;
        rule.scope = scope;
        rule.line = value.line;
        const std::uint64_t min = keys.get("msg_size_min", std::uint64_t{0}, size);
        rule.bytes = checked_range("size", min, keys.get("msg_size_max", unbounded, size_limit));
        rule.persistent = keys.get("persistent", rule.persistent, boolean);
        rule.memory = keys.get("memory", rule.memory,
                               [](Text /*key*/, Text text) { return parse_memory(text); });
        rule.algorithm = keys.get("alg", rule.algorithm, [&](Text /*key*/, Text text) {
            return parse_algorithm(collective, text);
        });
        rule.params = {
            .protocol = keys.get("protocol", rule.params.protocol,
                                 [](Text /*key*/, Text text) { return parse_protocol(text); }),
            .channels = keys.get("channels", 0, count_or_default),
            .segment_bytes = keys.get("seg_size", std::uint64_t{0}, size),
            .fanout = keys.get("faninout", 0, count),
            .max_requests = keys.get("reqs", 0, count)};
        reject_params_without_algorithm(rule);
        return rule;
    }

    RuleBuilder& builder_;
    std::array<bool, collective_count> seen_{};
};

}  // namespace

void read_json(std::string_view text, RuleBuilder& builder) {
    try {
        JsonReader(builder).read(parse_json(text));
    } catch (const BadMember& wrong) {
        throw BrokenFile{wrong.line, wrong.bad.cause};
    }
}

}  // namespace gpu_tuned
