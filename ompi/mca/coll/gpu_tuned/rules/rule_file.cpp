#include "rules/rule_file.hpp"

#include <map>

#include "rules/formats/encoding.hpp"
#include "rules/formats/readers.hpp"
#include "rules/model/rule_set.hpp"

namespace gpu_tuned {
namespace {

LoadedRules parse(std::string_view content, const std::string& path) {
    if (content.size() > max_file_bytes) {
        throw BrokenFile{0, fmt::format("larger than the limit of {} MiB", max_file_bytes >> 20)};
    }
    const std::string text = plain_text(content);
    const Format format = detect_format(text);
    RuleBuilder builder(path);
    read_format(format, text, builder);
    for (Diagnostic& diagnostic : builder.diagnostics) {
        diagnostic.path = path;
    }
    return {std::make_shared<const RuleSet>(path, format, std::move(builder.rules)),
            std::move(builder.diagnostics)};
}

// Whatever else was noted about a broken file may be an echo of the break, so only that is kept.
LoadedRules refusal(const std::string& path, const BrokenFile& broken) {
    return {
        nullptr,
        {{Diagnostic::Severity::error, broken.line,
          fmt::format("{}: {}; the file is not used", place_of(path, broken.line), broken.cause),
          path}}};
}

}  // namespace

LoadedRules parse_rules(std::string_view content, const std::string& path) {
    try {
        return parse(content, path);
    } catch (const BrokenFile& broken) {
        return refusal(path, broken);
    }
}

LoadedRules load_rules(const std::string& path, Pipes pipes) {
    try {
        return parse(read_file(path, max_file_bytes, pipes), path);
    } catch (const UnreadableFile& unreadable) {
        return refusal(path, {0, unreadable.what()});
    } catch (const BrokenFile& broken) {
        return refusal(path, broken);
    }
}

std::vector<std::string> messages_for_job(const LoadedRules& loaded) {
    constexpr std::size_t most = 10;
    std::vector<std::string> lines;
    std::map<std::string_view, std::size_t> errors_by_path;
    for (const Diagnostic& diagnostic : loaded.diagnostics) {
        if (diagnostic.is_error() && ++errors_by_path[diagnostic.path] <= most) {
            lines.push_back(diagnostic.text);
        }
    }
    for (const auto& [path, errors] : errors_by_path) {
        if (errors > most) {
            lines.push_back(fmt::format("{}: {}; 'gpu-tuned check' lists them all", path,
                                        counted(errors - most, "more error")));
        }
    }
    return lines;
}

}  // namespace gpu_tuned
