// The usual step of a small call: plain host memory, and one packet on each of its links, all of
// which are within the node. It happens all at once or not at all, so it needs no state, and takes
// a fifth of a StepRunner's instructions.
#pragma once

#include <array>

#include "engine/job.hpp"
#include "engine/long_piece.hpp"
#include "schedule/cursor.hpp"

namespace gpu_tuned {

enum class StepState : std::uint8_t { untouched, streaming, finished };

inline constexpr std::size_t most_short_operands = 32;

// One end of a link, or else a place in a local buffer.
template <class End>
struct ShortPort {
    End* link;
    std::size_t offset;
    Endpoint::Kind buffer;
};
using ShortSource = ShortPort<NodeInlet>;
using ShortDestination = ShortPort<NodeOutlet>;

[[gnu::noinline]] inline void combine_long_step(const Reducer& reducer,
                                                std::span<const std::byte* const> from,
                                                std::span<const ShortDestination> ports,
                                                std::byte* const* to, std::size_t bytes) {
    std::array<SlotFiller*, most_short_operands> fillers;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        fillers[i] = ports[i].link != nullptr ? ports[i].link->writer().filler() : nullptr;
    }
    combine_long_piece(reducer, from, {to, ports.size()}, {fillers.data(), ports.size()}, bytes);
}

// Returns `streaming`, having changed nothing, if the step is not of that kind after all: a peer
// may turn out to send in several pieces, or from a GPU.
template <std::size_t source_count, std::size_t destination_count>
StepState try_short_step(const Job& job, std::span<const ShortSource, source_count> sources,
                         std::span<const ShortDestination, destination_count> destinations,
                         std::size_t bytes, bool may_write) {
    std::array<const std::byte*, std::min(source_count, most_short_operands)> from;
    std::array<std::byte*, std::min(destination_count, most_short_operands)> to;
    const std::size_t source_total = sources.size();
    bool ready = may_write;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < source_total; ++i) {
        const ShortSource& port = sources[i];
        if (port.link == nullptr) {
            from[i] = job.plain_buffer(port.buffer) + port.offset;
            continue;
        }
        const Packet& packet = port.link->expect_packet(job.protocol, bytes);
        if (packet.payload.empty()) {
            ready = false;
        } else if (packet.header.kind != PacketHeader::Kind::data || !packet.header.is_last ||
                   packet.payload.size() != bytes) {
            return StepState::streaming;
        }
        from[i] = packet.payload.data();
    }
    if (!ready) {
        return StepState::untouched;
    }
    for (std::size_t i = 0; i < destinations.size(); ++i) {
        const ShortDestination& port = destinations[i];
        if (port.link == nullptr) {
            to[i] = job.plain_buffer(port.buffer) + port.offset;
            continue;
        }
        const std::span<std::byte> room = port.link->writer().reserve(job.protocol, bytes, 1);
        if (room.size() != bytes) {
            return StepState::streaming;
        }
        to[i] = room.data();
    }

    const Reducer& reducer = job.operands->reducer;
    if (bytes < SlotFiller::least_bytes) [[likely]] {
        reducer.combine({from.data(), sources.size()}, {to.data(), destinations.size()}, bytes);
    } else {
        combine_long_step(reducer, {from.data(), sources.size()}, destinations, to.data(), bytes);
    }
    for (const ShortDestination& port : destinations) {
        if (port.link != nullptr) {
            port.link->writer().commit(bytes, true);
        }
    }
    for (const ShortSource& port : sources) {
        if (port.link != nullptr) {
            port.link->release_packet();
        }
    }
    return StepState::finished;
}

// False if one of the links has not been made, or is not within the node.
template <class End>
bool find_short_ports(const Links& links, const Cursor& cursor, std::span<const Endpoint> endpoints,
                      int first_track, ShortPort<End>* ports) {
    for (const Endpoint& endpoint : endpoints) {
        End* link = nullptr;
        if (endpoint.is_peer()) {
            link = links.node_end<End>(endpoint.peer, first_track + endpoint.track);
            if (link == nullptr) {
                return false;
            }
        }
        *ports++ = {link, cursor.offset_of(endpoint), endpoint.kind};
    }
    return true;
}

inline bool is_short(const Step& step, std::size_t most_bytes) {
    return step.bytes <= most_bytes && step.sources.count <= most_short_operands &&
           step.destinations.count <= most_short_operands;
}

inline std::size_t most_short_bytes(const Schedule& schedule, Protocol protocol,
                                    const Links& links) {
    const std::size_t packet = links.largest_packet(protocol);
    return schedule.segment_bytes == 0 ? packet : std::min(packet, schedule.segment_bytes);
}

// The same for a step of any schedule, whose ports it first has to find.
inline StepState try_short_step(const Job& job, const Cursor& cursor, const Step& step,
                                int first_track, bool may_write) {
    std::array<ShortSource, most_short_operands> from;
    std::array<ShortDestination, most_short_operands> to;
    const Schedule& schedule = *job.schedule;
    if (!is_short(step, job.short_step_bytes) ||
        !find_short_ports(*job.links, cursor, schedule.sources(step), first_track, from.data()) ||
        !find_short_ports(*job.links, cursor, schedule.destinations(step), first_track,
                          to.data())) {
        return StepState::streaming;
    }
    return try_short_step(job, std::span<const ShortSource>(from.data(), step.sources.count),
                          std::span<const ShortDestination>(to.data(), step.destinations.count),
                          step.bytes, may_write);
}

}  // namespace gpu_tuned
