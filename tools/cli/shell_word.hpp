#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace gpu_tuned::tools {

// As one word for a shell.
inline std::string shell_word(const std::string& text) {
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 ||
               std::string_view("/._+-").find(static_cast<char>(c)) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) {
        return text;
    }
    std::string word = "'";
    for (const char c : text) {
        word += c == '\'' ? R"('\'')" : std::string(1, c);
    }
    return word + "'";
}

}  // namespace gpu_tuned::tools
