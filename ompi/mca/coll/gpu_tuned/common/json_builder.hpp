// Writes JSON with RapidJSON, whose headers stay out of the callers.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace gpu_tuned {

// Builds one JSON object. Inside an array, pass an empty key.
class JsonBuilder {
public:
    // An object on one line holds no object or array.
    enum class Nest : std::uint8_t { object, one_line_object, array };

    JsonBuilder();
    ~JsonBuilder();

    // Bytes that are not UTF-8, as a path or a log may have them, become U+FFFD.
    void text(std::string_view key, std::string_view value);
    void boolean(std::string_view key, bool value);
    void real(std::string_view key, double value);  // finite; to six digits
    void null(std::string_view key);
    template <class Integer>
    void number(std::string_view key, Integer value) {
        unsigned_number(key, static_cast<std::uint64_t>(value));
    }

    template <class Fill>
    void object(std::string_view key, Fill fill, Nest nest = Nest::object) {
        open(key, nest);
        fill();
        close(nest);
    }

    // An object for each of `items`, filled by fill(item).
    template <class Items, class Fill>
    void objects(std::string_view key, const Items& items, Fill fill, Nest nest = Nest::object) {
        open(key, Nest::array);
        for (const auto& item : items) {
            object("", [&] { fill(item); }, nest);
        }
        close(Nest::array);
    }

    void texts(std::string_view key, std::span<const std::string> values);
    // On one line.
    template <class Integers>
    void numbers(std::string_view key, const Integers& values) {
        std::string text;
        for (const auto value : values) {
            text += (text.empty() ? "" : ", ") + std::to_string(value);
        }
        literal(key, '[' + text + ']');
    }
    // Ends the object, and returns it.
    std::string finish();

protected:
    void literal(std::string_view key, std::string_view json);
    void open(std::string_view key, Nest nest);
    void close(Nest nest);

private:
    struct State;

    void put_key(std::string_view key);
    void unsigned_number(std::string_view key, std::uint64_t value);

    std::unique_ptr<State> state_;
};

// In quotes, as text() would write it.
std::string json_string(std::string_view text);

}  // namespace gpu_tuned
