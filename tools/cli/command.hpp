// A subcommand of gpu-tuned and its options. Each has a file of its own, and a line in main.cpp.
#pragma once

#include <climits>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"

namespace gpu_tuned::tools {

enum ExitCode : int {
    exit_success = 0,
    exit_failure = 1,  // the command ran, and found something wrong
    exit_usage = 2,
    exit_cannot_run = 3,  // a job lacks the component or a GPU
    exit_interrupted = 130,
};

class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

using Words = std::vector<std::string>;

// Throws UsageError. For a range that depends on another option.
int in_range(std::string_view option, int value, int min, int max);

// Binds an option to a field, whose type says how it is read and whose value is the default. The
// parser, the help, the manual page and the completion all work from this. `usage` is such as
// "--flag", "-o,--output FILE", or "NAME PATH" for a positional one.
struct Option {
    using Text = std::string_view;
    using Store = std::function<void(const Option&, Text)>;

    Option(Text usage, Text help, Store store);
    Option(Text usage, bool& flag, Text help);
    Option(Text usage, std::string& text, Text help);
    Option(Text usage, int& count, Text help, int min = 0, int max = INT_MAX);
    Option(Text usage, std::uint64_t& size, Text help, std::uint64_t min, std::uint64_t max);

    // One of `names`, which are in the order of the enumerators.
    template <class Enum, std::ranges::range Names>
    Option(Text usage, Enum& choice, Text help, const Names& names)
        : Option(usage, help, [&choice](const Option& option, Text text) {
              choice = static_cast<Enum>(option.index_of(text));
          }) {
        suggest(names).by_default(choices[static_cast<std::size_t>(choice)]);
    }

    // Any of them, with commas between.
    template <class Enum, std::ranges::range Names>
    Option(Text usage, std::vector<Enum>& list, Text help, const Names& names)
        : Option(usage, help, [&list](const Option& option, Text text) {
              list.clear();
              for (const std::size_t index : option.indices_of(text)) {
                  list.push_back(static_cast<Enum>(index));
              }
          }) {
        suggest(names, "all");
        for (const Enum item : list) {
            default_text += fmt::format("{}{}", default_text.empty() ? "" : ",",
                                        choices[static_cast<std::size_t>(item)]);
        }
    }

    // "all" stands for only so many choices, which are the first.
    Option& all_means(std::size_t count) {
        choices_in_all = count;
        return *this;
    }

    template <class Names = std::initializer_list<Text>>
    Option& suggest(const Names& names, Text or_else = "") {
        for (const Text choice : names) {
            choices.emplace_back(choice);
        }
        other_choice = or_else;
        return *this;
    }
    Option& by_default(Text text);  // where the field's value is not the default
    Option& required();
    Option& repeatable();  // a list may have an item twice
    // `holds` is called once all options are stored. `otherwise` follows the option's name.
    // Conditions add up.
    Option& only_if(std::function<bool()> holds, Text otherwise);

    [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
    [[nodiscard]] std::string description() const;
    // These throw UsageError.
    void check_conditions() const;
    [[nodiscard]] std::size_t index_of(Text choice) const;
    [[nodiscard]] std::vector<std::size_t> indices_of(Text list) const;

    std::string name;
    std::string short_name;  // may be empty
    std::string value_name;  // empty for a flag
    std::string purpose;
    Words choices;
    std::string other_choice;
    std::string range_text;
    std::string default_text;
    bool is_required = false;
    bool is_repeatable = false;
    std::size_t choices_in_all = SIZE_MAX;
    Store store;  // throws UsageError or BadValue
    std::vector<std::pair<std::function<bool()>, std::string>> conditions;  // with their messages
};

using Options = std::vector<Option>;
Options operator+(Options first, const Options& second);

Option runtime_option(std::string& runtime, bool may_be_none);

struct Command {
    std::string name;
    std::string summary;
    std::string footer;
    Options options;
    std::function<ExitCode()> run;
    // For a command that starts this program again. False if the command line is not its own.
    bool (*run_as_child)(std::span<const std::string> words) = nullptr;
};

// `Fields` has `Options declare()`, and `bool json` for the option that every command has.
template <class Fields>
Command command_of(const char* name, const char* summary, const char* footer,
                   ExitCode (*run)(const Fields&),
                   decltype(Command::run_as_child) as_child = nullptr) {
    const auto fields = std::make_shared<Fields>();
    Options options = fields->declare();
    options.emplace_back("--json", fields->json, "Print the result as JSON");
    return {name, summary, footer, std::move(options), [=] { return run(*fields); }, as_child};
}

Command bench_command();
Command check_command();
Command check_machine_command();
Command convert_command();
Command doctor_command();
Command explain_command();
Command report_command();
Command selftest_command();
Command topo_command();
Command tune_command();

}  // namespace gpu_tuned::tools
