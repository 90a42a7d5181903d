#include "output.hpp"

#include <rapidjson/ostreamwrapper.h>
#include <rapidjson/prettywriter.h>

#include <array>
#include <cstdio>
#include <iostream>
#include <sstream>

namespace gpu_tuned::tools {
namespace {

std::string_view severity_of(const Diagnostic& diagnostic) {
    return diagnostic.is_error() ? "error" : "warning";
}

rapidjson::SizeType length_of(std::string_view text) {
    return static_cast<rapidjson::SizeType>(text.size());
}

}  // namespace

struct JsonOutput::State {
    std::ostringstream text;
    rapidjson::OStreamWrapper stream{text};
    rapidjson::PrettyWriter<rapidjson::OStreamWrapper> writer{stream};
};

JsonOutput::JsonOutput() : state_(std::make_unique<State>()) {
    state_->writer.SetIndent(' ', 2);
    open("", Nest::object);
}

JsonOutput::~JsonOutput() = default;

void JsonOutput::put_key(std::string_view key) {
    if (!key.empty()) {
        state_->writer.Key(std::string(key).c_str(), length_of(key));
    }
}

void JsonOutput::text(std::string_view key, std::string_view value) {
    put_key(key);
    state_->writer.String(std::string(value).c_str(), length_of(value));
}

void JsonOutput::boolean(std::string_view key, bool value) {
    put_key(key);
    state_->writer.Bool(value);
}

void JsonOutput::real(std::string_view key, double value) {
    put_key(key);
    std::array<char, 32> digits{};
    const int length = std::snprintf(digits.data(), digits.size(), "%.6g", value);
    state_->writer.RawValue(digits.data(), length, rapidjson::kNumberType);
}

void JsonOutput::null(std::string_view key) {
    put_key(key);
    state_->writer.Null();
}

void JsonOutput::unsigned_number(std::string_view key, std::uint64_t value) {
    put_key(key);
    state_->writer.Uint64(value);
}

void JsonOutput::open(std::string_view key, Nest nest) {
    put_key(key);
    nest == Nest::object ? state_->writer.StartObject() : state_->writer.StartArray();
}

void JsonOutput::close(Nest nest) {
    nest == Nest::object ? state_->writer.EndObject() : state_->writer.EndArray();
}

void JsonOutput::diagnostics(std::span<const Diagnostic> all) {
    objects("diagnostics", all, [&](const Diagnostic& diagnostic) {
        text("severity", severity_of(diagnostic));
        number("line", diagnostic.line);
        text("message", diagnostic.text);
    });
}

void JsonOutput::print() {
    close(Nest::object);
    std::cout << state_->text.view() << '\n';
}

void print_diagnostics(std::ostream& stream, std::span<const Diagnostic> diagnostics) {
    for (const Diagnostic& diagnostic : diagnostics) {
        stream << severity_of(diagnostic) << ": " << diagnostic.text << '\n';
    }
}

}  // namespace gpu_tuned::tools
