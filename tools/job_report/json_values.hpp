// Typed values from a JSON tree. All throw BrokenFile, with the value's key and line.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "rules/formats/json_tree.hpp"

namespace gpu_tuned::job_report {

const JsonValue& member(const JsonValue& object, std::string_view key);
std::span<const JsonValue> members_of(const JsonValue& object);
std::span<const JsonValue> elements_of(const JsonValue& array);

inline bool is_null(const JsonValue& value) { return value.kind == JsonValue::Kind::null; }

// Printable ASCII, so that it cannot steer a terminal.
std::string text_of(const JsonValue& value);
// Not negative, and small enough that any sum of them is finite.
double amount_of(const JsonValue& value);
std::uint64_t count_of(const JsonValue& value);
int int_of(const JsonValue& value, int min, int max);

}  // namespace gpu_tuned::job_report
