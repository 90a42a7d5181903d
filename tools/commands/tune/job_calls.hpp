// Which calls of a job's report tune can measure, and what a rule for them should save. Calls and
// times are those of the job's average rank, since communicators can run side by side.
#pragma once

#include "commands/tune/target.hpp"
#include "job_report/job_report.hpp"

namespace gpu_tuned::tune {

// What the tuning job has.
struct Means {
    std::vector<std::string> node_of_rank;
    bool has_gpus = false;
    std::size_t element_bytes = 4;
};

struct Cost {
    double calls = 0;
    double seconds = 0;  // of transfer: no rule can mend the waiting for late ranks
};

// The rows of a report that one rule would serve.
struct JobCalls {
    std::string collective;
    std::optional<Bounds> bytes;  // none if rules see no size
    CommShape shape;              // with no nodes if they are unknown
    std::string memory{};         // as the report names it
    Cost all{};
    Cost fixed{};  // the parts of that which no rule decided
    Cost forced{};
    std::optional<Target> target{};
    std::string obstacle{};  // why there is no target
};

// The costliest first.
std::vector<JobCalls> calls_of(const job_report::JobReport& report, const Means& means);

// The calls times the measured gain, and at most their transfer time. Calls count only if the
// winner was compared with what chose for them in the job, which a rule never is.
double seconds_saved(const JobCalls& calls, const Winner& winner);

}  // namespace gpu_tuned::tune
