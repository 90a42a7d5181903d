#include "common/json_builder.hpp"

#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>

#include "common/text.hpp"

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

struct JsonBuilder::State {
    void keep_on_one_line(bool keeps) {
        stream.is_on_one_line = keeps;
        writer.SetIndent(' ', keeps ? 0 : 2);
    }

    Stream stream;
    rapidjson::PrettyWriter<Stream> writer{stream};
};

JsonBuilder::JsonBuilder() : state_(std::make_unique<State>()) { open("", Nest::object); }

JsonBuilder::~JsonBuilder() = default;

void JsonBuilder::put_key(std::string_view key) {
    if (!key.empty()) {
        const std::string valid = as_utf8(key);
        state_->writer.Key(valid.c_str(), length_of(valid));
    }
}

void JsonBuilder::text(std::string_view key, std::string_view value) {
    put_key(key);
    const std::string valid = as_utf8(value);
    state_->writer.String(valid.c_str(), length_of(valid));
}

void JsonBuilder::texts(std::string_view key, std::span<const std::string> values) {
    open(key, Nest::array);
    for (const std::string& value : values) {
        text("", value);
    }
    close(Nest::array);
}

void JsonBuilder::boolean(std::string_view key, bool value) {
    put_key(key);
    state_->writer.Bool(value);
}

void JsonBuilder::real(std::string_view key, double value) {
    literal(key, fmt::format("{:.6g}", value));
}

void JsonBuilder::literal(std::string_view key, std::string_view json) {
    put_key(key);
    state_->writer.RawValue(json.data(), json.size(), rapidjson::kNumberType);
}

void JsonBuilder::null(std::string_view key) {
    put_key(key);
    state_->writer.Null();
}

void JsonBuilder::unsigned_number(std::string_view key, std::uint64_t value) {
    put_key(key);
    state_->writer.Uint64(value);
}

void JsonBuilder::open(std::string_view key, Nest nest) {
    put_key(key);
    nest == Nest::array ? state_->writer.StartArray() : state_->writer.StartObject();
    state_->keep_on_one_line(nest == Nest::one_line_object);
}

void JsonBuilder::close(Nest nest) {
    nest == Nest::array ? state_->writer.EndArray() : state_->writer.EndObject();
    state_->keep_on_one_line(false);
}

std::string JsonBuilder::finish() {
    close(Nest::object);
    return state_->stream.text + '\n';
}

std::string json_string(std::string_view text) {
    Stream stream;
    const std::string valid = as_utf8(text);
    rapidjson::PrettyWriter<Stream>(stream).String(valid.c_str(), length_of(valid));
    return stream.text;
}

}  // namespace gpu_tuned
