// The profiles of a job's ranks, added up.
#pragma once

#include <optional>

#include "profile/rank_profile.hpp"

namespace gpu_tuned::profile {

// One row of all the ranks that have it.
class JobRow {
public:
    void add(int rank, const Totals& totals);
    // Once, after the last rank. A rank cannot see when those of other nodes enter a call. But
    // where every rank needs every other, what it took beyond the quickest one is a wait too.
    void infer_waits_between_nodes(const RowKey& key);

    [[nodiscard]] Duration mean() const { return sum_.time / ranks; }
    [[nodiscard]] Duration mean_waiting() const;
    [[nodiscard]] std::uint64_t mean_bytes() const { return sum_.bytes / ranks; }
    // Those of all ranks.
    [[nodiscard]] const Waits& waits() const { return sum_.waits; }
    [[nodiscard]] std::optional<int> late_rank() const;

    int ranks = 0;
    // These two are the most of any rank.
    std::uint64_t calls = 0;
    std::array<std::uint64_t, path_names.size()> calls_by_path{};
    Duration least = Duration::max();
    Duration greatest{};

private:
    Totals sum_;
    int quickest_rank_ = 0;
    Duration least_without_waits_ = Duration::max();
};

struct JobComm {
    std::set<std::string> names;
    std::set<int> ranks;
    std::set<std::string_view> hosts;
    std::map<RowKey, JobRow> rows;
};

struct JobReport {
    JobReport() = default;
    JobReport(const JobReport&) = delete;  // its communicators point into its hosts
    JobReport& operator=(const JobReport&) = delete;

    void add(const RankProfile& profile);
    // After the last.
    void finish();

    [[nodiscard]] std::vector<int> missing_ranks() const;
    // The one that was waited for longest comes first.
    [[nodiscard]] std::vector<std::pair<int, Duration>> late_ranks() const;

    std::string program;
    int ranks = 0;
    Duration run_time{};
    std::optional<std::string> timeout;  // its message
    std::uint64_t unlisted_calls = 0;
    std::set<int> reported;
    std::map<std::string, std::set<int>> hosts;
    std::map<CommKey, JobComm, std::greater<>> communicators;
};

// The table of coll_gpu_tuned_report.
std::vector<std::string> as_lines(const JobReport& report);
// The file of coll_gpu_tuned_report_file, which docs/profiling.md describes.
std::string as_json(const JobReport& report);

}  // namespace gpu_tuned::profile
