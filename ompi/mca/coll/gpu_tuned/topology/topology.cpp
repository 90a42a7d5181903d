#include "topology/topology.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "topology/level_tree.hpp"

namespace gpu_tuned {

Topology::Topology(int rank, std::vector<int> node_of_rank, std::vector<TopoRanks> topo_ranks)
    : node_of_rank_(std::move(node_of_rank)), topo_ranks_(std::move(topo_ranks)) {
    view_from(rank);
    number_nodes();
    sort_ranks_by_node();
    if (!topo_ranks_.empty()) {
        follow_topo_ranks();
    }
}

void Topology::view_from(int rank) {
    if (rank < 0 || rank >= ranks()) {
        throw std::invalid_argument("rank " + std::to_string(rank) + " is not among the " +
                                    std::to_string(ranks()) + " ranks of the topology");
    }
    rank_ = rank;
    trees_ = {};
    node_trees_ = {};
}

const TreeNode& Topology::place_in(const Tree& tree) {
    return trees_.find(tree, [&](TreeNode& node) { place_in_tree(tree, ranks(), rank_, node); });
}

const TreeNode& Topology::place_among_nodes(const Tree& tree) {
    return node_trees_.find(
        tree, [&](TreeNode& node) { place_in_tree(tree, nodes_, node_of(rank_), node); });
}

const TreeNode& Topology::place_in_ring(int root, int channel) {
    TreeNode& node = uncached_;
    place_in_tree({TreeShape::ring, 0, ring_position(root, channel)}, ranks(),
                  ring_position(rank_, channel), node);
    if (node.parent != no_rank) {
        node.parent = ring_member(node.parent, channel);
    }
    for (Subtree& child : node.children) {
        child.head = ring_member(child.head, channel);
    }
    return node;
}

const TreeNode& Topology::place_by_level(const Tree& tree, int channel) {
    place_in_level_tree(*this, tree, channel, uncached_, within_level_);
    return uncached_;
}

const DomainTree& Topology::domains(const DomainTree::Options& options) {
    const auto known = std::ranges::find(domain_trees_, options, &DomainTree::options);
    return known != domain_trees_.end() ? *known : domain_trees_.emplace_back(*this, options);
}

void Topology::number_nodes() {
    std::unordered_map<int, int> numbers;
    int label = node_of_rank_.front();
    int number = numbers[label];
    for (int& node : node_of_rank_) {
        if (node != label) {
            label = node;
            number = numbers.try_emplace(label, static_cast<int>(numbers.size())).first->second;
        }
        node = number;
    }
    nodes_ = static_cast<int>(numbers.size());
}

// A counting sort of the ranks by node.
void Topology::sort_ranks_by_node() {
    std::vector<int> taken(index(nodes_));
    local_indices_.reserve(node_of_rank_.size());
    for (const int node : node_of_rank_) {
        local_indices_.push_back(taken[index(node)]++);
    }
    fewest_on_a_node_ = std::ranges::min(taken);
    most_on_a_node_ = std::ranges::max(taken);
    node_starts_.resize(taken.size() + 1);
    std::partial_sum(taken.begin(), taken.end(), node_starts_.begin() + 1);
    local_order_.resize(node_of_rank_.size());
    for (int rank = 0; rank < ranks(); ++rank) {
        local_order_[index(ranks_before(node_of(rank)) + local_index_of(rank))] = rank;
    }
}

void Topology::follow_topo_ranks() {
    if (topo_ranks_.size() != node_of_rank_.size()) {
        throw std::invalid_argument("a topology needs a position for each rank, or none");
    }
    std::array<int, ring_count> vacant{};
    vacant.fill(no_rank);
    rings_.assign(local_order_.size(), vacant);
    std::ranges::fill(local_order_, no_rank);

    for (int rank = 0; rank < ranks(); ++rank) {
        const TopoRanks& entry = topo_ranks_[index(rank)];
        const std::size_t first = index(ranks_before(node_of(rank)));
        const std::size_t size = ranks_of(node_of(rank)).size();
        const auto take = [&](std::size_t place, auto occupant_at) {
            if (place >= size || entry.nic_ranks == 0 || entry.nic_ranks > size ||
                std::exchange(occupant_at(first + place), rank) != no_rank) {
                throw std::invalid_argument("the position of rank " + std::to_string(rank) +
                                            " does not fit those of its node");
            }
        };
        local_indices_[index(rank)] = entry.local_index;
        take(entry.local_index, [&](std::size_t at) -> int& { return local_order_[at]; });
        for (std::size_t ring = 0; ring < ring_count; ++ring) {
            take(entry.ring_places[ring], [&](std::size_t at) -> int& { return rings_[at][ring]; });
        }
    }

    nested_ = local_order_;
    for (int node = 0; node < nodes_; ++node) {
        std::ranges::sort(nested_.begin() + ranks_before(node),
                          nested_.begin() + ranks_before(node + 1), {}, [&](int rank) {
                              const TopoRanks& entry = topo_ranks_[index(rank)];
                              return std::tie(entry.groups, entry.local_index);
                          });
    }
}

}  // namespace gpu_tuned
