// Findings on waiting: for one host, for one rank, or for none in particular.
#include <set>

#include "commands/report/diagnosis.hpp"
#include "commands/report/wording.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

// Whether so many ranks caused clearly more of the waiting than chance would give them.
bool stand_out(double share, std::size_t ranks, const JobReport& job) {
    const double by_chance = static_cast<double>(ranks) / job.ranks;
    return share >= std::max(0.25, 1.5 * by_chance);
}

// Ranks wait side by side, so a job loses the longest wait and not the sum of all. The rows in
// which these ranks were late give the ratio of the two.
double seconds_lost(const Profile& profile, const std::set<int>& ranks, double summed_wait) {
    double longest = 0;
    double summed = 0;
    for (const RowIndex index : profile.rows()) {
        const Row& row = profile.row(index);
        if (row.late_rank && ranks.contains(*row.late_rank)) {
            const double of_all = row.waiting_seconds * row.ranks;
            longest += std::clamp(row.greatest_seconds - row.transfer_seconds, row.waiting_seconds,
                                  of_all);
            summed += of_all;
        }
    }
    return summed > 0 ? summed_wait * longest / summed
                      : summed_wait / std::max(1, profile.job().reporting_ranks() - 1);
}

// A sentence on the row with the most waiting among those that `counts` takes, if there is one.
template <class Predicate>
std::string where_most(const Profile& profile, Predicate counts) {
    std::string sentence;
    double most = 0;
    for (const RowIndex index : profile.rows()) {
        if (const Row& row = profile.row(index); row.waiting_seconds > most && counts(row)) {
            most = row.waiting_seconds;
            sentence = fmt::format(" The longest wait is in {}.", profile.row_text(index));
        }
    }
    return sentence;
}

// All but the wording of the cause.
Finding blame(const Profile& profile, const std::set<int>& ranks, double seconds) {
    Finding finding;
    finding.ranks.assign(ranks.begin(), ranks.end());
    finding.seconds = seconds_lost(profile, ranks, seconds);
    finding.evidence = fmt::format(
        "The other ranks, added up, waited {} for {}, which is {} of all waiting.{}",
        time_text(seconds), ranks.size() == 1 ? "it" : ranks_text(finding.ranks),
        percent_text(seconds, profile.late_seconds()), where_most(profile, [&](const Row& row) {
            return row.late_rank && ranks.contains(*row.late_rank);
        }));
    return finding;
}

Finding late_host(const Profile& profile, const LateHost& host) {
    std::set<int> ranks;
    for (const LateRank& late : host.ranks) {
        ranks.insert(late.rank);
    }
    Finding finding = blame(profile, ranks, host.seconds);
    finding.cause = "late_host";
    finding.title = fmt::format("The ranks on {} are usually late", shortened(host.name, 64));
    finding.advice = {
        {"Look on that host for other processes, and for a throttled CPU or GPU."},
        {"Run the job without that host. If the same ranks are still late, they have more work "
         "than the others."}};
    return finding;
}

Finding late_rank(const Profile& profile, const LateRank& late) {
    Finding finding = blame(profile, {late.rank}, late.seconds);
    finding.cause = "late_rank";
    finding.title = profile.rank_text(late.rank) + " is usually late";
    finding.title.front() = 'R';
    finding.advice = {{"Look at what it does before that call: it may have more work than the "
                       "others, or do their I/O. No algorithm can shorten this wait."},
                      {"Check that it has a core and a GPU to itself. This prints the cores:",
                       "mpirun --report-bindings ..."}};
    return finding;
}

// Tells a few late ranks, such as one on each node, from noise on all.
std::string spread_text(const Profile& profile, const std::set<int>& blamed, double share) {
    const double all = profile.late_seconds();
    std::vector<int> ranks;
    double seconds = 0;
    for (const LateRank& late : profile.job().late_ranks) {
        if (!blamed.contains(late.rank) && seconds < share * all / 2) {
            ranks.push_back(late.rank);
            seconds += late.seconds;
        }
    }
    if (ranks.empty()) {
        return "The report names no late rank.";
    }
    return fmt::format("{} of all waiting is for {} of the {} ranks, and the costliest is {}.",
                       percent_text(seconds, all), ranks.size(), profile.job().ranks,
                       profile.rank_text(ranks.front()));
}

// The waiting that is left beside that for the `blamed` ranks, as a `share` of all.
Finding imbalance(const Profile& profile, const std::set<int>& blamed, double share) {
    const auto is_unexplained = [&](const Row& row) {
        return !row.late_rank || !blamed.contains(*row.late_rank);
    };
    // It lies in the rows that name no blamed rank, and what exceeds those, in the others.
    double in_unexplained = 0;
    double in_others = 0;
    for (const RowIndex index : profile.rows()) {
        const Row& row = profile.row(index);
        (is_unexplained(row) ? in_unexplained : in_others) += row.waiting_seconds * row.ranks;
    }
    const double left = share * (in_unexplained + in_others);
    std::vector<RowPart> parts;
    for (const RowIndex index : profile.rows()) {
        if (const Row& row = profile.row(index); row.waiting_seconds > 0) {
            const double part =
                is_unexplained(row) ? left / in_unexplained : (left - in_unexplained) / in_others;
            parts.push_back({index, row.waiting_seconds * std::clamp(part, 0.0, 1.0)});
        }
    }
    return {.cause = "imbalance",
            .title = blamed.empty() ? "No single rank or host causes the waiting"
                                    : "Other ranks are late too",
            .evidence = spread_text(profile, blamed, share) + where_most(profile, is_unexplained),
            .advice = {{"Even out the work that ranks do between collectives."},
                       {"Check that no two ranks share a core:", "mpirun --report-bindings ..."},
                       {"Start a non-blocking call early, and compute while late ranks arrive."}},
            .manual = "",
            .seconds = profile.busiest_rank(parts)};
}

}  // namespace

std::vector<Finding> find_late_ranks(const Profile& profile) {
    const JobReport& job = profile.job();
    const double total = profile.late_seconds();
    if (total <= 0) {
        return {imbalance(profile, {}, 1)};
    }
    std::vector<Finding> findings;
    std::set<int> blamed;
    double unexplained = total;
    const auto add = [&](Finding finding, double seconds) {
        blamed.insert(finding.ranks.begin(), finding.ranks.end());
        unexplained -= seconds;
        findings.push_back(std::move(finding));
    };
    for (const LateHost& host : profile.late_hosts()) {
        const bool is_mostly_one_rank = host.ranks.front().seconds > host.seconds * 2 / 3;
        if (!is_mostly_one_rank && stand_out(host.seconds / total, host.size, job)) {
            add(late_host(profile, host), host.seconds);
        }
    }
    for (const LateRank& late : job.late_ranks) {
        if (!blamed.contains(late.rank) && stand_out(late.seconds / total, 1, job)) {
            add(late_rank(profile, late), late.seconds);
        }
    }
    findings.push_back(imbalance(profile, blamed, std::max(0.0, unexplained / total)));
    return findings;
}

}  // namespace gpu_tuned::tools::report
