// HTML and SVG in which text cannot become markup.
#pragma once

#include <string>
#include <string_view>

namespace gpu_tuned::tools::report {

inline std::string escaped(std::string_view text) {
    std::string safe;
    for (const char c : text) {
        safe += c == '&'   ? "&amp;"
                : c == '<' ? "&lt;"
                : c == '>' ? "&gt;"
                : c == '"' ? "&quot;"
                           : std::string_view(&c, 1);
    }
    return safe;
}

// `tag` may have attributes after the name.
inline std::string element(std::string_view tag, std::string_view text) {
    return std::string("<")
        .append(tag)
        .append(">")
        .append(escaped(text))
        .append("</")
        .append(tag.substr(0, tag.find(' ')))
        .append(">");
}

}  // namespace gpu_tuned::tools::report
