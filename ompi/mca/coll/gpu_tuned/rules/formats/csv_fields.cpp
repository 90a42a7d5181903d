#include "rules/formats/csv_fields.hpp"

#include "rules/formats/values.hpp"

namespace gpu_tuned {
namespace {

using enum CsvField;

constexpr std::pair<std::string_view, CsvField> other_headings[] = {
    {"colltype", collective}, {"collective", collective}, {"coll", collective},
    {"min", min_bytes},       {"minsize", min_bytes},     {"max", max_bytes},
    {"maxsize", max_bytes},   {"algo", algorithm},        {"proto", protocol},
    {"nchannels", channels},  {"nodes", nodes},           {"ranks", ranks},
    {"pipeops", pipe_ops},    {"persistent", registered},
};

// A rule that names one of these is valid even where we have no such algorithm.
constexpr std::string_view nccl_algorithms[] = {
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"};

class RecordReader {
public:
    explicit RecordReader(const CsvRecord& record) : record_(record) {}

    void append_to(std::vector<Rule>& rules) const {
        reject_empty_fields();
        const auto named = find_collective(text(collective));
        if (!named) {
            throw BadValue{fmt::format("unknown collective {}", in_quotes(text(collective)))};
        }
        Rule rule = rule_for(*named);
        if (lower_case(text(collective)) == "reducescatter") {
            rules.push_back(rule_for(Collective::reduce_scatter_block));
        }
        rules.push_back(rule);
    }

private:
    [[nodiscard]] std::string_view text(CsvField field) const {
        return record_.fields[static_cast<std::size_t>(field)];
    }
    static std::string_view name(CsvField field) {
        return csv_field_names[static_cast<std::size_t>(field)];
    }

    void reject_empty_fields() const {
        const std::size_t needed = required_csv_fields + (text(registered).empty() ? 0 : 1);
        for (std::size_t index = 0; index < needed; ++index) {
            if (record_.fields[index].empty()) {
                throw BadValue{fmt::format("the field {} is empty", csv_field_names[index])};
            }
        }
    }

    // Nothing for a wildcard or an absent field.
    [[nodiscard]] std::optional<int> count(CsvField field) const {
        if (text(field).empty() || is_wildcard(text(field))) {
            return std::nullopt;
        }
        return parse_count(name(field), text(field), record_.comma_groups);
    }

    [[nodiscard]] std::optional<int> positive_count(CsvField field) const {
        const auto value = count(field);
        if (value == 0) {
            throw BadValue{
                fmt::format("{} is 0, which matches nothing (-1 matches all)", name(field))};
        }
        return value;
    }

    [[nodiscard]] std::uint64_t bound(CsvField field, std::uint64_t if_open) const {
        return is_wildcard(text(field)) || (field == max_bytes && is_infinity(text(field)))
                   ? if_open
                   : parse_size(name(field), with_unit(field), record_.comma_groups);
    }

    [[nodiscard]] std::string with_unit(CsvField field) const {
        const std::string_view unit = record_.units[static_cast<std::size_t>(field)];
        const std::string_view size = text(field);
        const bool is_bare = is_digit(size.back()) || lower_case(size).find("0x") <= 1;
        return is_bare && !unit.empty() ? fmt::format("{} {}", size, unit) : std::string(size);
    }

    [[nodiscard]] std::optional<bool> persistent() const {
        const auto value = count(registered);
        if (value > 1) {
            throw BadValue{
                fmt::format("regBuff {} is not 0, 1 or -1", in_quotes(text(registered)))};
        }
        return value ? std::optional(*value == 1) : std::nullopt;
    }

    void set_algorithm(Rule& rule) const {
        if (is_wildcard(text(algorithm))) {
            return;
        }
        rule.algorithm = find_algorithm_in_any_case(rule.collective, text(algorithm));
        if (rule.algorithm != nullptr) {
            return;
        }
        for (const std::string_view known : nccl_algorithms) {
            if (known == lower_case(text(algorithm))) {
                rule.unavailable = known;
                return;
            }
        }
        throw unknown_algorithm(rule.collective, text(algorithm));
    }

    void set_segment(Rule& rule) const {
        const std::string_view size = record_.segment_bytes;
        rule.is_plain_csv = size.empty();
        if (!size.empty() && !is_wildcard(size)) {
            rule.params.segment_bytes = parse_size(csv_segment_heading, size, record_.comma_groups);
        }
        if (rule.params.segment_bytes > 0 && rule.defers()) {
            throw BadValue{"a segment size needs an algorithm"};
        }
    }

    [[nodiscard]] Rule rule_for(Collective target) const {
        Rule rule;
        rule.line = record_.line;
        rule.collective = target;
        const std::uint64_t min = bound(min_bytes, 0);
        rule.bytes = checked_range("size", min, bound(max_bytes, unbounded));
        set_algorithm(rule);
        if (!is_wildcard(text(protocol))) {
            rule.params.protocol = parse_protocol(text(protocol));
        }
        rule.params.channels = count(channels).value_or(0);
        set_segment(rule);
        rule.scope.nodes = positive_count(nodes).value_or(Scope::any_nodes);
        if (const auto rank_count = positive_count(ranks)) {
            const auto exactly = static_cast<std::uint64_t>(*rank_count);
            rule.scope.ranks = {exactly, exactly};
        }
        rule.grouped_calls = count(pipe_ops).value_or(1);
        rule.persistent = persistent();
        rule.memory = parse_memory(record_.memory);
        reject_params_without_algorithm(rule);
        return rule;
    }

    const CsvRecord& record_;
};

}  // namespace

std::optional<CsvField> find_csv_field(std::string_view heading) {
    // A unit or a remark may follow in brackets.
    const std::string key = squeezed(heading.substr(0, heading.find_first_of("([")));
    for (std::size_t index = 0; index < csv_field_names.size(); ++index) {
        if (key == squeezed(csv_field_names[index])) {
            return static_cast<CsvField>(index);
        }
    }
    for (const auto& [other, field] : other_headings) {
        if (key == other) {
            return field;
        }
    }
    return std::nullopt;
}

void append_csv_rule(const CsvRecord& record, std::vector<Rule>& rules) {
    RecordReader(record).append_to(rules);
}

}  // namespace gpu_tuned
