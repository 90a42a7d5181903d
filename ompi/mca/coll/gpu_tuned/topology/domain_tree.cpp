#include "topology/domain_tree.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "topology/topology.hpp"

namespace gpu_tuned {
namespace {

// Around the levels of TopoRanks::groups.
constexpr int node_level = -1;
constexpr int numa_level = 1;
constexpr int rank_level = level_count;

bool are_apart(const Topology& topology, int one, int other, int level) {
    bool apart = level == rank_level || topology.node_of(one) != topology.node_of(other);
    for (int outer = 0; !apart && outer <= level; ++outer) {
        apart = topology.group_of(one, outer) != topology.group_of(other, outer);
    }
    return apart;
}

// Cuts the groups that have more `ranks` into near-equal ones that do not.
std::vector<int> with_at_most(int ranks, const std::vector<int>& starts) {
    std::vector<int> finer;
    for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
        const int size = starts[group + 1] - starts[group];
        const int pieces = (size - 1) / ranks + 1;
        for (int piece = 0; piece < pieces; ++piece) {
            finer.push_back(starts[group] + piece * size / pieces);
        }
    }
    finer.push_back(starts.back());
    return finer;
}

}  // namespace

DomainTree::DomainTree(const Topology& topology, const Options& options)
    : options_(options), leaves_(index(topology.ranks())) {
    order_.reserve(leaves_.size());
    for (int node = 0; node < topology.nodes(); ++node) {
        const std::span<const int> ranks = topology.ranks_by_level(node);
        order_.insert(order_.end(), ranks.begin(), ranks.end());
    }
    if (options.keeps_rank_order) {
        std::iota(order_.begin(), order_.end(), 0);
    }
    is_in_rank_order_ = std::ranges::is_sorted(order_);
    domains_.push_back({.ranks = topology.ranks()});
    divide(topology, 0, node_level);
    domains_.shrink_to_fit();
}

// The positions at which the level's groups start, and then the domain's end.
std::vector<int> DomainTree::cuts(const Topology& topology, const Domain& domain, int level) const {
    const int end = domain.first + domain.ranks;
    std::vector<int> starts{domain.first};
    for (int position = domain.first + 1; position < end; ++position) {
        if (are_apart(topology, rank_at(position - 1), rank_at(position), level)) {
            starts.push_back(position);
        }
    }
    starts.push_back(end);
    return starts;
}

void DomainTree::divide(const Topology& topology, int number, int level) {
    Domain domain = domains_[index(number)];
    if (domain.ranks == 1) {
        leaves_[index(rank_at(domain.first))] = number;
        return;
    }
    const int most = options_.most_parts;
    std::vector<int> starts = cuts(topology, domain, level);
    if (options_.is_shallow && level == numa_level) {
        std::vector<int> inmost = with_at_most(most, cuts(topology, domain, level + 1));
        if (std::ssize(inmost) - 1 <= most) {
            starts = std::move(inmost);
        }
    }
    const int groups = static_cast<int>(starts.size()) - 1;
    if (groups == 1) {
        divide(topology, number, level + 1);
        return;
    }

    // A part that has several groups is divided by the same level again.
    domain.parts = groups <= most ? groups : std::min(most, (groups - 1) / most + 1);
    domain.first_part = static_cast<int>(domains_.size());
    const auto start_of = [&](int part) {
        return starts[index(part) * index(groups) / index(domain.parts)];
    };
    for (int part = 0; part < domain.parts; ++part) {
        domains_.push_back({.first = start_of(part),
                            .ranks = start_of(part + 1) - start_of(part),
                            .parent = number});
    }
    for (int part = 0; part < domain.parts; ++part) {
        divide(topology, domain.first_part + part, level);
    }

    // The parts that can take the most slices take them all.
    const std::span<const Domain> parts = parts_of(domain);
    const int each = std::ranges::max(parts, {}, &Domain::most_slices).most_slices;
    const auto takers = std::ranges::count(parts, each, &Domain::most_slices);
    domain.most_slices = each * static_cast<int>(std::bit_floor(static_cast<unsigned>(takers)));
    domains_[index(number)] = domain;
}

}  // namespace gpu_tuned
