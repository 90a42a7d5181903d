#include "commands/tune/target.hpp"

#include <map>
#include <utility>

#include "common/stable_order.hpp"
#include "common/text.hpp"
#include "decision/by_memory.hpp"

namespace gpu_tuned::tune {

MemoryKind kind_of(job::Memory memory) {
    return memory == job::Memory::host || memory == job::Memory::pinned ? MemoryKind::host
                                                                        : MemoryKind::device;
}

std::optional<MemoryKind> Target::memory() const {
    return has_data(range.collective) ? std::optional(kind_of(uses.at(0).memory)) : std::nullopt;
}

std::optional<std::string> Target::why_rule_is_futile() const {
    const auto why = why_counted_as_host(
        {.collective = range.collective,
         .bytes = has_size(range.collective) ? range.bytes.max : 0,
         .attributes = {.ranks = shape.ranks, .nodes = shape.nodes},
         .persistent = std::ranges::count(uses, job::Form::persistent, &Use::form) > 0});
    if (!why || memory() != MemoryKind::device) {
        return std::nullopt;
    }
    return fmt::format("the rules for host memory decide such calls, since {}", *why);
}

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
