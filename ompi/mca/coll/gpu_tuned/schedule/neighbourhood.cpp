#include "schedule/neighbourhood.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

namespace gpu_tuned {
namespace {

using Edge = Neighbourhood::Edge;

constinit std::atomic<std::uint64_t> last_id = 0;

std::vector<Edge> edges_of(std::span<const int> peers, bool swaps_pairs) {
    std::vector<Edge> edges;
    std::map<int, int> seen;
    for (int index = 0; index < std::ssize(peers); ++index) {
        const int block = swaps_pairs ? index ^ 1 : index;
        if (const int peer = peers[block]; peer != Neighbourhood::nobody) {
            edges.push_back({peer, block, seen[peer]++});
        }
    }
    std::ranges::sort(edges, {},
                      [](const Edge& edge) { return std::pair(edge.ordinal, edge.block); });
    return edges;
}

// Removes them, and returns their blocks.
std::vector<int> take_edges_with(int peer, std::vector<Edge>& edges) {
    std::vector<int> blocks;
    for (const Edge& edge : edges) {
        if (edge.peer == peer) {
            blocks.push_back(edge.block);
        }
    }
    std::erase_if(edges, [&](const Edge& edge) { return edge.peer == peer; });
    return blocks;
}

}  // namespace

Neighbourhood::Neighbourhood(int rank, std::vector<int> sources, std::vector<int> destinations,
                             Pairing pairing)
    : sources_(std::move(sources)),
      destinations_(std::move(destinations)),
      pairing_(pairing),
      id_(++last_id),
      incoming_(edges_of(sources_, pairing == Pairing::opposite)),
      outgoing_(edges_of(destinations_, false)) {
    const std::vector<int> sent = take_edges_with(rank, outgoing_);
    const std::vector<int> received = take_edges_with(rank, incoming_);
    for (std::size_t loop = 0; loop < std::min(sent.size(), received.size()); ++loop) {
        self_loops_.push_back({sent[loop], received[loop]});
    }
}

}  // namespace gpu_tuned
