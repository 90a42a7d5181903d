#include "commands/report/diagnosis.hpp"

#include <cmath>

#include "commands/report/wording.hpp"
#include "common/stable_order.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

// Shares of the run.
constexpr double least_that_matters = 0.05;
constexpr double least_saving = 0.01;

std::string time_in_collectives(const Profile& profile) {
    if (profile.rows().empty()) {
        return "The report holds no collective call.";
    }
    const Times times = profile.average_rank();
    return fmt::format(
        "The average rank spent {} in collectives, {} of the run: {} waiting for late ranks, and "
        "{} in transfer.",
        time_text(times.total()), percent_text(times.total(), profile.job().seconds),
        time_text(times.waiting), time_text(times.transfer));
}

std::vector<std::string> summary_of(const Profile& profile, const Diagnosis& diagnosis) {
    const JobReport& job = profile.job();
    std::vector<std::string> lines{time_in_collectives(profile)};
    if (!diagnosis.collectives_matter) {
        lines.push_back(fmt::format(
            "Collectives are too small a part of this run to matter: no rank spent more than {} "
            "in them. Look at computation, I/O and point-to-point messages, which the report "
            "does not cover.",
            time_text(profile.most_seconds())));
    } else if (diagnosis.findings.empty()) {
        lines.push_back(
            fmt::format("Nothing was found that may save {:.0f}% of the run.", 100 * least_saving));
    }
    if (!job.missing_ranks.empty() && !job.timeout) {
        lines.push_back(fmt::format(
            "The calls of {} are not counted: in a job without MPI_COMM_WORLD or with fault "
            "tolerance, only rank 0 reports.",
            ranks_text(job.missing_ranks)));
    }
    if (job.unlisted_calls > 0) {
        lines.push_back(
            fmt::format("The times leave out {} of all ranks, because a rank's table was full.",
                        counted(job.unlisted_calls, "call")));
    }
    return lines;
}

}  // namespace

Diagnosis diagnose(const Profile& profile, const std::string& path) {
    const JobReport& job = profile.job();
    Diagnosis diagnosis;
    diagnosis.job =
        fmt::format("{}: {}{}, {}", job.program.empty() ? "job" : shortened(job.program, 64),
                    counted(job.ranks, "rank"),
                    job.missing_ranks.empty() ? " on " + counted(job.hosts.size(), "host") : "",
                    time_text(job.seconds));
    // A call that hangs, or is unlisted, may have taken any time.
    diagnosis.collectives_matter = job.timeout || job.unlisted_calls > 0 ||
                                   profile.most_seconds() > least_that_matters * job.seconds;

    for (const auto& found :
         {find_hang(profile), find_late_ranks(profile), find_slow_transfers(profile, path)}) {
        for (Finding finding : found) {
            if (finding.seconds) {
                finding.seconds = std::min(*finding.seconds, job.seconds);
            }
            if (finding.is_fault || finding.seconds > least_saving * job.seconds) {
                diagnosis.findings.push_back(std::move(finding));
            }
        }
    }
    order_by(diagnosis.findings,
             [](const Finding& finding) { return -finding.seconds.value_or(HUGE_VAL); });
    diagnosis.summary = summary_of(profile, diagnosis);
    return diagnosis;
}

}  // namespace gpu_tuned::tools::report
