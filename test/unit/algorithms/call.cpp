#include "call.hpp"

namespace gpu_tuned::test {
namespace {

std::size_t work_of(const Schedule& schedule) {
    std::size_t work = 0;
    for (const Loop& loop : schedule.loops) {
        for (const Group& group : loop.groups.of(schedule.groups)) {
            for (const Step& step : group.steps.of(schedule.steps)) {
                work += loop.iterations * (step.sources.count + step.destinations.count);
            }
        }
    }
    return work;
}

}  // namespace

bool Call::allows(const Trial& trial, bool commutative) {
    const auto obstacle = trial.algorithm->obstacle;
    return obstacle == nullptr ||
           !obstacle({trial.ranks, topologies(trial).front().nodes(), trial.root, commutative});
}

bool Call::build(const Trial& trial, std::size_t limit) {
    commutative = trial.commutative || !allows(trial, false);
    work = 0;
    shapes.resize(static_cast<std::size_t>(trial.ranks));
    schedules.resize(shapes.size());
    for (Topology& topology : topologies(trial)) {
        const auto index = static_cast<std::size_t>(topology.rank());
        shapes[index] = trial.shape(topology.rank());
        build_schedule(*trial.algorithm,
                       {topology, shapes[index], topology.rank(), trial.tuning, commutative},
                       schedules[index]);
        work += work_of(schedules[index]);
        if (work > limit) {
            return false;
        }
    }
    return true;
}

std::deque<Topology>& Call::topologies(const Trial& trial) {
    if (ranks_ != trial.ranks) {
        ranks_ = trial.ranks;
        topologies_.clear();
    }
    std::deque<Topology>& all = topologies_[{trial.placement, trial.on_machines}];
    if (all.empty()) {
        const Topology of_rank_0(0, trial.node_of_rank(), trial.standings());
        for (int rank = 0; rank < trial.ranks; ++rank) {
            all.emplace_back(of_rank_0).view_from(rank);
        }
    }
    return all;
}

}  // namespace gpu_tuned::test
