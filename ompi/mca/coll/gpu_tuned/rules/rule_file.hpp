// Loads a rule file of any format: tuner CSV, or coll/tuned's classic text or JSON.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/input_file.hpp"
#include "rules/model/diagnostic.hpp"

namespace gpu_tuned {

class RuleSet;

struct LoadedRules {
    std::shared_ptr<const RuleSet> rules;  // null for a missing or structurally broken file
    std::vector<Diagnostic> diagnostics;

    [[nodiscard]] bool has_errors() const { return gpu_tuned::has_errors(diagnostics); }
};

// A bad file is reported in the diagnostics, never by an exception.
LoadedRules load_rules(const std::string& path, Pipes pipes = Pipes::refused);
// The same for a file's content. `path` only labels the rules and the messages.
LoadedRules parse_rules(std::string_view content, const std::string& path);

// What a job prints: the first 10 errors of each file, and a count of the rest.
std::vector<std::string> messages_for_job(const LoadedRules& loaded);

}  // namespace gpu_tuned
