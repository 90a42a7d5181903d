// Turns the ranks' profiles into the table and the files that the parameters ask for.
#pragma once

#include "profile/job_report.hpp"
#include "profile/trace_file.hpp"

namespace gpu_tuned::profile {

// What a rank's parameters ask for, as it was at its start.
struct Wishes {
    Wishes() = default;
    // The first rank of the job warns now of a file that it will not be able to write.
    explicit Wishes(const Process& process);

    [[nodiscard]] bool any() const {
        return prints_table || !report_file.empty() || !trace_file.empty();
    }

    bool prints_table = false;
    // Absolute, since the program may change its directory.
    std::string report_file;
    std::string trace_file;
    int ranks = 0;
    Clock::time_point began = Clock::now();
};

// A file that fails gets a message, and holds up neither the other outputs nor the job.
class Outputs {
public:
    Outputs(const Wishes& wishes, std::optional<std::string> timeout);

    // Only a rank's first counts.
    void add(const RankProfile& profile);
    [[nodiscard]] bool has_all_ranks() const {
        return std::ssize(report_.reported) == report_.ranks;
    }
    void finish() noexcept;

private:
    template <class Action>
    void with_trace(Action action);

    const Wishes& wishes_;
    JobReport report_;
    std::optional<TraceFile> trace_;
};

}  // namespace gpu_tuned::profile
