// Ranks and NICs in nested frames for nodes, packages, NUMA nodes, and L3 caches or PCI switches.
// GPU links are grey bands, and each flow has arrows of its own colour.
#include <algorithm>
#include <iostream>
#include <numeric>
#include <set>

#include "commands/topo/arc_diagram.hpp"
#include "commands/topo/report.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools {
namespace {

// Okabe and Ito's, which the colour-blind can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};

constexpr const char* grey = "#cccccc";

// Fewer ranks are clearer with an arc for each pair.
constexpr std::size_t least_for_a_bar = 4;

using Frame = ArcDiagram::Frame;

std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '<' || c == '>' || c == '&' || c == '"') {
            result += fmt::format("&#{};", static_cast<int>(c));
        } else {
            result += c >= ' ' && c <= '~' ? c : '?';
        }
    }
    return result;
}

// Makes the frames that are missing, after those that are there.
Frame& frame_for(const Locality& locality, Frame& node) {
    Frame* frame = &node;
    for (const auto& [kind, number] :
         {std::pair{"package", locality.package}, std::pair{"NUMA node", locality.numa_node},
          std::pair{"L3", locality.l3}, std::pair{"PCI switch", locality.pci_switch}}) {
        if (number != Locality::nowhere) {
            const std::string title = fmt::format("{} {}", kind, number);
            const auto found = std::ranges::find(frame->frames, title, &Frame::title);
            frame =
                found != frame->frames.end() ? &*found : &frame->frames.emplace_back(Frame{title});
        }
    }
    return *frame;
}

// A frame that holds nothing but one other becomes one with it.
Frame merged(Frame frame) {
    for (Frame& inner : frame.frames) {
        inner = merged(std::move(inner));
    }
    if (!frame.ranks.empty() || !frame.nics.empty() || frame.frames.size() != 1) {
        return frame;
    }
    Frame only = std::move(frame.frames.front());
    only.title = fmt::format("{}, {}", frame.title, only.title);
    return only;
}

// The ranks stand in `order` as far as their frames allow.
std::vector<Frame> frames_of(const Cluster& cluster, std::span<const int> order) {
    std::vector<Frame> nodes(static_cast<std::size_t>(cluster.topology().nodes()));
    for (const int rank : order) {
        const int gpu = cluster.gpu_of(rank);
        Frame& node = nodes[static_cast<std::size_t>(cluster.topology().node_of(rank))];
        frame_for(cluster.locality_of(rank), node)
            .ranks.push_back({rank, gpu >= 0 ? fmt::format("GPU {}", gpu)
                                             : fmt::format("CPU {}", cluster.processor_of(rank))});
    }
    for (int index = 0; Frame& node : nodes) {
        for (int number = 0; const PciDevice& nic : cluster.machine().nics) {
            frame_for(nic.locality, node).nics.push_back(number++);
        }
        node.title = fmt::format("node {}", index++);
        node = merged(std::move(node));
    }
    return nodes;
}

std::vector<int> all_ranks(const Topology& topology) {
    std::vector<int> ranks(static_cast<std::size_t>(topology.ranks()));
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
}

std::vector<int> ranks_of(const Topology& topology, int node) {
    const auto ranks = topology.ranks_of(node);
    return {ranks.begin(), ranks.end()};
}

template <class Predicate>
bool deserves_a_bar(std::span<const int> ranks, Predicate is_joined) {
    return ranks.size() >= least_for_a_bar && std::ranges::all_of(ranks, [&](int from) {
               return std::ranges::all_of(
                   ranks, [&](int to) { return from == to || is_joined(from, to); });
           });
}

int next_bar_row(const ArcDiagram& diagram) {
    return diagram.bars.empty() ? 0 : diagram.bars.back().row + 1;
}

ArcDiagram::Pen pen_for(const GpuLink& link, const Machine& machine) {
    constexpr int widest_pen = 12;
    const int fastest =
        std::ranges::max(machine.links, {}, &GpuLink::gigabytes_per_second).gigabytes_per_second;
    const int width = widest_pen * link.gigabytes_per_second / std::max(fastest, 1);
    return {.colour = grey,
            .width = std::max(width, 2),
            .has_arrows = false,
            .tooltip = describe(link)};
}

void add_links(ArcDiagram& diagram, const Cluster& cluster, const std::vector<int>& ranks) {
    const GpuLink* first = ranks.size() < 2 ? nullptr : cluster.crossing(ranks[0], ranks[1]).link;
    if (first != nullptr && deserves_a_bar(ranks, [&](int one, int other) {
            const GpuLink* link = cluster.crossing(one, other).link;
            return link != nullptr && describe(*link) == describe(*first);
        })) {
        diagram.bars.push_back({ranks, pen_for(*first, cluster.machine())});
        return;
    }
    for (const int one : ranks) {
        for (const int other : ranks) {
            if (const GpuLink* link = one < other ? cluster.crossing(one, other).link : nullptr) {
                diagram.arcs.push_back({one, other, pen_for(*link, cluster.machine())});
            }
        }
    }
}

void add_flow(ArcDiagram& diagram, const Topology& topology, const Flow& flow,
              const ArcDiagram::Pen& pen) {
    std::set<std::pair<int, int>> hops;
    for (int from = 0; from < topology.ranks(); ++from) {
        for (const int to : flow.onward[static_cast<std::size_t>(from)]) {
            hops.emplace(from, to);
        }
    }
    const auto sends = [&](int from, int to) { return hops.contains({from, to}); };
    const int row = next_bar_row(diagram);
    if (const std::vector<int> ranks = all_ranks(topology); deserves_a_bar(ranks, sends)) {
        diagram.bars.push_back({ranks, pen, row});
        return;
    }
    std::set<int> nodes_with_bars;
    for (int node = 0; node < topology.nodes(); ++node) {
        if (const std::vector<int> ranks = ranks_of(topology, node); deserves_a_bar(ranks, sends)) {
            diagram.bars.push_back({ranks, pen, row});
            nodes_with_bars.insert(node);
        }
    }
    for (const auto& [from, to] : hops) {
        const bool is_local = topology.node_of(from) == topology.node_of(to);
        const bool is_mutual = sends(to, from);
        const bool is_in_bar = is_local && nodes_with_bars.contains(topology.node_of(from));
        if (!is_in_bar && (!is_mutual || from < to)) {
            diagram.arcs.push_back({from, to, pen, is_mutual, !is_local});
        }
    }
}

// Flows with the same arrows are drawn once.
void add_call(ArcDiagram& diagram, const Topology& topology, const TopoReport::Call& call) {
    diagram.caption += "<br/>" + escaped(call.decision);
    for (std::size_t drawn = 0; const Flow& flow : call.flows) {
        if (&*std::ranges::find(call.flows, flow.onward, &Flow::onward) != &flow) {
            continue;
        }
        const auto others = std::ranges::count(call.flows, flow.onward, &Flow::onward) - 1;
        const std::string title =
            title_of(flow, call) + (others > 0 ? fmt::format(" and {} more", others) : "");
        const char* colour = colours.at(drawn++ % colours.size());
        add_flow(diagram, topology, flow, {.colour = colour, .tooltip = title});
        diagram.caption +=
            fmt::format("<br/><font color=\"{}\">{}: {}</font>", colour, title, name_of(flow.form));
    }
}

}  // namespace

void print_as_dot(const TopoReport& report) {
    const Cluster& cluster = report.cluster;
    const Topology& topology = cluster.topology();
    const bool has_order = report.call && !report.call->flows.empty() &&
                           report.call->flows.front().form != Flow::Form::exchange;
    ArcDiagram diagram;
    diagram.frames =
        frames_of(cluster, has_order ? report.call->flows.front().order : all_ranks(topology));
    diagram.caption = escaped(report.source);
    for (int node = 0; node < topology.nodes(); ++node) {
        add_links(diagram, cluster, ranks_of(topology, node));
    }
    const bool has_links = !diagram.arcs.empty() || !diagram.bars.empty();
    if (report.call) {
        add_call(diagram, topology, *report.call);
    }
    if (has_links) {
        diagram.caption += fmt::format("<br/>grey: {}, as thick as it is fast",
                                       name_of(cluster.machine().links.front().kind));
    }
    if (!diagram.bars.empty()) {
        diagram.caption += "<br/>a bar joins each of its ranks to all the others";
    }
    print(std::cout, diagram);
}

}  // namespace gpu_tuned::tools
