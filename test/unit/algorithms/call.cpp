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

bool Call::allows(const TestCase& test_case, bool commutative) {
    const auto restriction = test_case.algorithm->restriction;
    return restriction == nullptr ||
           !restriction({test_case.ranks, topologies(test_case).front().nodes(), test_case.root,
                         commutative});
}

bool Call::build(const TestCase& test_case, std::size_t limit) {
    commutative = test_case.commutative || !allows(test_case, false);
    work = 0;
    shapes.resize(static_cast<std::size_t>(test_case.ranks));
    schedules.resize(shapes.size());
    std::deque<Topology>& views = topologies(test_case);
    for (std::size_t index = 0; index < shapes.size(); ++index) {
        Topology& topology = views[index % views.size()];
        if (views.size() == 1) {
            topology.view_from(static_cast<int>(index));
        }
        shapes[index] = test_case.shape(topology.rank());
        build_schedule(*test_case.algorithm,
                       {topology, shapes[index], topology.rank(), test_case.params, commutative},
                       schedules[index]);
        work += work_of(schedules[index]);
        if (work > limit) {
            return false;
        }
    }
    return true;
}

std::deque<Topology>& Call::topologies(const TestCase& test_case) {
    if (ranks_ != test_case.ranks) {
        ranks_ = test_case.ranks;
        topologies_.clear();
    }
    std::deque<Topology>& all = topologies_[{test_case.placement, test_case.on_machines}];
    if (all.empty()) {
        const Topology of_rank_0(0, test_case.node_of_rank(), test_case.all_topo_ranks());
        // A topology grows with the ranks, so very many ranks take turns with one.
        const int views = test_case.ranks <= 256 ? test_case.ranks : 1;
        for (int rank = 0; rank < views; ++rank) {
            all.emplace_back(of_rank_0).view_from(rank);
        }
    }
    return all;
}

}  // namespace gpu_tuned::test
