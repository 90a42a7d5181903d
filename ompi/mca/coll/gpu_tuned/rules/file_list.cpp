#include "rules/file_list.hpp"

#include <unistd.h>

#include <algorithm>

#include "rules/model/rule_set.hpp"

namespace gpu_tuned {
namespace {

// The longest run of entries that exists as a file, or else the first entry.
std::string first_path_of(std::string_view list) {
    std::string path(list);
    while (path.find(':') != std::string::npos && access(path.c_str(), F_OK) != 0) {
        path.resize(path.rfind(':'));
    }
    return path;
}

}  // namespace

std::vector<std::string> split_file_list(std::string_view list) {
    std::vector<std::string> paths;
    while (!list.empty()) {
        std::string path = first_path_of(list);
        list.remove_prefix(std::min(path.size() + 1, list.size()));
        if (!path.empty() && std::ranges::count(paths, path) == 0) {
            paths.push_back(std::move(path));
        }
    }
    return paths;
}

LoadedRules load_rule_files(const std::vector<std::string>& paths, Pipes pipes) {
    LoadedRules all;
    std::vector<std::shared_ptr<const RuleSet>> usable;
    for (const std::string& path : paths) {
        auto [rules, diagnostics] = load_rules(path, pipes);
        all.diagnostics.insert(all.diagnostics.end(), diagnostics.begin(), diagnostics.end());
        if (rules) {
            usable.push_back(std::move(rules));
        }
    }
    for (; !usable.empty(); usable.pop_back()) {
        all.rules = all.rules ? usable.back()->before(all.rules) : usable.back();
    }
    return all;
}

}  // namespace gpu_tuned
