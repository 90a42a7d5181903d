// The value of coll_gpu_tuned_dynamic_rules_filename: rule files, separated by colons.
#pragma once

#include "rules/rule_file.hpp"

namespace gpu_tuned {

// A colon does not separate where the text around it names a file. Empty entries, as an unset
// shell variable leaves them, and repeated ones are dropped.
std::vector<std::string> split_file_list(std::string_view list);

// Links the usable files in their order, and has the diagnostics of all.
LoadedRules load_rule_files(const std::vector<std::string>& paths, Pipes pipes = Pipes::refused);

}  // namespace gpu_tuned
