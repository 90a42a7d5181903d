#include "common/number_ranges.hpp"
#include "common/text.hpp"
#include "profile/job_report.hpp"

namespace gpu_tuned::profile {
namespace {

constexpr const char* row_format =
    "{:<21}{:>12}{:>11}{:>16}{:>12}{:>12}{:>12}{:>12}  {:<14}{:<8}{:<24}{:<20}{:<10}{}";

std::string milliseconds(Duration time) { return fmt::format("{:.3f}", seconds_of(time) * 1e3); }

std::string paths_of(const JobRow& row) {
    PathSet paths = 0;
    for (std::size_t path = 0; path < path_names.size(); ++path) {
        paths |= row.calls_by_path[path] > 0 ? 1U << path : 0;
    }
    return paths == 0 ? "local " : names_of(paths) + ' ';
}

std::string line_of(const RowKey& key, const JobRow& row) {
    return fmt::format(
        row_format, name_of(key.collective),
        ranks_know_all_counts(key.collective) ? std::to_string(key.size.most) : "any", row.calls,
        row.mean_bytes(), milliseconds(row.least), milliseconds(row.mean()),
        milliseconds(row.greatest), milliseconds(row.mean_waiting()), name_of(key.form),
        name_of_memory(key.is_on_device), paths_of(row), key.algorithm + ' ', name_of(key.protocol),
        key.source);
}

std::string heading_of(const CommKey& key, const JobComm& comm) {
    std::string text = fmt::format("on {} ({})", counted(key.size, "rank"),
                                   in_ranges(std::vector(comm.ranks.begin(), comm.ranks.end())));
    for (const std::string& name : comm.names) {
        text += ' ' + in_quotes(name);
    }
    return text;
}

}  // namespace

std::vector<std::string> as_lines(const JobReport& report) {
    std::vector<std::string> lines{fmt::format("report of {} after {:.3f} s, with times in ms",
                                               counted(report.reported.size(), "rank"),
                                               seconds_of(report.run_time))};
    if (const std::vector<int> missing = report.missing_ranks(); !missing.empty()) {
        lines.push_back("ranks that are not in it: " + in_ranges(missing));
    }
    if (report.unlisted_calls > 0) {
        lines.push_back("it has no room for " + counted(report.unlisted_calls, "call"));
    }
    lines.push_back(fmt::format(row_format, "collective", "size up to", "calls", "bytes", "least",
                                "mean", "greatest", "waiting", "form", "memory", "path",
                                "algorithm", "protocol", "source"));
    for (const auto& [comm_key, comm] : report.communicators) {
        lines.push_back(heading_of(comm_key, comm));
        for (const auto& [key, row] : comm.rows) {
            lines.push_back(line_of(key, row));
        }
    }
    if (const auto late = report.late_ranks(); !late.empty()) {
        lines.push_back(fmt::format("the others waited longest for rank {}: {} ms in all",
                                    late.front().first, milliseconds(late.front().second)));
    }
    return lines;
}

}  // namespace gpu_tuned::profile
