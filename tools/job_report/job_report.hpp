// What a job writes to coll_gpu_tuned_report_file. Ranks are those of MPI_COMM_WORLD.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpu_tuned::job_report {

struct ByteRange {
    std::uint64_t min = 0;
    std::uint64_t max = 0;

    bool operator==(const ByteRange&) const = default;
};

// The calls on a communicator that are alike in form, memory, size and decision.
struct Row {
    std::string collective;
    std::string form;
    std::string memory;             // "host" or "device"; each rank counts its own kind
    std::optional<ByteRange> size;  // none where ranks do not know each other's counts
    std::string algorithm;
    std::string protocol;
    std::string source;       // "fixed", "forced" or "file:PATH:LINE"
    int ranks = 0;            // that made such calls
    std::uint64_t calls = 0;  // the most of any rank
    double bytes = 0;         // the mean over the ranks
    // For each path, the most calls of any rank in which some bytes took it.
    std::map<std::string, std::uint64_t, std::less<>> paths;
    // Of a rank's total time in these calls.
    double least_seconds = 0;
    double mean_seconds = 0;
    double greatest_seconds = 0;
    // The two parts of the mean.
    double waiting_seconds = 0;
    double transfer_seconds = 0;
    std::optional<int> late_rank;  // the one most waited for

    [[nodiscard]] std::uint64_t calls_by(std::string_view path) const {
        const auto found = paths.find(path);
        return found == paths.end() ? 0 : found->second;
    }
};

// All those with the same ranks in the same order, or all of size 1.
struct Communicator {
    std::vector<std::string> names;
    int size = 0;
    int nodes = 0;
    std::vector<int> ranks;  // that reported
    std::vector<Row> rows;
};

struct Host {
    std::string name;
    std::vector<int> ranks;  // that reported
};

struct LateRank {
    int rank = 0;
    double seconds = 0;  // that the other ranks, added up, waited for it
};

struct JobReport {
    std::string program;
    int ranks = 0;
    double seconds = 0;                  // from MPI_Init to the report
    std::optional<std::string> timeout;  // the message after which it was written
    std::vector<int> missing_ranks;      // whose calls are not in it
    std::uint64_t unlisted_calls = 0;    // of all ranks, for which a table had no room
    std::vector<Host> hosts;
    std::vector<LateRank> late_ranks;  // the costliest first
    std::vector<Communicator> communicators;

    [[nodiscard]] int reporting_ranks() const {
        return ranks - static_cast<int>(missing_ranks.size());
    }
};

}  // namespace gpu_tuned::job_report
