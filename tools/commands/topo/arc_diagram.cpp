#include "commands/topo/arc_diagram.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "common/text.hpp"

namespace gpu_tuned::tools {
namespace {

using Frame = ArcDiagram::Frame;
using Pen = ArcDiagram::Pen;

// In points. The ranks' tops are at y = 0, and y grows upwards.
constexpr double gap = 10;
constexpr double rank_width = 76;  // or more, for many arcs
constexpr double rank_height = 40;
constexpr double nic_width = 64;
constexpr double nic_height = 28;
constexpr double bar_pitch = 24;
constexpr double title_height = 22;
constexpr double letter_width = 7.5;
constexpr double arrow_length = 8;

struct Box {
    double left, top, width, height;
};

std::string attributes_of(const Box& box) {
    constexpr double inch = 72;
    return fmt::format(R"(pos="{:.1f},{:.1f}", width={:.3f}, height={:.3f})",
                       box.left + box.width / 2, box.top - box.height / 2, box.width / inch,
                       box.height / inch);
}

std::string attributes_of(const Pen& pen, bool is_mutual) {
    const char* const arrows = is_mutual ? "both" : "forward";
    return fmt::format(R"(dir={}, color="{}", penwidth={}, tooltip="{}")",
                       pen.has_arrows ? arrows : "none", pen.colour, pen.width, pen.tooltip);
}

// What an arc takes of a rank's top.
double room_for(const Pen& pen) { return pen.width + (pen.has_arrows ? 8 : 3); }

int levels_within(const Frame& frame) {
    int levels = 0;
    for (const Frame& inner : frame.frames) {
        levels = std::max(levels, 1 + levels_within(inner));
    }
    return levels;
}

class Printer {
public:
    Printer(std::ostream& out, const ArcDiagram& diagram) : out_(out), diagram_(diagram) {
        for (const ArcDiagram::Arc& arc : diagram.arcs) {
            for (const int rank : {arc.from, arc.to}) {
                room_[rank] += room_for(arc.pen);
            }
        }
        for (const ArcDiagram::Bar& bar : diagram.bars) {
            bar_rows_ = std::max(bar_rows_, bar.row + 1);
        }
    }

    void print_frames() {
        for (double left = 0; const Frame& frame : diagram_.frames) {
            print_frame(frame, left);
            left += width_of(frame) + 3 * gap;
        }
    }

    void print_arcs() const {
        const auto feet = feet_of_arcs();
        for (std::size_t index = 0; const ArcDiagram::Arc& arc : diagram_.arcs) {
            const auto [from, to] = feet[index++];
            const double start = arc.pen.has_arrows && arc.is_mutual ? arrow_length : 0;
            const double end = arc.pen.has_arrows ? arrow_length : 0;
            const double height = 3 * gap + std::abs(to - from) / 2;
            out_ << fmt::format(
                "r{0} -> r{1} [{2}{3}, pos=\"{4}{5}{6:.1f},{8} {6:.1f},{10:.1f} {7:.1f},{10:.1f} "
                "{7:.1f},{9}\"];\n",
                arc.from, arc.to, attributes_of(arc.pen, arc.is_mutual),
                arc.is_dashed ? ", style=dashed" : "",
                start > 0 ? fmt::format("s,{:.1f},0 ", from) : "",
                end > 0 ? fmt::format("e,{:.1f},0 ", to) : "", from, to, start, end, height);
        }
    }

    void print_bars() const {
        for (int id = 0; const ArcDiagram::Bar& bar : diagram_.bars) {
            const double y = -rank_height - bar_pitch * (bar.row + 1);
            const double shift = rank_width * ((bar.row + 1.0) / (bar_rows_ + 1) - 0.5);
            const auto x_of = [&](int rank) { return centres_.at(rank) + shift; };
            const auto [first, last] = std::ranges::minmax(bar.ranks, {}, x_of);
            out_ << fmt::format(
                "bar{} [label=\"\", color=\"{}\", fillcolor=\"{}\", tooltip=\"{}\", {}];\n", id,
                bar.pen.colour, bar.pen.colour, bar.pen.tooltip,
                attributes_of({x_of(first) - gap, y, x_of(last) - x_of(first) + 2 * gap, gap / 2}));
            const double tip = bar.pen.has_arrows ? arrow_length : 0;
            for (const int rank : bar.ranks) {
                const auto at = [&](double height) {
                    return fmt::format("{:.1f},{}", x_of(rank), height);
                };
                out_ << fmt::format(
                    "r{0} -> bar{1} [{2}, pos=\"{3}{4} {4} {5} {5}\"];\n", rank, id,
                    attributes_of(bar.pen, true),
                    tip > 0 ? fmt::format("s,{} e,{} ", at(-rank_height), at(y)) : "",
                    at(-rank_height - tip), at(y + tip));
            }
            ++id;
        }
    }

private:
    [[nodiscard]] double width_of(const ArcDiagram::Rank& rank) const {
        return room_.contains(rank.number) ? std::max(rank_width, room_.at(rank.number))
                                           : rank_width;
    }

    // A frame's own ranks stand above its NICs, to the left of its inner frames.
    [[nodiscard]] double own_width(const Frame& frame) const {
        double ranks = 0;
        for (const ArcDiagram::Rank& rank : frame.ranks) {
            ranks += width_of(rank) + gap;
        }
        return std::max(ranks, static_cast<double>(frame.nics.size()) * (nic_width + gap));
    }

    [[nodiscard]] double width_of(const Frame& frame) const {
        double width = gap + own_width(frame);
        for (const Frame& inner : frame.frames) {
            width += width_of(inner) + gap;
        }
        return std::max(width, gap + letter_width * static_cast<double>(frame.title.size()));
    }

    void print_frame(const Frame& frame, double left) {
        const double nic_top = -rank_height - bar_pitch * bar_rows_ - 1.5 * gap;
        const int levels = 1 + levels_within(frame);
        const double top = levels * gap / 2;
        const double bottom = nic_top - nic_height - levels * title_height;
        const double width = width_of(frame);
        out_ << fmt::format("frame{} [label=\"\", style=rounded, color=\"#888888\", {}];\n",
                            next_id_++, attributes_of({left, top, width, top - bottom}));
        out_ << fmt::format("title{} [label=\"{}\", style=solid, shape=none, {}];\n", next_id_++,
                            frame.title,
                            attributes_of({left, bottom + title_height, width, title_height}));
        for (double x = left + gap; const ArcDiagram::Rank& rank : frame.ranks) {
            centres_[rank.number] = x + width_of(rank) / 2;
            out_ << fmt::format("r{0} [label=\"rank {0}\\n{1}\", {2}];\n", rank.number, rank.place,
                                attributes_of({x, 0, width_of(rank), rank_height}));
            x += width_of(rank) + gap;
        }
        for (double x = left + gap; const int nic : frame.nics) {
            out_ << fmt::format(
                "nic{} [label=\"NIC {}\", shape=ellipse, fillcolor=\"#fdf3d0\", {}];\n", next_id_++,
                nic, attributes_of({x, nic_top, nic_width, nic_height}));
            x += nic_width + gap;
        }
        for (double x = left + gap + own_width(frame); const Frame& inner : frame.frames) {
            print_frame(inner, x);
            x += width_of(inner) + gap;
        }
    }

    // The x of both ends of each arc. On a rank they are ordered so that its arcs do not cross:
    // those to the left and then those to the right, with the longest in the middle.
    [[nodiscard]] std::vector<std::array<double, 2>> feet_of_arcs() const {
        struct Foot {
            std::tuple<bool, double, double> order;
            int rank;
            std::size_t arc, end;
        };
        std::vector<Foot> all;
        for (std::size_t index = 0; index < diagram_.arcs.size(); ++index) {
            const std::array ends{diagram_.arcs[index].from, diagram_.arcs[index].to};
            for (const std::size_t end : {0, 1}) {
                const double far = centres_.at(ends.at(1 - end));
                const bool goes_right = far > centres_.at(ends.at(end));
                const auto lane = static_cast<double>(index);
                all.push_back(
                    {{goes_right, -far, goes_right ? -lane : lane}, ends.at(end), index, end});
            }
        }
        std::ranges::sort(all, {}, &Foot::order);
        std::vector<std::array<double, 2>> feet(diagram_.arcs.size());
        std::map<int, double> taken;
        for (const Foot& foot : all) {
            const double room = room_for(diagram_.arcs[foot.arc].pen);
            feet[foot.arc].at(foot.end) =
                centres_.at(foot.rank) - room_.at(foot.rank) / 2 + taken[foot.rank] + room / 2;
            taken[foot.rank] += room;
        }
        return feet;
    }

    std::ostream& out_;
    const ArcDiagram& diagram_;
    std::map<int, double> room_;  // that each rank's arcs take
    std::map<int, double> centres_;
    int bar_rows_ = 0;
    int next_id_ = 0;
};

}  // namespace

void print(std::ostream& out, const ArcDiagram& diagram) {
    // nop2 is the layout that keeps the positions of nodes and edges.
    out << "digraph topo {\nlabel=< <br/>" << diagram.caption << ">;\n"
        << "graph [layout=nop2, fontname=Helvetica, pad=0.2, labelloc=b];\n"
           "node [fontname=Helvetica, fontsize=12, shape=box, fixedsize=shape, style=filled, "
           "fillcolor=\"#e8f0fa\"];\n"
           "edge [arrowsize=0.8];\n";
    Printer printer(out, diagram);
    printer.print_frames();
    printer.print_bars();
    printer.print_arcs();
    out << "}\n";
}

}  // namespace gpu_tuned::tools
