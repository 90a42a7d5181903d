// Findings on a report that was written after a time-out.
#include "commands/report/diagnosis.hpp"
#include "commands/report/wording.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

constexpr const char* manual = "troubleshooting.md#find-a-hang";

Finding timeout(const std::string& message, bool all_answered) {
    const Advice wait_longer{"If so long a wait is normal here, raise coll_gpu_tuned_timeout."};
    const Advice find_deadlock{
        "Every rank answered, so all were inside MPI. Look for ranks that make their calls in "
        "different orders, or for one that waits in a point-to-point call."};
    const Advice compare_calls{"Have the ranks compare each call's arguments before it runs:",
                               "mpirun --mca coll_gpu_tuned_check_arguments 1 ..."};
    return {.cause = "timeout",
            .title = "A collective timed out",
            .evidence = shortened(message, 1000),
            .advice = all_answered ? std::vector{find_deadlock, compare_calls, wait_longer}
                                   : std::vector{wait_longer},
            .manual = manual,
            .is_fault = true};
}

Finding silent_ranks(const std::vector<int>& ranks) {
    const bool is_one = ranks.size() == 1;
    return {.cause = "silent_ranks",
            .title = fmt::format("No answer came from {}", ranks_text(ranks)),
            .evidence = fmt::format(
                "{} outside MPI after the time-out, and so {} the likely cause. {} calls and "
                "{} not in the report.",
                is_one ? "It was" : "They were", is_one ? "is" : "are", is_one ? "Its" : "Their",
                is_one ? "host are" : "hosts are"),
            .advice = {{fmt::format("Run without coll_gpu_tuned_abort_on_timeout, and print the "
                                    "stack of rank {0} when the job hangs. Under mpirun, its "
                                    "process has OMPI_COMM_WORLD_RANK={0} in its environment.",
                                    ranks.front()),
                        "gdb -batch -ex bt -p PID"}},
            .manual = manual,
            .ranks = ranks,
            .is_fault = true};
}

}  // namespace

std::vector<Finding> find_hang(const Profile& profile) {
    const JobReport& job = profile.job();
    std::vector<Finding> findings;
    if (job.timeout) {
        findings.push_back(timeout(*job.timeout, job.missing_ranks.empty()));
        if (!job.missing_ranks.empty()) {
            findings.push_back(silent_ranks(job.missing_ranks));
        }
    }
    return findings;
}

}  // namespace gpu_tuned::tools::report
