#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "topology/domain_tree.hpp"
#include "topology/topo_ranks.hpp"
#include "topology/tree.hpp"
#include "topology/tree_cache.hpp"

namespace gpu_tuned {

// One rank's view of a communicator: which ranks share a node, and its place in trees over them.
class Topology {
public:
    // `node_of_rank` holds any labels that are equal exactly for ranks on the same node. Without
    // `topo_ranks`, one for each rank, a node has no levels and all its orders are rank order.
    Topology(int rank, std::vector<int> node_of_rank, std::vector<TopoRanks> topo_ranks = {});

    // Turns this into another rank's view, in constant time.
    void view_from(int rank);

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int ranks() const { return static_cast<int>(node_of_rank_.size()); }
    [[nodiscard]] int nodes() const { return nodes_; }
    // Nodes are numbered from 0, in the order of their lowest ranks.
    [[nodiscard]] int node_of(int rank) const { return node_of_rank_[index(rank)]; }
    // The ranks of a node, those best placed to use the network first. All ranks see one order.
    [[nodiscard]] std::span<const int> ranks_of(int node) const {
        return part_of(local_order_, node);
    }
    // How many ranks the nodes with lower numbers have. `node` may be nodes().
    [[nodiscard]] int ranks_before(int node) const { return node_starts_[index(node)]; }
    // A rank's position in ranks_of() its node.
    [[nodiscard]] int local_index_of(int rank) const { return local_indices_[index(rank)]; }
    [[nodiscard]] int fewest_on_a_node() const { return fewest_on_a_node_; }
    [[nodiscard]] int most_on_a_node() const { return most_on_a_node_; }
    // A node has so few ranks that as many leaders on a full node would be its bottleneck.
    [[nodiscard]] bool is_lopsided() const { return most_on_a_node_ > 2 * fewest_on_a_node_; }

    // As that of TopoRanks, for the first node.
    [[nodiscard]] bool gpus_lack_links() const {
        return !topo_ranks_.empty() && topo_ranks_.front().gpus_lack_links != 0;
    }

    // The ranks of a node again, with those of each group side by side.
    [[nodiscard]] std::span<const int> ranks_by_level(int node) const {
        return part_of(topo_ranks_.empty() ? local_order_ : nested_, node);
    }
    // Equal for two ranks of a node that share a group of this level, if they share those above.
    [[nodiscard]] int group_of(int rank, int level) const {
        return topo_ranks_.empty() ? 0 : topo_ranks_[index(rank)].groups[index(level)];
    }
    // How many of the first ranks_of() a node have a NIC each; at least 1.
    [[nodiscard]] int nic_ranks_of(int node) const {
        return topo_ranks_.empty() ? 1 : topo_ranks_[index(ranks_of(node).front())].nic_ranks;
    }

    // The rank `hops` further along a channel's ring, or back if negative, by at most one turn. A
    // ring visits the ranks of a node consecutively, so it enters and leaves each node once.
    [[nodiscard]] int along_ring(int hops, int channel = 0) const {
        return ring_member(wrap(ring_position(rank_, channel) + hops, ranks()), channel);
    }

    // Each of these gives this rank's place in a tree, valid until the next call.
    //
    // In a tree over rank numbers, which knows nothing of the machine.
    const TreeNode& place_in(const Tree& tree);
    // Its node's place in a tree whose members, and root, are nodes.
    const TreeNode& place_among_nodes(const Tree& tree);
    // In the chain that follows a channel's ring from `root`.
    const TreeNode& place_in_ring(int root, int channel);
    // In a tree that enters every node and every group once; see level_tree.hpp.
    const TreeNode& place_by_level(const Tree& tree, int channel);

    // The nested domains of all ranks, valid until the next call.
    const DomainTree& domains(const DomainTree::Options& options);

private:
    static std::size_t index(int rank) { return static_cast<std::size_t>(rank); }
    [[nodiscard]] std::span<const int> part_of(const std::vector<int>& order, int node) const {
        return {order.begin() + ranks_before(node), order.begin() + ranks_before(node + 1)};
    }
    [[nodiscard]] int ring_position(int rank, int channel) const {
        const int place = topo_ranks_.empty()
                              ? local_index_of(rank)
                              : topo_ranks_[index(rank)].ring_places[index(channel % ring_count)];
        return ranks_before(node_of(rank)) + place;
    }
    [[nodiscard]] int ring_member(int position, int channel) const {
        return topo_ranks_.empty() ? local_order_[index(position)]
                                   : rings_[index(position)][index(channel % ring_count)];
    }

    void number_nodes();
    void sort_ranks_by_node();
    void follow_topo_ranks();

    int rank_ = 0;
    std::vector<int> node_of_rank_;
    std::vector<TopoRanks> topo_ranks_;
    int nodes_ = 0;
    int fewest_on_a_node_ = 0;
    int most_on_a_node_ = 0;
    std::vector<int> node_starts_;
    std::vector<int> local_indices_;
    // Three orders of all ranks, node by node. The last two exist only with TopoRanks.
    std::vector<int> local_order_;
    std::vector<int> nested_;
    std::vector<std::array<int, ring_count>> rings_;

    TreeCache trees_;
    TreeCache node_trees_;
    TreeNode uncached_;
    TreeNode within_level_;
    std::vector<DomainTree> domain_trees_;
};

}  // namespace gpu_tuned
