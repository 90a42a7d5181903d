// The fields of a tuner CSV rule.
#pragma once

#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned {

// In the order of a file that has no header.
enum class CsvField : std::uint8_t {
    collective,
    min_bytes,
    max_bytes,
    algorithm,
    protocol,
    channels,
    nodes,
    ranks,
    pipe_ops,
    registered,
};

inline constexpr std::array<std::string_view, 10> csv_field_names{
    "collective_type", "min_bytes", "max_bytes", "algorithm",  "protocol",
    "channels",        "nNodes",    "nRanks",    "numPipeOps", "regBuff"};

inline constexpr std::size_t required_csv_fields = 8;

// Our own columns. They have no place in that order, so only a header can name them.
inline constexpr std::string_view csv_segment_heading = "segment_bytes";
inline constexpr std::string_view csv_memory_heading = "memory";

// The field that a header's cell stands for.
std::optional<CsvField> find_csv_field(std::string_view heading);

// For each field, the unit of a number that has none. Empty for bytes and counts.
using CsvUnits = std::array<std::string_view, csv_field_names.size()>;

struct CsvRecord {
    std::array<std::string_view, csv_field_names.size()> fields;  // the absent ones are empty
    CsvUnits units;
    bool comma_groups = false;
    int line = 0;
    std::string_view segment_bytes{};
    std::string_view memory{};
};

// Appends one rule, or two for "reducescatter". Throws BadValue.
void append_csv_rule(const CsvRecord& record, std::vector<Rule>& rules);

}  // namespace gpu_tuned
