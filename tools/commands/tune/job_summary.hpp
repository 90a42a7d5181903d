// What tune --from says about the job's calls.
#pragma once

#include "commands/tune/job_calls.hpp"
#include "common/json_builder.hpp"

namespace gpu_tuned::tune {

class JobSummary {
public:
    // `findings` are for the first of the calls that have a target. `why_stopped` is for the rest.
    JobSummary(std::span<const JobCalls> calls, std::span<const Finding> findings,
               std::string_view why_stopped, double run_seconds);

    [[nodiscard]] std::string text() const;
    void add_to(JsonBuilder& json) const;

private:
    struct Line {
        JobCalls calls;
        std::optional<Winner> winner{};
        double saved = 0;
    };

    [[nodiscard]] std::string label_of(const JobCalls& calls) const;

    std::vector<Line> measured_;
    std::vector<Line> left_out_;
    double run_seconds_;
    double transfer_seconds_ = 0;
    double saved_ = 0;
};

}  // namespace gpu_tuned::tune
