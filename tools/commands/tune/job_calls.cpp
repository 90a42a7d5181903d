#include "commands/tune/job_calls.hpp"

#include <climits>
#include <cmath>

#include "common/stable_order.hpp"
#include "common/text.hpp"
#include "measure/blocks.hpp"

namespace gpu_tuned::tune {
namespace {

using job::Form;
using job::Memory;
using job_report::Row;

// A JobCalls while its rows are added up.
struct Tally {
    JobCalls calls;
    std::map<std::pair<Form, Memory>, double> calls_by_use{};
    double bytes = 0;
    bool has_unknown_use = false;

    void add(const Row& row, double share_of_ranks) {
        const double count = static_cast<double>(row.calls) * share_of_ranks;
        const auto add_to = [&](Cost& cost) {
            cost.calls += count;
            cost.seconds += row.transfer_seconds * share_of_ranks;
        };
        add_to(calls.all);
        if (row.source == "fixed" || row.source == "forced") {
            add_to(row.source == "fixed" ? calls.fixed : calls.forced);
        }
        bytes += row.bytes * share_of_ranks;
        const std::optional<Form> form = find_named<Form>(job::form_names, row.form);
        if (form && !is_on_stream(*form) && (row.memory == "host" || row.memory == "device")) {
            calls_by_use[{*form, row.memory == "host" ? Memory::host : Memory::device}] += count;
        } else {
            has_unknown_use = true;
        }
    }
};

std::string obstacle_of(CommShape shape, const Means& means) {
    if (shape.ranks == 1) {
        return "one rank has nothing to choose from";
    }
    if (shape.ranks > std::ssize(means.node_of_rank)) {
        return "more ranks than this job has";
    }
    if (shape.nodes == 0) {
        return "some ranks did not report, so the nodes are unknown";
    }
    if (ranks_for({shape.nodes, shape.nodes}, means.node_of_rank).empty()) {
        return "more nodes than this job has";
    }
    return ranks_for(shape, means.node_of_rank).empty() ? "more ranks on a node than this job has"
                                                        : "";
}

// A winner must be faster at the job's mean size, and keep up at both ends of the size class.
std::optional<SizeRange> size_range_of(Collective collective, const Tally& tally,
                                       std::size_t element_bytes) {
    if (!tally.calls.bytes) {
        return SizeRange{collective, {}, 0, {}};
    }
    const Bounds bytes = *tally.calls.bytes;
    const std::size_t granule =
        measure::blocks_in(collective, tally.calls.shape.ranks) * element_bytes;
    const std::size_t least = std::max((bytes.min + granule - 1) / granule * granule, granule);
    const std::size_t most = bytes.max / granule * granule;
    if (least > most) {
        return std::nullopt;
    }
    const double mean = std::clamp(tally.bytes / tally.calls.all.calls, static_cast<double>(least),
                                   static_cast<double>(most));
    SizeRange range{
        collective, bytes, std::llround(mean / static_cast<double>(granule)) * granule, {}};
    for (const std::size_t end : {least, most}) {
        if (end != range.timed_bytes) {
            range.other_bytes.push_back(end);
        }
    }
    return range;
}

// The rule would serve all uses, so one that cannot be measured leaves the others out too.
std::variant<Target, std::string> target_of(const Tally& tally, const Means& means) {
    const JobCalls& calls = tally.calls;
    const auto collective = find_named<Collective>(collective_names, calls.collective);
    if (!collective || collective == Collective::reduce_local) {
        return "this collective has no rules";
    }
    if (std::string obstacle = obstacle_of(calls.shape, means); !obstacle.empty()) {
        return obstacle;
    }
    if (collective != Collective::barrier && (!has_size(*collective) || !calls.bytes)) {
        return fmt::format("a rule would cover all sizes; tune it with --coll {}",
                           name_of(*collective));
    }
    if (tally.has_unknown_use) {
        return "an unknown call form or kind of memory";
    }
    if (calls.bytes && calls.bytes->max > INT_MAX) {
        return "sizes of 2 GiB or more";
    }
    const std::optional<SizeRange> range = size_range_of(*collective, tally, means.element_bytes);
    if (!range) {
        return calls.bytes && calls.bytes->max == 0 ? "the calls move no data"
                                                    : "no call of --type has such a size";
    }
    Target target{calls.shape, *range, {}, calls.all.seconds};
    for (const auto& [use, count] : tally.calls_by_use) {
        target.uses.push_back({use.first, use.second, count});
    }
    if (target.is_on_gpus() && !means.has_gpus) {
        return "calls on device memory, and this job has no GPU";
    }
    if (auto why = target.why_rule_is_futile()) {
        return std::move(*why);
    }
    return target;
}

}  // namespace

std::vector<JobCalls> calls_of(const job_report::JobReport& report, const Means& means) {
    std::map<std::tuple<CommShape, std::string, std::optional<Bounds>, std::string>, Tally> tallies;
    for (const job_report::Communicator& comm : report.communicators) {
        const CommShape shape{comm.size, std::ssize(comm.ranks) < comm.size ? 0 : comm.nodes};
        for (const Row& row : comm.rows) {
            std::optional<Bounds> bytes;
            if (row.size && row.collective != name_of(Collective::barrier)) {
                bytes = Bounds{row.size->min, row.size->max};
            }
            if (row.calls > 0) {
                tallies
                    .try_emplace({shape, row.collective, bytes, row.memory},
                                 Tally{{row.collective, bytes, shape, row.memory}})
                    .first->second.add(row,
                                       static_cast<double>(row.ranks) / report.reporting_ranks());
            }
        }
    }
    std::vector<JobCalls> all;
    for (const auto& [key, tally] : tallies) {
        JobCalls& calls = all.emplace_back(tally.calls);
        const auto outcome = target_of(tally, means);
        if (const auto* target = std::get_if<Target>(&outcome)) {
            calls.target = *target;
        } else {
            calls.obstacle = std::get<std::string>(outcome);
        }
    }
    order_by(all, [](const JobCalls& calls) { return -calls.all.seconds; });
    return all;
}

double seconds_saved(const JobCalls& calls, const Winner& winner) {
    const auto saved = [&](Cost cost) {
        return std::min(cost.calls * winner.seconds_saved, cost.seconds);
    };
    return saved(calls.fixed) + (winner.beaten == Baseline::forced ? saved(calls.forced) : 0);
}

}  // namespace gpu_tuned::tune
