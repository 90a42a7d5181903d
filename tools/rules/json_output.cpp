#include "rules/json_output.hpp"

#include <iostream>

#include "common/text.hpp"
#include "rules/stream_order.hpp"

namespace gpu_tuned {

void JsonOutput::tree(std::string_view key, const JsonValue& value) {
    using Kind = JsonValue::Kind;
    if (value.kind == Kind::object || value.kind == Kind::array) {
        const Nest nest = value.kind == Kind::object ? Nest::object : Nest::array;
        open(key, nest);
        for (const JsonValue& child : value.children) {
            if (nest == Nest::array || !child.key.empty()) {
                tree(child.key, child);
            }
        }
        close(nest);
    } else if (value.kind == Kind::null) {
        null(key);
    } else if (value.kind == Kind::string) {
        text(key, value.text);
    } else {
        // The parser also takes NaN and Infinity, which JSON does not have.
        literal(key,
                value.kind == Kind::number && !is_digit(value.text.back()) ? "null" : value.text);
    }
}

void JsonOutput::print() {
    wait_until_stderr_is_read();
    std::cout << finish();
}

}  // namespace gpu_tuned
