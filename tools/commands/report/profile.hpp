// A report's times, added up and ranked.
#pragma once

#include <span>

#include "job_report/job_report.hpp"

namespace gpu_tuned::tools::report {

using job_report::Communicator;
using job_report::JobReport;
using job_report::LateRank;
using job_report::Row;

struct Times {
    double waiting = 0;
    double transfer = 0;

    [[nodiscard]] double total() const { return waiting + transfer; }
    Times& operator+=(const Times& other) {
        waiting += other.waiting;
        transfer += other.transfer;
        return *this;
    }
};

// A row, by its place in the report.
struct RowIndex {
    std::size_t communicator = 0;
    std::size_t row = 0;
};

// Some of a row's time, for each rank that made its calls.
struct RowPart {
    RowIndex index;
    double seconds = 0;
};

struct CollectiveTimes {
    std::string collective;
    Times times;
};

struct LateHost {
    std::string name;
    std::size_t size = 0;         // all its ranks
    std::vector<LateRank> ranks;  // the costliest first
    double seconds = 0;           // their sum
};

class Profile {
public:
    explicit Profile(JobReport report);

    [[nodiscard]] const JobReport& job() const { return job_; }
    [[nodiscard]] const Communicator& communicator(RowIndex index) const {
        return job_.communicators[index.communicator];
    }
    [[nodiscard]] const Row& row(RowIndex index) const {
        return communicator(index).rows[index.row];
    }

    // These three have the costliest first.
    [[nodiscard]] std::span<const RowIndex> rows() const { return rows_; }
    [[nodiscard]] std::vector<CollectiveTimes> collectives() const;  // of the average rank
    [[nodiscard]] std::vector<LateHost> late_hosts() const;

    [[nodiscard]] Times average_rank() const;
    [[nodiscard]] double late_seconds() const;  // the sum over the late ranks
    // The greatest sum on any rank: communicators that share no rank run side by side.
    [[nodiscard]] double busiest_rank(std::span<const RowPart> parts) const;
    // No rank can have spent longer in collectives.
    [[nodiscard]] double most_seconds() const;

    // Short, and different for each communicator.
    [[nodiscard]] const std::string& label(std::size_t communicator) const {
        return labels_[communicator];
    }
    [[nodiscard]] std::string host_of(int rank) const;    // empty if it did not report
    [[nodiscard]] std::string rank_text(int rank) const;  // "rank 2 on node1"
    [[nodiscard]] std::string row_text(RowIndex index) const;

private:
    [[nodiscard]] double greatest_sum(std::span<const double> of_communicators) const;

    JobReport job_;
    std::vector<RowIndex> rows_;
    std::vector<std::string> labels_;
    std::map<int, std::size_t> host_indices_;  // by rank
};

}  // namespace gpu_tuned::tools::report
