// Puts findings into the text of a CSV rule file.
#pragma once

#include <string>

#include "commands/tune/search.hpp"
#include "rules/model/rule.hpp"

namespace gpu_tuned::tune {

// For one shape of communicator and one kind of memory.
struct Results {
    Scope scope;
    std::string workload;  // "float in host memory"
    std::vector<Finding> findings;
    std::optional<MemoryKind> memory{};  // unset for calls without data
};

// "1.25x fixed"
std::string describe_gain(const Winner& winner);

// What the findings mean for a line of the old text.
struct Change {
    enum class Kind : std::uint8_t {
        replaced,    // new rules take all its calls, and it is removed
        overridden,  // they take some
        kept,        // it has sizes at which no candidate won
    };
    Kind kind;
    int line;
    std::string text;  // of that line
};

constexpr std::string_view name_of(Change::Kind kind) {
    constexpr std::array<std::string_view, 3> names{"replaced", "overridden", "kept"};
    return names[static_cast<std::size_t>(kind)];
}

struct Edit {
    std::string text;
    std::vector<Change> changes;  // by line
};

// The winners come first. A line of `old_text` goes only if it is for exactly the same ranks,
// nodes and memory and they leave it no size; no other is altered. Throws std::runtime_error if
// that text has errors, is not CSV, or would mean something else afterwards. `path` only labels the
// messages.
Edit with_results(std::string_view old_text, const std::string& path,
                  std::span<const Results> results);

}  // namespace gpu_tuned::tune
