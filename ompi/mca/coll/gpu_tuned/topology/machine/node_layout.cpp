#include "topology/machine/node_layout.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "common/stable_order.hpp"
#include "topology/machine/gpu_rings.hpp"

namespace gpu_tuned {
namespace {

// The node's ranks, each as its index among the localities.
using Order = std::vector<std::size_t>;

class NodeLayout {
public:
    NodeLayout(std::span<const RankLocality> ranks, bool joins_nodes)
        : ranks_(ranks),
          joins_nodes_(joins_nodes),
          nics_(ranks.size(), -1),
          topo_ranks_(ranks.size()) {}

    std::vector<TopoRanks> compute() && {
        order_locally();
        form_groups();
        if (!lay_rings_through_gpus()) {
            lay_rings_by_level();
        }
        return std::move(topo_ranks_);
    }

private:
    template <class Key>
    [[nodiscard]] Order sorted_by(Key key) const {
        Order order(ranks_.size());
        std::iota(order.begin(), order.end(), 0);
        order_by(order, key);
        return order;
    }

    // The nearest ranks choose first, each the least used of its nearest NICs. Local indices then
    // go to the first user of every NIC, to the second of every NIC, and so on.
    void order_locally() {
        constexpr int last = std::numeric_limits<int>::max();
        const auto distance = [&](std::size_t rank) {
            return joins_nodes_ && ranks_[rank].nearest_nics != 0 ? ranks_[rank].nic_distance
                                                                  : last;
        };
        std::array<int, std::numeric_limits<decltype(RankLocality::nearest_nics)>::digits> users{};
        std::vector<int> turns(ranks_.size(), last);
        for (const std::size_t rank : sorted_by(distance)) {
            for (std::size_t nic = 0; distance(rank) != last && nic < users.size(); ++nic) {
                if ((ranks_[rank].nearest_nics >> nic & 1) != 0 && users[nic] < turns[rank]) {
                    turns[rank] = users[nic];
                    nics_[rank] = static_cast<int>(nic);
                }
            }
            if (nics_[rank] >= 0) {
                ++users[static_cast<std::size_t>(nics_[rank])];
            }
        }
        ordered_ =
            sorted_by([&](std::size_t rank) { return std::pair(turns[rank], distance(rank)); });
        const auto nic_ranks = std::max<std::ptrdiff_t>(std::ranges::count(turns, 0), 1);
        for (std::uint16_t local_index = 0; const std::size_t rank : ordered_) {
            topo_ranks_[rank].local_index = local_index++;
            topo_ranks_[rank].nic_ranks = static_cast<std::uint16_t>(nic_ranks);
        }
    }

    // Labels alike the GPUs that the node's widest links join. All are `nowhere` without links.
    [[nodiscard]] std::vector<std::int16_t> islands() const {
        int widest = 0;
        for (const RankLocality& rank : ranks_) {
            widest = std::max<int>(widest, std::ranges::max(rank.links));
        }
        std::vector<std::int16_t> labels(ranks_.size(), Locality::nowhere);
        if (widest == 0) {
            return labels;
        }
        std::ranges::transform(ranks_, labels.begin(), &RankLocality::gpu);
        for (std::size_t one = 0; one < ranks_.size(); ++one) {
            for (std::size_t other = 0; other < one; ++other) {
                if (labels[one] != labels[other] &&
                    width_between(ranks_[one], ranks_[other]) == widest) {
                    const auto [kept, dropped] = std::minmax({labels[one], labels[other]});
                    std::ranges::replace(labels, dropped, kept);
                }
            }
        }
        return labels;
    }

    // The innermost group is an island of GPUs, else a PCI switch, else an L3 cache.
    void form_groups() {
        const std::vector<std::int16_t> island = islands();
        const auto innermost = [&](std::size_t rank) {
            const Locality& locality = ranks_[rank].locality;
            return island[rank] != Locality::nowhere
                       ? std::tuple(island[rank], Locality::nowhere, Locality::nowhere)
                       : std::tuple(island[rank], locality.pci_switch, locality.l3);
        };
        for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
            std::size_t first = 0;
            while (innermost(first) != innermost(rank)) {
                ++first;
            }
            const Locality& locality = ranks_[rank].locality;
            topo_ranks_[rank].groups = {locality.package, locality.numa_node,
                                        static_cast<std::int16_t>(first)};
        }
    }

    static bool avoids_missing_links(const Order& cycle, std::span<const RingVertex> vertices) {
        bool any_is_missing = false;
        for (std::size_t from = 0; from < cycle.size(); ++from) {
            for (std::size_t hops = 1; hops < cycle.size(); ++hops) {
                const std::size_t to = (from + hops) % cycle.size();
                if (width_between(vertices[cycle[from]].rank, vertices[cycle[to]].rank) == 0) {
                    if (hops == 1) {
                        return false;
                    }
                    any_is_missing = true;
                }
            }
        }
        return any_is_missing;
    }

    // A ring visits the ranks of a GPU in one go, and likewise those that have none.
    bool lay_rings_through_gpus() {
        std::vector<Order> ranks_at;
        std::vector<RingVertex> vertices;
        for (const std::size_t rank : sorted_by([&](std::size_t one) {
                 return std::pair(ranks_[one].gpu, topo_ranks_[one].local_index);
             })) {
            if (vertices.empty() || vertices.back().rank.gpu != ranks_[rank].gpu) {
                vertices.push_back({ranks_[rank], nics_[rank]});
                ranks_at.emplace_back();
            }
            ranks_at.back().push_back(rank);
        }
        const auto has_topology = [](const RingVertex& vertex) {
            return vertex.rank.locality.pci_switch != Locality::nowhere ||
                   std::ranges::max(vertex.rank.links) > 0;
        };
        if (vertices.size() < 2 || vertices.size() > most_linked_gpus ||
            std::ranges::none_of(vertices, has_topology)) {
            return false;
        }
        const auto cycles = find_gpu_rings(vertices, joins_nodes_);
        for (TopoRanks& rank : topo_ranks_) {
            rank.gpus_lack_links = avoids_missing_links(cycles.front(), vertices) ? 1 : 0;
        }
        for (std::size_t ring = 0; const Order& cycle : cycles) {
            Order order;
            for (const std::size_t vertex : cycle) {
                order.insert(order.end(), ranks_at[vertex].begin(), ranks_at[vertex].end());
            }
            set_ring(ring++, order);
        }
        return true;
    }

    // Each ring starts at a NIC rank, and finishes every group before it enters the next.
    void lay_rings_by_level() {
        for (std::size_t ring = 0; ring < ring_count; ++ring) {
            const std::size_t entry = ordered_[ring % topo_ranks_.front().nic_ranks];
            const auto& first = topo_ranks_[entry].groups;
            const auto entry_first = [&](std::size_t rank) {
                auto groups = topo_ranks_[rank].groups;
                for (std::size_t at = 0; at < level_count && groups[at] == first[at]; ++at) {
                    groups[at] = std::numeric_limits<std::int16_t>::min();
                }
                return std::pair(groups, rank != entry);
            };
            set_ring(ring, sorted_by(entry_first));
        }
    }

    void set_ring(std::size_t ring, const Order& order) {
        for (std::uint16_t place = 0; const std::size_t rank : order) {
            topo_ranks_[rank].ring_places[ring] = place++;
        }
    }

    std::span<const RankLocality> ranks_;
    bool joins_nodes_;
    std::vector<int> nics_;
    Order ordered_;
    std::vector<TopoRanks> topo_ranks_;
};

}  // namespace

std::vector<TopoRanks> lay_out_node(std::span<const RankLocality> ranks, bool joins_nodes) {
    return NodeLayout(ranks, joins_nodes).compute();
}

}  // namespace gpu_tuned
