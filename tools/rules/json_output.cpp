#include "rules/json_output.hpp"

#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>

#include <iostream>

#include "common/text.hpp"
#include "rules/stream_order.hpp"

namespace gpu_tuned {
namespace {

// PrettyWriter itself cannot keep an object on one line.
struct Stream {
    using Ch = char;

    void Put(char c) {
        if (c != '\n' || !is_on_one_line) {
            text += c;
        } else if (text.back() == ',') {
            text += ' ';
        }
    }
    void Flush() {}

    std::string text;
    bool is_on_one_line = false;
};

rapidjson::SizeType length_of(std::string_view text) {
    return static_cast<rapidjson::SizeType>(text.size());
}

std::string as_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        rapidjson::MemoryStream stream(text.data(), text.size());
        unsigned code_point = 0;
        const bool decodes = rapidjson::UTF8<>::Decode(stream, &code_point);
        valid += decodes ? text.substr(0, stream.Tell()) : "\uFFFD";
        text.remove_prefix(decodes ? stream.Tell() : 1);
    }
    return valid;
}

}  // namespace

struct JsonOutput::State {
    void keep_on_one_line(bool keeps) {
        stream.is_on_one_line = keeps;
        writer.SetIndent(' ', keeps ? 0 : 2);
    }

    Stream stream;
    rapidjson::PrettyWriter<Stream> writer{stream};
};

JsonOutput::JsonOutput() : state_(std::make_unique<State>()) { open("", Nest::object); }

JsonOutput::~JsonOutput() = default;

void JsonOutput::put_key(std::string_view key) {
    if (!key.empty()) {
        state_->writer.Key(std::string(key).c_str(), length_of(key));
    }
}

void JsonOutput::text(std::string_view key, std::string_view value) {
    put_key(key);
    const std::string valid = as_utf8(value);
    state_->writer.String(valid.c_str(), length_of(valid));
}

void JsonOutput::tree(std::string_view key, const JsonValue& value) {
    using Kind = JsonValue::Kind;
    if (value.kind == Kind::object || value.kind == Kind::array) {
        const Nest nest = value.kind == Kind::object ? Nest::object : Nest::array;
        open(key, nest);
        for (const JsonValue& child : value.children) {
            if (nest == Nest::array || !child.key.empty()) {
                tree(as_utf8(child.key), child);
            }
        }
        close(nest);
    } else if (value.kind == Kind::null) {
        null(key);
    } else if (value.kind == Kind::string) {
        text(key, value.text);
    } else {
        // The parser also takes NaN and Infinity, which JSON does not have.
        const std::string literal =
            value.kind == Kind::number && !is_digit(value.text.back()) ? "null" : value.text;
        put_key(key);
        state_->writer.RawValue(literal.data(), literal.size(), rapidjson::kNumberType);
    }
}

void JsonOutput::texts(std::string_view key, std::span<const std::string> values) {
    open(key, Nest::array);
    for (const std::string& value : values) {
        text("", value);
    }
    close(Nest::array);
}

void JsonOutput::boolean(std::string_view key, bool value) {
    put_key(key);
    state_->writer.Bool(value);
}

void JsonOutput::real(std::string_view key, double value) {
    put_key(key);
    const std::string digits = fmt::format("{:.6g}", value);
    state_->writer.RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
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
    nest == Nest::array ? state_->writer.StartArray() : state_->writer.StartObject();
    state_->keep_on_one_line(nest == Nest::one_line_object);
}

void JsonOutput::close(Nest nest) {
    nest == Nest::array ? state_->writer.EndArray() : state_->writer.EndObject();
    state_->keep_on_one_line(false);
}

std::string JsonOutput::finish() {
    close(Nest::object);
    return state_->stream.text + '\n';
}

void JsonOutput::print() {
    wait_until_stderr_is_read();
    std::cout << finish();
}

}  // namespace gpu_tuned
