// Measures candidates on the ranks of a communicator, within a time budget. All of it is
// collective.
#pragma once

#include <set>
#include <string>

#include "commands/tune/target.hpp"
#include "measure/bench_runner.hpp"

namespace gpu_tuned::tune {

// Thrown by compare(), on all ranks alike.
enum class Stop : std::uint8_t { out_of_time, interrupted };

// From here on, the first SIGINT or SIGTERM on any rank stops the measuring and not the process.
void stop_on_signals();

// The job's forced parameters.
ForcedParams forced_parameters(Collective collective);

class JobMeasurer final : public Measurer {
public:
    JobMeasurer(job::Communicator comm, job::Operation operation, job::Deadline deadline);

    // The next size range is timed in these uses, and has this share of the time that is left.
    void begin(std::vector<Use> uses, double share);

    std::vector<measure::Samples> compare(Collective collective, std::size_t bytes,
                                          std::span<const Entry> entries, int rounds) override;
    bool is_late() override { return seconds_left() < left_after_share_; }

    // The entries that gave wrong results, each with its first.
    [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }

private:
    [[nodiscard]] double seconds_left() const;
    std::vector<measure::Samples> compare_in(const Use& use, Collective collective,
                                             std::size_t bytes, std::span<const Entry> entries,
                                             int rounds);
    void stop_if_due() const;
    void note_fault(Collective collective, std::size_t bytes, const Entry& entry,
                    const std::string& fault);

    job::Communicator comm_;
    job::Operation operation_;
    job::Deadline deadline_;
    measure::BenchRunner runner_{comm_};
    std::vector<Use> uses_;
    double left_after_share_ = 0;
    double sample_seconds_ = 0;
    std::set<std::string> faulty_;
    std::vector<std::string> faults_;
};

}  // namespace gpu_tuned::tune
