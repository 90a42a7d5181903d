#include "plan/statistics.hpp"

#include <bit>
#include <map>
#include <mutex>

#include "common/log.hpp"
#include "common/text.hpp"

namespace gpu_tuned {

constinit std::array<gpu_tuned_counters, served_collective_count> counters{};

namespace {

struct RowKey {
    std::string_view collective;
    std::uint64_t most_bytes;
    std::string_view algorithm;
    std::string_view protocol;
    std::string source;

    auto operator<=>(const RowKey&) const = default;
};

std::mutex rows_mutex;

std::map<RowKey, ReportRow>& rows() {
    static std::map<RowKey, ReportRow> all;
    return all;
}

constexpr const char* row_format = "{:<21}{:>12}{:>11}{:>16}{:>13}  {:<20}{:<10}{}";

}  // namespace

ReportRow& ReportRow::find(std::uint64_t bytes, const Choice& choice, const std::string& source) {
    const std::scoped_lock lock(rows_mutex);
    return rows()[{name_of(choice.algorithm->collective), bytes == 0 ? 0 : std::bit_ceil(bytes),
                   choice.algorithm->name, name_of(choice.protocol), source}];
}

void print_report() {
    const std::scoped_lock lock(rows_mutex);
    log_message("report of rank 0");
    log_message(fmt::format(row_format, "collective", "size up to", "calls", "bytes", "time (ms)",
                            "algorithm", "protocol", "source"));
    for (const auto& [key, row] : rows()) {
        if (row.calls_ == 0) {  // planned for a kernel or for the host, and run by the other
            continue;
        }
        const std::string time = fmt::format("{:.3f}", static_cast<double>(row.nanoseconds_) / 1e6);
        log_message(fmt::format(row_format, key.collective, key.most_bytes, row.calls_.load(),
                                row.bytes_.load(), time, key.algorithm, key.protocol, key.source));
    }
    rows().clear();
}

}  // namespace gpu_tuned

gpu_tuned_counters* gpu_tuned_counters_of(gpu_tuned_collective collective) {
    return &gpu_tuned::counters[collective];
}
