// What is wrong with a rule file, and where.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gpu_tuned {

struct Diagnostic {
    // An error: the file does not do what it says. A warning: it does, but that may surprise.
    enum class Severity : std::uint8_t { warning, error };

    Severity severity = Severity::error;
    int line = 0;        // 0: the file as a whole
    std::string text;    // "PATH:LINE: cause", or "PATH: cause"
    std::string path{};  // of the file, if loading it gave rise to this

    [[nodiscard]] bool is_error() const { return severity == Severity::error; }
};

inline bool has_errors(std::span<const Diagnostic> diagnostics) {
    return std::ranges::any_of(diagnostics, &Diagnostic::is_error);
}

// "PATH:LINE", or "PATH" for line 0.
inline std::string place_of(std::string_view path, int line) {
    return std::string(path) + (line > 0 ? ":" + std::to_string(line) : "");
}

}  // namespace gpu_tuned
