// The JSON that a command prints.
#pragma once

#include "common/json_builder.hpp"
#include "rules/formats/json_tree.hpp"

namespace gpu_tuned {

class JsonOutput : public JsonBuilder {
public:
    void tree(std::string_view key, const JsonValue& value);
    // Ends the object, and writes it to standard output.
    void print();
};

}  // namespace gpu_tuned
