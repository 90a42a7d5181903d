#include "profile/job_report.hpp"

#include <algorithm>

namespace gpu_tuned::profile {
namespace {

Duration sum_of(const Waits& waits) {
    Duration sum{};
    for (const auto& [rank, wait] : waits) {
        sum += wait;
    }
    return sum;
}

}  // namespace

void JobRow::add(int rank, const Totals& totals) {
    ++ranks;
    sum_.add(totals);
    calls = std::max(calls, totals.calls);
    std::ranges::transform(calls_by_path, totals.calls_by_path, calls_by_path.begin(),
                           [](auto one, auto other) { return std::max(one, other); });
    quickest_rank_ = totals.time < least ? rank : quickest_rank_;
    least = std::min(least, totals.time);
    greatest = std::max(greatest, totals.time);
    least_without_waits_ = std::min(least_without_waits_, totals.time - sum_of(totals.waits));
}

void JobRow::infer_waits_between_nodes(const RowKey& key) {
    const auto took = [&](Path path) { return calls_by_path[static_cast<std::size_t>(path)] > 0; };
    const bool has_all_calls = ranks == key.comm.size && sum_.calls == calls * ranks;
    // With requests, the quickest rank may be the one that computed meanwhile.
    if (has_all_calls && all_ranks_wait(key.collective) && key.form == CallForm::blocking &&
        (took(Path::network) || took(Path::staged_network))) {
        const Duration excess = sum_.time - sum_of(sum_.waits) - least_without_waits_ * ranks;
        sum_.waits[quickest_rank_] += excess;
    }
}

// A rank's counters may have been read in the middle of a call's end.
Duration JobRow::mean_waiting() const { return std::min(sum_of(sum_.waits) / ranks, mean()); }

std::optional<int> JobRow::late_rank() const {
    const auto latest = std::ranges::max_element(sum_.waits, {}, &Waits::value_type::second);
    return latest != sum_.waits.end() ? std::optional(latest->first) : std::nullopt;
}

void JobReport::add(const RankProfile& profile) {
    reported.insert(profile.rank);
    unlisted_calls += profile.unlisted_calls;
    auto& [host, its_ranks] = *hosts.try_emplace(profile.host).first;
    its_ranks.insert(profile.rank);
    for (const auto& [key, totals] : profile.rows) {
        JobComm& comm = communicators[key.comm];
        comm.ranks.insert(profile.rank);
        comm.hosts.insert(host);
        comm.rows[key].add(profile.rank, totals);
    }
    for (const auto& [key, names] : profile.names) {
        for (const std::string& name : names) {
            add_name(communicators[key].names, name);
        }
    }
}

void JobReport::finish() {
    for (auto& [comm_key, comm] : communicators) {
        for (auto& [key, row] : comm.rows) {
            row.infer_waits_between_nodes(key);
        }
    }
}

std::vector<int> JobReport::missing_ranks() const {
    std::vector<int> missing;
    for (int rank = 0; rank < ranks; ++rank) {
        if (!reported.contains(rank)) {
            missing.push_back(rank);
        }
    }
    return missing;
}

std::vector<std::pair<int, Duration>> JobReport::late_ranks() const {
    Waits waits;
    for (const auto& [comm_key, comm] : communicators) {
        for (const auto& [key, row] : comm.rows) {
            for (const auto& [rank, wait] : row.waits()) {
                waits[rank] += wait;
            }
        }
    }
    std::vector<std::pair<int, Duration>> sorted(waits.begin(), waits.end());
    std::ranges::sort(sorted, std::greater(), &std::pair<int, Duration>::second);
    return sorted;
}

}  // namespace gpu_tuned::profile
