#include "commands/report/wording.hpp"

#include "cli/output.hpp"
#include "common/number_ranges.hpp"

namespace gpu_tuned::tools::report {

std::string time_text(double seconds) {
    if (seconds < 0.5e-9) {
        return "0";
    }
    // The limits are where three digits round up to 1000.
    return seconds >= 999.5      ? fmt::format("{:.0f} s", seconds)
           : seconds >= 999.5e-3 ? fmt::format("{:.3g} s", seconds)
           : seconds >= 999.5e-6 ? fmt::format("{:.3g} ms", seconds * 1e3)
                                 : fmt::format("{:.3g} us", seconds * 1e6);
}

std::string percent_text(double part, double whole) {
    // The calls of several threads can add up to more than the run.
    const double percent = part <= 0 ? 0 : 100 * part / std::max(whole, part);
    return percent > 0 && percent < 0.1 ? "<0.1%"
                                        : fmt::format("{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

std::string ranks_text(std::span<const int> ranks) {
    constexpr int most_ranges = 6;
    return (ranks.size() == 1 ? "rank " : "ranks ") + in_ranges(ranks, most_ranges);
}

std::string size_text(const job_report::Row& row) {
    if (!row.size || row.collective == "barrier") {
        return "";
    }
    const auto [min, max] = *row.size;
    std::string high = size_name(max);
    if (min == max) {
        return high;
    }
    // A range begins one byte above a round size.
    std::string low = size_name(min > 1024 ? min - min % 2 : min);
    if (const std::size_t unit = low.find(' '); high.ends_with(low.substr(unit))) {
        low.erase(unit);
    }
    return low + "-" + high;
}

std::string call_text(const job_report::Row& row) {
    const std::string size = size_text(row);
    return fmt::format("{}{}{}{}", row.form == "blocking" ? "" : row.form + " ", row.collective,
                       size.empty() ? "" : ", " + size,
                       row.collective == "barrier" ? "" : ", " + row.memory);
}

std::string paths_text(const job_report::Row& row) {
    std::vector<std::string> paths;
    paths.reserve(row.paths.size());
    for (const auto& [path, calls] : row.paths) {
        paths.push_back(calls < row.calls ? fmt::format("{} ({})", path, calls) : path);
    }
    return joined(paths);
}

std::string shortened(std::string_view text, std::size_t most) {
    if (text.size() <= most) {
        return std::string(text);
    }
    const std::size_t tail = (most - 3) / 2;
    return fmt::format("{}...{}", text.substr(0, most - 3 - tail), text.substr(text.size() - tail));
}

}  // namespace gpu_tuned::tools::report
