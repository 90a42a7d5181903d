#include "commands/report/profile.hpp"

#include <unordered_map>

#include "commands/report/wording.hpp"
#include "common/stable_order.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

std::vector<std::string> labels_of(std::span<const Communicator> communicators) {
    std::vector<std::string> labels;
    std::map<std::string, int> uses;
    for (const Communicator& communicator : communicators) {
        const std::vector<std::string>& names = communicator.names;
        std::string label = names.empty() ? "" : shortened(names.front(), 40);
        label = label.empty() ? "unnamed" : label;
        label += names.size() > 1 ? fmt::format(" (+{})", names.size() - 1) : "";
        ++uses[label];
        labels.push_back(label);
    }
    for (std::size_t index = 0; index < labels.size(); ++index) {
        if (uses[labels[index]] > 1) {
            labels[index] += fmt::format(" #{}", index + 1);
        }
    }
    return labels;
}

}  // namespace

Profile::Profile(JobReport report)
    : job_(std::move(report)), labels_(labels_of(job_.communicators)) {
    for (std::size_t communicator = 0; communicator < labels_.size(); ++communicator) {
        for (std::size_t row = 0; row < job_.communicators[communicator].rows.size(); ++row) {
            rows_.push_back({communicator, row});
        }
    }
    order_by(rows_, [this](RowIndex index) { return -row(index).mean_seconds; });
    for (std::size_t host = 0; host < job_.hosts.size(); ++host) {
        for (const int rank : job_.hosts[host].ranks) {
            host_indices_[rank] = host;
        }
    }
}

std::vector<CollectiveTimes> Profile::collectives() const {
    std::map<std::string, Times> sums;
    for (const RowIndex index : rows_) {
        const Row& calls = row(index);
        const double share = static_cast<double>(calls.ranks) / job_.reporting_ranks();
        sums[calls.collective] += {calls.waiting_seconds * share, calls.transfer_seconds * share};
    }
    std::vector<CollectiveTimes> ranked;
    ranked.reserve(sums.size());
    for (const auto& [collective, times] : sums) {
        ranked.push_back({collective, times});
    }
    order_by(ranked, [](const CollectiveTimes& entry) { return -entry.times.total(); });
    return ranked;
}

std::vector<LateHost> Profile::late_hosts() const {
    std::vector<LateHost> hosts(job_.hosts.size());
    for (const LateRank& late : job_.late_ranks) {
        if (const auto found = host_indices_.find(late.rank); found != host_indices_.end()) {
            LateHost& host = hosts[found->second];
            host.name = job_.hosts[found->second].name;
            host.size = job_.hosts[found->second].ranks.size();
            host.ranks.push_back(late);
            host.seconds += late.seconds;
        }
    }
    std::erase_if(hosts, [](const LateHost& host) { return host.ranks.empty(); });
    order_by(hosts, [](const LateHost& host) { return -host.seconds; });
    return hosts;
}

Times Profile::average_rank() const {
    Times sum;
    for (const CollectiveTimes& entry : collectives()) {
        sum += entry.times;
    }
    return sum;
}

double Profile::late_seconds() const {
    double sum = 0;
    for (const LateRank& late : job_.late_ranks) {
        sum += late.seconds;
    }
    return sum;
}

double Profile::busiest_rank(std::span<const RowPart> parts) const {
    std::vector<double> sums(job_.communicators.size());
    for (const auto& [index, seconds] : parts) {
        // The report does not say which of the ranks made a row's calls.
        const double ranks = row(index).ranks;
        const auto members = static_cast<double>(communicator(index).ranks.size());
        sums[index.communicator] += seconds * ranks / std::max(ranks, members);
    }
    return greatest_sum(sums);
}

double Profile::most_seconds() const {
    std::vector<double> sums(job_.communicators.size());
    for (const RowIndex index : rows_) {
        sums[index.communicator] += row(index).greatest_seconds;
    }
    return greatest_sum(sums);
}

double Profile::greatest_sum(std::span<const double> of_communicators) const {
    std::unordered_map<int, double> of_ranks;
    double greatest = 0;
    for (std::size_t index = 0; index < of_communicators.size(); ++index) {
        for (const int rank : job_.communicators[index].ranks) {
            greatest = std::max(greatest, of_ranks[rank] += of_communicators[index]);
        }
    }
    return greatest;
}

std::string Profile::host_of(int rank) const {
    const auto found = host_indices_.find(rank);
    return found == host_indices_.end() ? "" : job_.hosts[found->second].name;
}

std::string Profile::rank_text(int rank) const {
    const std::string host = shortened(host_of(rank), 64);
    return fmt::format("rank {}{}{}", rank, host.empty() ? "" : " on ", host);
}

std::string Profile::row_text(RowIndex index) const {
    // Few programs name their communicators, so it is the ranks that tell which one is meant.
    const Communicator& group = communicator(index);
    const bool is_subset = group.size < job_.ranks && std::ssize(group.ranks) == group.size;
    return fmt::format("{}, on {}{}", call_text(row(index)), label(index.communicator),
                       is_subset ? fmt::format(" ({})", ranks_text(group.ranks)) : "");
}

}  // namespace gpu_tuned::tools::report
