// The usual step of a small call: plain host memory, and one packet on each of its links. It
// happens all at once or not at all, so it needs no state, and takes a fifth of a StepRunner's
// instructions.
#pragma once

#include <array>
#include <optional>

#include "host_engine/coll_task.hpp"
#include "host_engine/long_piece.hpp"

namespace gpu_tuned {

// A step that has `sent` is over, except that the network still holds one of its packets.
enum class StepState : std::uint8_t { untouched, piecewise, sent, finished };

inline constexpr std::size_t most_short_operands = 32;
// Beyond this, the copy into a packet and out of it costs more than a StepRunner.
inline constexpr std::size_t most_short_remote_bytes = std::size_t{8} << 10;

// One end of a link, or else a place in a local buffer.
struct ShortPort {
    [[nodiscard]] NodeRecvConn& recv_conn() const { return static_cast<NodeRecvConn&>(*link); }
    [[nodiscard]] FifoWriter& writer() const { return static_cast<NodeSendConn*>(link)->writer(); }
    // As NetworkRecvConn's and NetworkSendConn's functions for packets.
    [[nodiscard]] std::optional<std::span<const std::byte>> expect_remote(std::size_t bytes,
                                                                          bool may_wait) const;
    void release_remote() const;
    [[nodiscard]] std::byte* reserve_remote(std::size_t bytes) const;
    void commit_remote(std::size_t bytes) const;
    // Whether it is in the call's input or output.
    [[nodiscard]] bool is_operand() const { return buffer < Endpoint::Kind::scratch; }
    [[nodiscard]] std::size_t offset_in(std::size_t iteration) const {
        return offset + iteration * stride;
    }
    [[nodiscard]] std::byte* address(const CollTask& task, std::size_t iteration) const {
        return task.plain_buffer(buffer) + offset_in(iteration);
    }

    LinkEnd* link;  // a source's RecvConn, or a destination's SendConn
    std::size_t offset;
    std::size_t stride;
    Endpoint::Kind buffer;
    bool is_remote;  // the link crosses the network
};

template <bool has_remote_ports, std::size_t source_count, std::size_t destination_count>
[[gnu::always_inline]] inline void commit_and_release(
    std::span<const ShortPort, source_count> sources,
    std::span<const ShortPort, destination_count> destinations, std::size_t bytes) {
    for (const ShortPort& port : destinations) {
        if (has_remote_ports && port.is_remote) {
            port.commit_remote(bytes);
        } else if (port.link != nullptr) {
            port.writer().commit(bytes, true);
        }
    }
    for (const ShortPort& port : sources) {
        if (has_remote_ports && port.is_remote) {
            port.release_remote();
        } else if (port.link != nullptr) {
            port.recv_conn().release_packet();
        }
    }
}

// Returns `piecewise`, having changed nothing, if the step is not of that kind after all: a peer
// may turn out to send in several pieces, or from a GPU.
template <bool has_remote_ports = false, std::size_t source_count, std::size_t destination_count>
StepState try_short_step(const CollTask& task, std::size_t iteration,
                         std::span<const ShortPort, source_count> sources,
                         std::span<const ShortPort, destination_count> destinations,
                         std::size_t bytes, bool may_write) {
    std::array<const std::byte*, std::min(source_count, most_short_operands)> from;
    std::array<std::byte*, std::min(destination_count, most_short_operands)> to;
    const std::size_t source_total = sources.size();
    bool ready = may_write;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < source_total; ++i) {
        const ShortPort& port = sources[i];
        if (port.link == nullptr) {
            from[i] = port.address(task, iteration);
            continue;
        }
        if (has_remote_ports && port.is_remote) {
            const auto payload = port.expect_remote(bytes, false);
            if (payload && payload->size() != bytes) {
                return StepState::piecewise;
            }
            ready = ready && payload;
            from[i] = payload ? payload->data() : nullptr;
            continue;
        }
        const Packet& packet = port.recv_conn().expect_packet(task.protocol, bytes);
        if (packet.payload.empty()) {
            ready = false;
        } else if (packet.header.kind != PacketHeader::Kind::data || !packet.header.is_last ||
                   packet.payload.size() != bytes) {
            return StepState::piecewise;
        }
        from[i] = packet.payload.data();
    }
    if (!ready) {
        return StepState::untouched;
    }
    std::array<AdaptiveCopy*, std::min(destination_count, most_short_operands)> adaptive_copies;
    std::size_t places = 0;
    const Slot* slot = nullptr;  // the payload is written there once, for all FIFOs
    AdaptiveCopy* slot_copy = nullptr;
    for (const ShortPort& port : destinations) {
        adaptive_copies[places] = nullptr;
        if (port.link == nullptr) {
            to[places++] = port.address(task, iteration);
        } else if (has_remote_ports && port.is_remote) {
            to[places++] = port.reserve_remote(bytes);
        } else if (slot == nullptr || !port.writer().share(*slot, bytes)) {
            const std::size_t readers =
                destination_count == 1
                    ? 1
                    : std::ranges::count_if(destinations, [](const auto& to) { return to.link; });
            const std::span<std::byte> room =
                port.writer().reserve(task.protocol, bytes, 1, readers);
            if (room.size() != bytes) {
                return StepState::piecewise;
            }
            slot = port.writer().reserved_slot();
            adaptive_copies[places] = slot_copy = port.writer().adaptive_copy();
            to[places++] = room.data();
        }
    }

    const Reducer& reducer = task.operands->reducer;
    if (bytes < AdaptiveCopy::least_bytes) [[likely]] {
        reducer.combine({from.data(), sources.size()}, {to.data(), places}, bytes);
    } else {
        combine_long_piece(reducer, {from.data(), sources.size()}, {to.data(), places},
                           {adaptive_copies.data(), places}, bytes);
    }
    if (slot != nullptr) {
        task.note_slot(*slot, *slot_copy, bytes);
    }
    commit_and_release<has_remote_ports>(sources, destinations, bytes);
    return StepState::finished;
}

// The same for a step with remote ports.
StepState try_remote_step(const CollTask& task, std::size_t iteration,
                          std::span<const ShortPort> sources,
                          std::span<const ShortPort> destinations, std::size_t bytes,
                          bool may_write);
// Whether a step that has `sent` is finished now.
bool packets_have_left(std::span<const ShortPort> destinations);

}  // namespace gpu_tuned
