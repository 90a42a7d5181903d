#include "graph.hpp"

#include <algorithm>

namespace hipsim {

std::size_t Graph::add_lane(Owner owner) {
    owners_.push_back(owner);
    lanes_.emplace_back();
    return lanes_.size() - 1;
}

std::size_t Graph::add_mark(std::size_t lane) {
    steps_.push_back({.kind = Step::Kind::mark, .lane = lane});
    marks_.push_back(lanes_[lane]);
    return marks_.size() - 1;
}

void Graph::add_node(std::size_t lane, Work work) {
    steps_.push_back({.kind = Step::Kind::node, .lane = lane, .work = std::move(work)});
    ++lanes_[lane][lane];
}

void Graph::add_wait(std::size_t lane, std::size_t mark) {
    steps_.push_back({.kind = Step::Kind::wait, .lane = lane, .mark = mark});
    for (const auto& [other, nodes] : marks_[mark]) {
        lanes_[lane][other] = std::max(lanes_[lane][other], nodes);
    }
}

bool Graph::is_joined() const {
    std::size_t before_the_end = 0;
    for (const auto& [lane, nodes] : lanes_.front()) {
        before_the_end += nodes;
    }
    return before_the_end == nodes();
}

std::size_t Graph::nodes() const {
    return std::ranges::count(steps_, Step::Kind::node, &Step::kind);
}

Point Graph::replay(Streams& streams, Stream& stream) const {
    std::vector<std::shared_ptr<Stream>> lanes{stream.shared_from_this()};
    while (lanes.size() < owners_.size()) {
        lanes.push_back(streams.create_branch(owners_[lanes.size()]));
    }
    std::vector<Point> marks;
    for (const Step& step : steps_) {
        Stream& lane = *lanes[step.lane];
        switch (step.kind) {
            case Step::Kind::node:
                step.work(lane);
                break;
            case Step::Kind::mark:
                marks.push_back(streams.enqueue(lane, nullptr));
                break;
            case Step::Kind::wait:
                streams.enqueue(lane, nullptr, {marks[step.mark]});
                break;
        }
    }
    std::vector<Point> ends;
    ends.reserve(lanes.size());
    for (const auto& lane : lanes) {
        ends.push_back(lane->end());
    }
    return streams.enqueue(stream, nullptr, std::move(ends));
}

}  // namespace hipsim
