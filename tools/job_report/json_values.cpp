#include "job_report/json_values.hpp"

#include <charconv>
#include <cmath>
#include <utility>

#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned::job_report {
namespace {

using Kind = JsonValue::Kind;

[[noreturn]] void refuse(const JsonValue& value, std::string_view expected) {
    throw BrokenFile{
        value.line,
        fmt::format("{} must be {}, not {}{}",
                    value.key.empty() ? "an array's element" : in_quotes(value.key), expected,
                    value.kind == Kind::string ? "the string " : "", in_quotes(value.text))};
}

template <class Number>
std::optional<Number> number_in(const JsonValue& value) {
    Number number{};
    const char* const end = value.text.data() + value.text.size();
    const auto [stop, error] = std::from_chars(value.text.data(), end, number);
    const bool is_whole_text = error == std::errc{} && stop == end;
    return value.kind == Kind::number && is_whole_text ? std::optional(number) : std::nullopt;
}

std::optional<std::uint64_t> whole_number_in(const JsonValue& value) {
    if (const auto exact = number_in<std::uint64_t>(value)) {
        return exact;
    }
    // Programs that hold every number as a double write 100.0 or 1e+17.
    const double real = number_in<double>(value).value_or(-1);
    if (real >= 0 && real < 0x1p64 && real == std::floor(real)) {
        return static_cast<std::uint64_t>(real);
    }
    return std::nullopt;
}

}  // namespace

const JsonValue& member(const JsonValue& object, std::string_view key) {
    const std::span<const JsonValue> members = members_of(object);
    const auto count = std::ranges::count(members, key, &JsonValue::key);
    if (count != 1) {
        throw BrokenFile{object.line, fmt::format("this object has {} member '{}'",
                                                  count == 0 ? "no" : "more than one", key)};
    }
    return *std::ranges::find(members, key, &JsonValue::key);
}

std::span<const JsonValue> members_of(const JsonValue& object) {
    if (object.kind != Kind::object) {
        refuse(object, "an object");
    }
    return object.children;
}

std::span<const JsonValue> elements_of(const JsonValue& array) {
    if (array.kind != Kind::array) {
        refuse(array, "an array");
    }
    return array.children;
}

std::string text_of(const JsonValue& value) {
    if (value.kind != Kind::string) {
        refuse(value, "a string");
    }
    // An escaped character becomes one '?', as plain_text() makes of one that is written out.
    std::string text = value.text;
    std::erase_if(text, [](unsigned char c) { return c >> 6 == 2; });
    std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\t'; }, ' ');
    std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
    return text;
}

double amount_of(const JsonValue& value) {
    constexpr double rounding = 1e-9;  // a difference of two times may fall below 0
    const double amount = number_in<double>(value).value_or(-1);
    if (std::isnan(amount) || amount < -rounding || amount > 1e20) {
        refuse(value, "a number from 0 to 1e20");
    }
    return std::max(0.0, amount);
}

std::uint64_t count_of(const JsonValue& value) {
    const std::optional<std::uint64_t> count = whole_number_in(value);
    if (!count) {
        refuse(value, "a whole number that is not negative");
    }
    return *count;
}

int int_of(const JsonValue& value, int min, int max) {
    const std::uint64_t number = whole_number_in(value).value_or(UINT64_MAX);
    if (std::cmp_less(number, min) || std::cmp_greater(number, max)) {
        refuse(value, fmt::format("a whole number from {} to {}", min, max));
    }
    return static_cast<int>(number);
}

}  // namespace gpu_tuned::job_report
