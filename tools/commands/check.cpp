#include <iostream>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "common/stable_order.hpp"
#include "rules/audit.hpp"
#include "rules/rule_file.hpp"

namespace gpu_tuned::tools {
namespace {

// As the file's author counts them: a CSV line is one rule, though it may serve two collectives.
std::size_t count_rules(const RuleSet& set) {
    std::size_t count = 0;
    int previous_line = 0;
    for (const Rule& rule : set.rules()) {
        const bool is_twin = set.format() == Format::csv && rule.line == previous_line;
        count += rule.ends_block || is_twin ? 0 : 1;
        previous_line = rule.line;
    }
    return count;
}

struct CheckOptions {
    std::string file;
    bool json = false;

    Options declare() {
        return {Option("FILE PATH", file, "Tuner CSV, or coll/tuned's classic text or JSON")
                    .required()};
    }
};

ExitCode check(const CheckOptions& options) {
    const std::string& path = options.file;
    auto [rules, diagnostics] = load_rules(path, Pipes::read);
    if (rules) {
        const std::vector<Diagnostic> found = audit_rules(*rules);
        diagnostics.insert(diagnostics.end(), found.begin(), found.end());
    }
    order_by(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.line; });
    const auto errors = std::ranges::count_if(diagnostics, &Diagnostic::is_error);
    const std::size_t warnings = diagnostics.size() - errors;
    const std::size_t rule_count = rules ? count_rules(*rules) : 0;

    if (options.json) {
        JsonOutput json;
        json.text("file", path);
        rules ? json.text("format", name_of(rules->format())) : json.null("format");
        json.number("rules", rule_count);
        json.number("errors", errors);
        json.number("warnings", warnings);
        write_diagnostics(json, diagnostics);
        json.print();
    } else {
        print_diagnostics(std::cout, diagnostics);
        const std::string contents =
            rules ? fmt::format("{}, {}", name_of(rules->format()), counted(rule_count, "rule"))
                  : "not usable";
        std::cout << fmt::format("{}: {}, {}, {}\n", path, contents, counted(errors, "error"),
                                 counted(warnings, "warning"));
    }
    return errors == 0 ? exit_success : exit_failure;
}

}  // namespace

Command check_command() {
    return command_of(
        "check", "Report a rule file's errors, shadowed and unusable rules, and gaps",
        "Exit status: 0 if there is no error, 1 if there is, 2 for a wrong command line.", check);
}

}  // namespace gpu_tuned::tools
