// The numbers and names in rule files. `what` is a field's name, for the BadValue that these throw.
#pragma once

#include <string_view>

#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned {

// A whole number that can be read in one way only: "4096", "+4096", "4096.0", "0x1000", "4,096",
// "4 096", or with a binary unit, "4K", "4 KiB", "0.5M". `comma_groups` settles "4,000" as 4000.
std::uint64_t parse_size(std::string_view what, std::string_view text, bool comma_groups = false);
// The same without a unit, and no more than an int holds.
int parse_count(std::string_view what, std::string_view text, bool comma_groups = false);

bool is_wildcard(std::string_view text);  // -1, *, any, default
bool is_infinity(std::string_view text);  // inf, infinity

Protocol parse_protocol(std::string_view text);
BadValue unknown_protocol(std::string_view text);

// host or cpu, device or gpu; in any case.
std::optional<MemoryKind> find_memory(std::string_view text);
// Nothing for a wildcard or an empty text.
std::optional<MemoryKind> parse_memory(std::string_view text);

// Also by NCCL's names and by those of coll/tuned's JSON schema; in any case.
std::optional<Collective> find_collective(std::string_view text);

// By name in any case, or by number. Null for coll/tuned's 0 or "ignore".
const Algorithm* parse_algorithm(Collective collective, std::string_view text);
// By name alone; null if there is none.
const Algorithm* find_algorithm_in_any_case(Collective collective, std::string_view name);
BadValue unknown_algorithm(Collective collective, std::string_view text);

// A rule that defers to the next tier sets nothing, so its protocol or channels would be lost.
void reject_params_without_algorithm(const Rule& rule);

// Throws if `min` is above `max`.
Bounds checked_range(std::string_view what, std::uint64_t min, std::uint64_t max);

}  // namespace gpu_tuned
