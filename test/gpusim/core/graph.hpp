// Captured work, kept as the steps that queue it again. Each stream of the capture is a lane, and
// the one on which it began is lane 0.
#pragma once

#include "streams.hpp"

namespace hipsim {

// Queues one operation on the stream, and counts it.
using Work = std::function<void(Stream&)>;

class Graph {
public:
    explicit Graph(Owner origin) { add_lane(origin); }

    // These return the number of the lane or of the mark.
    std::size_t add_lane(Owner owner);
    std::size_t add_mark(std::size_t lane);
    void add_node(std::size_t lane, Work work);
    void add_wait(std::size_t lane, std::size_t mark);

    // Whether the end of lane 0 comes after every node.
    [[nodiscard]] bool is_joined() const;
    [[nodiscard]] std::size_t nodes() const;
    [[nodiscard]] const Owner& origin() const { return owners_.front(); }

    // Lane 0 goes on `stream`, and the others run beside it. Returns where all have ended.
    Point replay(Streams& streams, Stream& stream) const;

private:
    // For each lane, how many of its nodes come before some point.
    using Past = std::map<std::size_t, std::size_t>;

    struct Step {
        enum class Kind { node, mark, wait };

        Kind kind;
        std::size_t lane;
        std::size_t mark = 0;  // of a wait
        Work work{};
    };

    std::vector<Step> steps_;
    std::vector<Owner> owners_;  // by lane
    std::vector<Past> lanes_;
    std::vector<Past> marks_;
};

}  // namespace hipsim
