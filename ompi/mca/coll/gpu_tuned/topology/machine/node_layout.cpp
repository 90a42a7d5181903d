#include "topology/machine/node_layout.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "common/stable_order.hpp"
#include "topology/machine/gpu_rings.hpp"

namespace gpu_tuned {
namespace {

// The node's ranks, each as its index among the sites.
using Order = std::vector<std::size_t>;

class NodeLayout {
public:
    NodeLayout(std::span<const Site> sites, bool joins_nodes)
        : sites_(sites),
          joins_nodes_(joins_nodes),
          nics_(sites.size(), -1),
          standings_(sites.size()) {}

    std::vector<Standing> standings() && {
        give_seats();
        form_groups();
        if (!lay_rings_through_gpus()) {
            lay_rings_by_level();
        }
        return std::move(standings_);
    }

private:
    template <class Key>
    [[nodiscard]] Order sorted_by(Key key) const {
        Order order(sites_.size());
        std::iota(order.begin(), order.end(), 0);
        order_by(order, key);
        return order;
    }

    // The nearest ranks choose first, each the least used of its nearest NICs. Seats then go to the
    // first user of every NIC, to the second of every NIC, and so on.
    void give_seats() {
        constexpr int last = std::numeric_limits<int>::max();
        const auto distance = [&](std::size_t rank) {
            return joins_nodes_ && sites_[rank].nearest_nics != 0 ? sites_[rank].nic_distance
                                                                  : last;
        };
        std::array<int, std::numeric_limits<decltype(Site::nearest_nics)>::digits> users{};
        std::vector<int> turns(sites_.size(), last);
        for (const std::size_t rank : sorted_by(distance)) {
            for (std::size_t nic = 0; distance(rank) != last && nic < users.size(); ++nic) {
                if ((sites_[rank].nearest_nics >> nic & 1) != 0 && users[nic] < turns[rank]) {
                    turns[rank] = users[nic];
                    nics_[rank] = static_cast<int>(nic);
                }
            }
            if (nics_[rank] >= 0) {
                ++users[static_cast<std::size_t>(nics_[rank])];
            }
        }
        seated_ =
            sorted_by([&](std::size_t rank) { return std::pair(turns[rank], distance(rank)); });
        const auto gateways = std::max<std::ptrdiff_t>(std::ranges::count(turns, 0), 1);
        for (std::uint16_t seat = 0; const std::size_t rank : seated_) {
            standings_[rank].seat = seat++;
            standings_[rank].gateways = static_cast<std::uint16_t>(gateways);
        }
    }

    // Labels alike the GPUs that the node's widest links join. All are `nowhere` without links.
    [[nodiscard]] std::vector<std::int16_t> islands() const {
        int widest = 0;
        for (const Site& site : sites_) {
            widest = std::max<int>(widest, std::ranges::max(site.links));
        }
        std::vector<std::int16_t> labels(sites_.size(), Locality::nowhere);
        if (widest == 0) {
            return labels;
        }
        std::ranges::transform(sites_, labels.begin(), &Site::gpu);
        for (std::size_t one = 0; one < sites_.size(); ++one) {
            for (std::size_t other = 0; other < one; ++other) {
                if (labels[one] != labels[other] &&
                    width_between(sites_[one], sites_[other]) == widest) {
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
            const Locality& locality = sites_[rank].locality;
            return island[rank] != Locality::nowhere
                       ? std::tuple(island[rank], Locality::nowhere, Locality::nowhere)
                       : std::tuple(island[rank], locality.pci_switch, locality.l3);
        };
        for (std::size_t rank = 0; rank < sites_.size(); ++rank) {
            std::size_t first = 0;
            while (innermost(first) != innermost(rank)) {
                ++first;
            }
            const Locality& locality = sites_[rank].locality;
            standings_[rank].groups = {locality.package, locality.numa_node,
                                       static_cast<std::int16_t>(first)};
        }
    }

    // A ring visits the ranks of a GPU in one go, and likewise those that have none.
    bool lay_rings_through_gpus() {
        std::vector<Order> ranks_at;
        std::vector<RingStop> stops;
        for (const std::size_t rank : sorted_by([&](std::size_t one) {
                 return std::pair(sites_[one].gpu, standings_[one].seat);
             })) {
            if (stops.empty() || stops.back().site.gpu != sites_[rank].gpu) {
                stops.push_back({sites_[rank], nics_[rank]});
                ranks_at.emplace_back();
            }
            ranks_at.back().push_back(rank);
        }
        const auto tells_something = [](const RingStop& stop) {
            return stop.site.locality.pci_switch != Locality::nowhere ||
                   std::ranges::max(stop.site.links) > 0;
        };
        if (stops.size() < 2 || stops.size() > most_linked_gpus ||
            std::ranges::none_of(stops, tells_something)) {
            return false;
        }
        for (std::size_t ring = 0; const Order& tour : find_gpu_rings(stops, joins_nodes_)) {
            Order order;
            for (const std::size_t stop : tour) {
                order.insert(order.end(), ranks_at[stop].begin(), ranks_at[stop].end());
            }
            set_ring(ring++, order);
        }
        return true;
    }

    // Each ring starts at a gateway, and finishes every group before it enters the next.
    void lay_rings_by_level() {
        for (std::size_t ring = 0; ring < ring_count; ++ring) {
            const std::size_t entry = seated_[ring % standings_.front().gateways];
            const auto& home = standings_[entry].groups;
            set_ring(ring, sorted_by([&](std::size_t rank) {
                         auto groups = standings_[rank].groups;
                         for (std::size_t level = 0;
                              level < level_count && groups[level] == home[level]; ++level) {
                             groups[level] = std::numeric_limits<std::int16_t>::min();
                         }
                         return std::pair(groups, rank != entry);
                     }));
        }
    }

    void set_ring(std::size_t ring, const Order& order) {
        for (std::uint16_t place = 0; const std::size_t rank : order) {
            standings_[rank].ring_places[ring] = place++;
        }
    }

    std::span<const Site> sites_;
    bool joins_nodes_;
    std::vector<int> nics_;
    Order seated_;
    std::vector<Standing> standings_;
};

}  // namespace

std::vector<Standing> lay_out_node(std::span<const Site> sites, bool joins_nodes) {
    return NodeLayout(sites, joins_nodes).standings();
}

}  // namespace gpu_tuned
