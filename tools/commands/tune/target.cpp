#include "commands/tune/target.hpp"

#include <map>
#include <utility>

#include "common/stable_order.hpp"

namespace gpu_tuned::tune {

bool Target::is_on_gpus() const {
    return std::ranges::any_of(uses,
                               [](const Use& use) { return use.memory != job::Memory::host; });
}

std::vector<measure::Samples> weighted_mean(
    std::span<const Use> uses,
    const std::function<std::vector<measure::Samples>(const Use&)>& compare) {
    double calls = 0;
    for (const Use& use : uses) {
        calls += use.calls;
    }
    std::vector<measure::Samples> means;
    for (const Use& use : uses) {
        const std::vector<measure::Samples> times = compare(use);
        for (std::size_t entry = 0; entry < times.size(); ++entry) {
            if (entry == means.size()) {
                means.emplace_back(times[entry].size());
            }
            measure::Samples& mean = means[entry];
            mean.resize(std::min(mean.size(), times[entry].size()));
            for (std::size_t round = 0; round < mean.size(); ++round) {
                mean[round] += times[entry][round] * use.calls / calls;
            }
        }
    }
    return means;
}

std::vector<int> ranks_for(CommShape shape, std::span<const std::string> node_of_rank) {
    std::map<std::string_view, std::size_t> index_of_node;
    std::vector<std::vector<int>> nodes;
    for (std::size_t rank = 0; rank < node_of_rank.size(); ++rank) {
        const std::size_t node =
            index_of_node.try_emplace(node_of_rank[rank], nodes.size()).first->second;
        nodes.resize(index_of_node.size());
        nodes[node].push_back(static_cast<int>(rank));
    }
    if (shape.nodes < 1 || shape.nodes > shape.ranks || shape.nodes > std::ssize(nodes)) {
        return {};
    }
    order_by(nodes, [](const std::vector<int>& ranks) { return -std::ssize(ranks); });
    nodes.resize(shape.nodes);
    std::vector<int> chosen;
    for (std::size_t place = 0; place < nodes.front().size(); ++place) {
        for (const std::vector<int>& ranks : nodes) {
            if (place < ranks.size() && std::ssize(chosen) < shape.ranks) {
                chosen.push_back(ranks[place]);
            }
        }
    }
    std::ranges::sort(chosen);
    return std::ssize(chosen) == shape.ranks ? chosen : std::vector<int>();
}

}  // namespace gpu_tuned::tune
