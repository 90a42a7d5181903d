#include "cli/command.hpp"

#include "cli/output.hpp"
#include "rules/formats/values.hpp"

namespace gpu_tuned::tools {
namespace {

std::string size_text(std::uint64_t bytes) {
    std::size_t power = 0;
    for (; bytes != 0 && bytes % 1024 == 0 && power < 4; ++power) {
        bytes /= 1024;
    }
    return std::to_string(bytes) + std::array{"", "K", "M", "G", "T"}[power];
}

// "a, b or c"
std::string listed(Words words, const std::string& last) {
    if (!last.empty()) {
        words.push_back(last);
    }
    if (words.size() < 2) {
        return joined(words);
    }
    return joined(std::span(words).first(words.size() - 1)) + " or " + words.back();
}

}  // namespace

int in_range(std::string_view option, int value, int min, int max) {
    if (value < min || value > max) {
        throw UsageError(fmt::format("{} must be from {} to {}, not {}", option, min, max, value));
    }
    return value;
}

Option::Option(Text usage, Text help, Store store) : purpose(help), store(std::move(store)) {
    Text names = take_until(usage, ' ');
    short_name = names.find(',') == Text::npos ? "" : take_until(names, ',');
    name = names;
    value_name = usage;
}

Option::Option(Text usage, bool& flag, Text help)
    : Option(usage, help, [&flag](const Option&, Text) { flag = true; }) {}

Option::Option(Text usage, std::string& text, Text help)
    : Option(usage, help, [&text](const Option&, Text given) { text = given; }) {
    default_text = text;
}

Option::Option(Text usage, int& count, Text help, int min, int max)
    : Option(usage, help, [&count, min, max](const Option& self, Text text) {
          count = in_range(self.name, parse_count(self.name, text), min, max);
      }) {
    range_text = max < INT_MAX ? fmt::format("from {} to {}", min, max) : "";
    default_text = std::to_string(count);
}

Option::Option(Text usage, std::uint64_t& size, Text help, std::uint64_t min, std::uint64_t max)
    : Option(usage, help, [&size, min, max](const Option& self, Text text) {
          size = parse_size(self.name, text);
          if (size < min || size > max) {
              throw UsageError(fmt::format("{} must be {}", self.name, self.range_text));
          }
      }) {
    range_text = fmt::format("from {} to {}", size_text(min), size_text(max));
    default_text = size_text(size);
}

Option& Option::by_default(Text text) {
    default_text = text;
    return *this;
}

Option& Option::required() {
    is_required = true;
    return by_default("");
}

Option& Option::repeatable() {
    is_repeatable = true;
    return *this;
}

Option& Option::only_if(std::function<bool()> holds, Text otherwise) {
    conditions.emplace_back(std::move(holds), fmt::format("{} {}", name, otherwise));
    return *this;
}

void Option::check_conditions() const {
    for (const auto& [holds, message] : conditions) {
        if (!holds()) {
            throw UsageError(message);
        }
    }
}

std::string Option::description() const {
    std::string notes = range_text;
    if (!default_text.empty()) {
        notes += fmt::format("{}default: {}", notes.empty() ? "" : "; ", default_text);
    }
    return fmt::format("{}{}{}{}", purpose, purpose.empty() || choices.empty() ? "" : ": ",
                       listed(choices, other_choice),
                       notes.empty() ? "" : fmt::format(" ({})", notes));
}

std::size_t Option::index_of(Text choice) const {
    const auto found = std::ranges::find(choices, squeezed(choice), squeezed);
    if (found == choices.end()) {
        const std::string known = listed(choices, other_choice);
        throw UsageError(choices.size() == 2
                             ? fmt::format("{} must be {}, not {}", name, known, in_quotes(choice))
                             : fmt::format("{}: {} is none of {}", name, in_quotes(choice), known));
    }
    return found - choices.begin();
}

std::vector<std::size_t> Option::indices_of(Text list) const {
    std::vector<std::size_t> indices;
    do {
        const Text item = trimmed(take_until(list, ','));
        for (std::size_t index = 0; index < choices.size(); ++index) {
            if (item == "all" ? index < choices_in_all : index == index_of(item)) {
                if (!is_repeatable) {
                    std::erase(indices, index);
                }
                indices.push_back(index);
            }
        }
    } while (!list.empty());
    return indices;
}

Options operator+(Options first, const Options& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Option runtime_option(std::string& runtime, bool may_be_none) {
    return Option("--runtime NAME", runtime, "")
        .suggest(may_be_none ? Words{"hip", "cuda", "none"} : Words{"hip", "cuda"},
                 "a library's path")
        .by_default("the first with a GPU");
}

}  // namespace gpu_tuned::tools
