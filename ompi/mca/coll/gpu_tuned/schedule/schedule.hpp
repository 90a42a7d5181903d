// One rank's part in one collective call, as data.
// A schedule has channels, which run concurrently: as in NCCL, each is one ring or tree with its
// own share of the data, but it is not tied to a thread block. A channel is a sequence of loops,
// and a loop repeats a sequence of groups. The steps of a group progress together, like the sends
// and receives between ncclGroupStart() and ncclGroupEnd(), and all end before the next group
// starts. Offsets and lengths count packed bytes, so a schedule knows nothing of datatypes,
// displacements or kinds of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace gpu_tuned {

// A connection is a pair of links, one to a peer and one from it, each an ordered stream of
// messages. A channel has this many for each peer, told apart by `conn_index` (NCCL's connIndex),
// so that one group can have two messages under way to the same peer.
inline constexpr int conns_per_channel = 2;
inline constexpr int max_channels = 64;

// Where a step reads or writes: a range of a local buffer, or a message from or to a peer.
struct Endpoint {
    enum class Kind : std::uint8_t { input, output, scratch, peer };

    Kind kind = Kind::input;
    std::uint8_t conn_index = 0;
    std::int32_t peer = 0;
    std::size_t offset = 0;
    std::size_t stride = 0;  // added to `offset` by each iteration of the enclosing loop

    static Endpoint input(std::size_t offset = 0) { return {Kind::input, 0, 0, offset, 0}; }
    static Endpoint output(std::size_t offset = 0) { return {Kind::output, 0, 0, offset, 0}; }
    static Endpoint scratch(std::size_t offset = 0) { return {Kind::scratch, 0, 0, offset, 0}; }
    static Endpoint rank(int peer, int conn_index = 0) {
        return {Kind::peer, static_cast<std::uint8_t>(conn_index), peer, 0, 0};
    }

    [[nodiscard]] bool is_peer() const { return kind == Kind::peer; }
    [[nodiscard]] Endpoint operator+(std::size_t bytes) const {
        return {kind, conn_index, peer, offset + bytes, stride};
    }
    [[nodiscard]] Endpoint advancing(std::size_t bytes) const {
        return {kind, conn_index, peer, offset, bytes};
    }
    bool operator==(const Endpoint&) const = default;
};

// Consecutive entries of one of a schedule's arrays.
struct Range {
    std::uint32_t first = 0;
    std::uint32_t count = 0;

    template <class T>
    [[nodiscard]] std::span<const T> of(const std::vector<T>& all) const {
        return {all.data() + first, count};
    }
    bool operator==(const Range&) const = default;
};

// A fusion group marks steps of a group that may wait until each of them can move its first piece.
// On a GPU they do, so that one kernel launch serves them all.
enum class FusionGroup : std::uint8_t { none, outgoing, incoming };
inline constexpr std::size_t fusion_group_count = 3;

// Reduces its sources from the left, ((s0 op s1) op s2)..., and gives the result to every
// destination. Send, receive, copy, reduce and all their fused forms are this one step.
//
// A step streams: it passes on each piece as soon as every source has it and every destination has
// room, so steps joined by messages form a pipeline. Links hold little, so all the steps that
// messages join, however indirectly, must be able to run at the same time.
// A link may read a local operand in place until the step ends. So two steps of a group may touch
// the same bytes only if both read them, or if they cover exactly the same range and the writer
// either has `depends_on_previous` and follows the reader, or gets its data, through messages, from
// everyone who reads them. Within a step, a local destination is either exactly one of the sources
// or apart from them all.
struct Step {
    std::size_t bytes = 0;  // never 0
    Range sources;
    Range destinations;
    // Overwrites what the previous step of the group reads, and so stays behind it. That step's
    // links then take copies and never read in place.
    bool depends_on_previous = false;
    FusionGroup fusion_group = FusionGroup::none;

    bool operator==(const Step&) const = default;
};

// Has at most one send and one receive for each peer and connection.
struct Group {
    Range steps;

    bool operator==(const Group&) const = default;
};

struct Loop {
    std::size_t iterations = 1;
    Range groups;

    bool operator==(const Loop&) const = default;
};

// Channels write to separate bytes, and channel k exchanges messages only with channel k of a peer.
struct Channel {
    Range loops;

    bool operator==(const Channel&) const = default;
};

struct Schedule {
    std::vector<Endpoint> endpoints;
    std::vector<Step> steps;
    std::vector<Group> groups;
    std::vector<Loop> loops;
    std::vector<Channel> channels;
    std::size_t scratch_bytes = 0;
    // The largest piece in which a step streams, a whole number of elements and the same on all
    // ranks. 0 leaves it to the links.
    std::size_t segment_bytes = 0;

    [[nodiscard]] std::span<const Endpoint> sources(const Step& step) const {
        return step.sources.of(endpoints);
    }
    [[nodiscard]] std::span<const Endpoint> destinations(const Step& step) const {
        return step.destinations.of(endpoints);
    }
    bool operator==(const Schedule&) const = default;
};

}  // namespace gpu_tuned
