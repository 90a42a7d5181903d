#include "common/collective.hpp"
#include "common/text.hpp"
#include "manual/manual.hpp"

namespace gpu_tuned::tools {
namespace {

using Words = std::vector<std::string>;

Words split(std::string_view text, char separator) {
    Words words;
    while (!text.empty()) {
        words.emplace_back(trimmed(take_until(text, separator)));
    }
    return words;
}

bool is_keyword(const std::string& word) {
    return !word.empty() && std::ranges::all_of(word, [](char c) {
        return (c >= 'a' && c <= 'z') || is_digit(c) || c == '-';
    });
}

// The keywords of a help text that is a list: "hip, cuda or a path (default: hip)", "Any of: a, b".
Words keywords_in(std::string help) {
    help = help.substr(0, help.find(" ("));
    help.erase(0, help.find(':') + 1);
    if (const std::size_t last = help.find(" or "); last != std::string::npos) {
        help.replace(last, 4, ",");
    }
    Words words = split(help, ',');
    if (words.empty() || !is_keyword(words.front())) {
        return {};
    }
    std::erase_if(words, [](const std::string& word) { return !is_keyword(word); });
    return words;
}

bool takes_file(const Option& option) {
    return option.value_name == "FILE" || option.value_name == "PATH" ||
           option.value_name == "LIBRARY";
}

Words values_of(const Option& option, const std::string& begun) {
    Words values = option.name == "--coll" ? Words(collective_names.begin(), collective_names.end())
                   : option.value_name.find('|') != std::string::npos
                       ? split(option.value_name, '|')
                       : keywords_in(option.help);
    if (option.value_name.ends_with(",...")) {
        for (std::string& value : values) {
            value.insert(0, begun, 0, begun.rfind(',') + 1);
        }
    }
    return values;
}

Words starting_with(const std::string& begun, Words words) {
    std::erase_if(words, [&](const std::string& word) { return !word.starts_with(begun); });
    return words;
}

Words completions_within(const Command& command, const std::string& previous,
                         const std::string& begun) {
    Words names{"--help"};
    bool has_operand = false;
    for (const Option& option : command.options) {
        const Words spellings = split(option.name, ',');
        if (!option.name.starts_with('-')) {
            has_operand = true;
        } else if (!option.value_name.empty() && std::ranges::count(spellings, previous) > 0) {
            return takes_file(option) ? Words{":files"}
                                      : starting_with(begun, values_of(option, begun));
        } else {
            names.push_back(spellings.back());
        }
    }
    return has_operand && !begun.starts_with('-') ? Words{":files"} : starting_with(begun, names);
}

}  // namespace

Words completions(std::span<const Command> commands, std::span<const std::string> words) {
    if (words.size() <= 1) {
        Words names{"--help", "--version"};
        std::ranges::transform(commands, std::back_inserter(names), &Command::name);
        return starting_with(words.empty() ? "" : words.back(), names);
    }
    const auto command = std::ranges::find(commands, words.front(), &Command::name);
    return command == commands.end()
               ? Words{}
               : completions_within(*command, words[words.size() - 2], words.back());
}

}  // namespace gpu_tuned::tools
