#include <ranges>

#include "common/text.hpp"
#include "manual/manual.hpp"

namespace gpu_tuned::tools {
namespace {

// On one line, and such that a command copied from the page works.
std::string roff(std::string_view text) {
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    for (const char c : text) {
        escaped += c == '-'    ? "\\-"
                   : c == '\\' ? "\\e"
                   : c == '\'' ? "\\(aq"
                   : c == ','  ? ",\\:"  // a long list may be broken there
                   : c == '\n' ? " "
                               : std::string(1, c);
    }
    return escaped;
}

std::string usage_of(const Option& option) {
    if (option.is_positional()) {
        return fmt::format("\\fI{}\\fR", option.name);
    }
    return fmt::format(
        "{}\\fB{}\\fR{}",
        option.short_name.empty() ? "" : fmt::format("\\fB{}\\fR, ", roff(option.short_name)),
        roff(option.name),
        option.value_name.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(option.value_name)));
}

// A footer's lines are broken for a terminal. The exit status deserves a paragraph, and an example
// must stay on one line.
std::string paragraphs_of(std::string_view footer) {
    std::string text;
    bool is_in_paragraph = false;
    for (const auto part : std::views::split(footer, '\n')) {
        const std::string_view line(part.begin(), part.end());
        const bool is_example = line.find(": mpirun ") != std::string_view::npos ||
                                line.find(": gpu-tuned ") != std::string_view::npos;
        if (is_example || !is_in_paragraph || line.starts_with("Exit status")) {
            text += ".PP\n";
        }
        const std::string words(trimmed(roff(line)));
        text += is_example ? fmt::format(".nf\n{}\n.fi\n", words) : words + "\n";
        is_in_paragraph = !is_example;
    }
    return text;
}

}  // namespace

std::string manual_of(std::span<const Command> commands) {
    std::string page;
    for (const Command& command : commands) {
        page += fmt::format(".SS {}\n{}.\n", command.name, roff(command.summary));
        for (const Option& option : command.options) {
            page += fmt::format(".TP\n{}\n{}{}", usage_of(option), roff(option.description()),
                                option.is_required ? " (required)\n" : "\n");
        }
        page += paragraphs_of(command.footer);
    }
    return page;
}

}  // namespace gpu_tuned::tools
