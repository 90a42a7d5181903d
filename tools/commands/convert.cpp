#include "rules/convert.hpp"

#include <iostream>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "rules/rule_file.hpp"

namespace gpu_tuned::tools {
namespace {

struct ConvertOptions {
    std::string file;
    Format target{};
    bool drop_details = false;
    bool json = false;

    Options declare() {
        return {Option("FILE PATH", file, "A rule file of any format").required(),
                Option("--to FORMAT", target, "", format_names).required(),
                {"--drop-details", drop_details,
                 "Leave out protocols, channels and the like if the format has no place for them"}};
    }
};

ExitCode convert(const ConvertOptions& options) {
    // A file with errors is refused, since its conversion would look as if it had none.
    const LoadedRules loaded = load_rules(options.file, Pipes::read);
    const ConvertedRules conversion =
        loaded.has_errors()
            ? ConvertedRules{std::nullopt, loaded.diagnostics}
            : convert_rules(*loaded.rules, options.target,
                            options.drop_details ? Fidelity::drop_details : Fidelity::exact);
    if (options.json) {
        JsonOutput json;
        json.text("file", options.file);
        json.text("to", name_of(options.target));
        conversion.text ? json.text("text", *conversion.text) : json.null("text");
        write_diagnostics(json, conversion.diagnostics);
        json.print();
    } else {
        print_diagnostics(std::cerr, conversion.diagnostics);
        std::cout << conversion.text.value_or("");
    }
    return conversion.text ? exit_success : exit_failure;
}

}  // namespace

Command convert_command() {
    return command_of(
        "convert", "Print a rule file in another format, with the same decisions",
        "Exit status: 0 if converted, 1 if the file has errors or the format cannot express "
        "it, 2 for a wrong command line.",
        convert);
}

}  // namespace gpu_tuned::tools
