#include "transport/node_link.hpp"

#include <stdexcept>
#include <string>

namespace gpu_tuned {

void NodeSendConn::open(const Message& message) {
    remaining_ = message.bytes;
    granule_ = static_cast<std::uint32_t>(message.granule);
    readers_ = static_cast<std::uint32_t>(message.readers);
    protocol_ = message.protocol;
    path_of_packets_ = Path::shared_memory;
    if (message.gpu != nullptr && message.bytes >= ipc_min_bytes_) {
        path_of_packets_ = Path::ipc_fallback;
        if (!ipc_sender_) {
            ipc_sender_ = std::make_unique<IpcSender>(writer_);
        }
        ipc_sender_->open(message);
    } else if (suits_single_copy(message) && !matching_.is_tentative()) {
        cma_sender_.open(message);
    }
}

Chunk NodeSendConn::reserve(std::size_t wanted) {
    if (sends_by_ipc()) {
        if (matching_.is_tentative()) {
            return {};  // an RTS would go out ahead of the data
        }
        const Chunk room = ipc_sender_->reserve(wanted);
        if (sends_by_ipc()) {
            has_waited |= room.size == 0;
            return room;
        }
    }
    if (cma_sender_.active()) {
        const std::size_t taken = cma_sender_.ready_bytes(remaining_, writer_);
        if (cma_sender_.active()) {
            has_waited |= taken == 0;
            return {.size = std::min(wanted, taken)};
        }
    }
    const std::span<std::byte> room = writer_.reserve(protocol_, wanted, granule_, readers_);
    has_waited |= room.empty();
    return {.data = room.data(),
            .size = room.size(),
            .adaptive_copy = writer_.adaptive_copy(),
            .slot = writer_.reserved_slot()};
}

bool NodeSendConn::share(const Chunk& room) {
    return !sends_by_ipc() && !cma_sender_.active() && writer_.share(*room.slot, room.size);
}

void NodeSendConn::commit(std::size_t bytes) {
    remaining_ -= bytes;
    if (sends_by_ipc()) {
        matching_.paths |= set_of(Path::gpu_ipc);
        ipc_sender_->commit(bytes, remaining_ == 0);
    } else if (!cma_sender_.active()) {
        matching_.paths |= set_of(path_of_packets_);
        writer_.commit(bytes, remaining_ == 0);
    } else if (remaining_ == 0) {
        matching_.paths |= set_of(Path::single_copy);
        cma_sender_.finish();
    }
}

bool NodeSendConn::drained() {
    writer_.cancel_reservation();
    const bool is_done = !sends_by_ipc() || ipc_sender_->drained();
    has_waited |= !is_done;
    return is_done;
}

void NodeRecvConn::open(const Message& message) {
    expected_ = remaining_ = message.bytes;
    gpu_ = message.gpu;
    cma_receiver_.open(message);
}

Chunk NodeRecvConn::peek() {
    if (arrived_.size > 0) {
        return arrived_;
    }
    if (cma_receiver_.active()) {
        return arrived_ = follow_offer();
    }
    const Packet& packet = next_packet();
    if (packet.payload.empty()) {
        return {};
    }
    if (packet.header.kind == PacketHeader::Kind::cma_offer) {
        if (cma_receiver_.consider(packet.payload)) {
            matching_.paths |= set_of(Path::single_copy);
            return arrived_ = follow_offer();
        }
        release_packet();
        return {};
    }
    arrived_ = packet.header.kind == PacketHeader::Kind::data
                   ? Chunk{packet.payload.data(), packet.payload.size()}
                   : handle_ipc(packet);
    if (arrived_.size > 0) {
        const bool suits_ipc = gpu_ != nullptr && expected_ >= ipc_min_bytes_;
        matching_.paths |= set_of(arrived_.gpu != nullptr ? Path::gpu_ipc
                                  : suits_ipc             ? Path::ipc_fallback
                                                          : Path::shared_memory);
        check_packet_length(packet.header.is_last != 0);
        cma_receiver_.begin_slot();
    }
    return arrived_;
}

void NodeRecvConn::check_packet() {
    packet_.payload = {};
    reader_.unread();
    if (matching_.check_call(peer_, packet_.header.match_bits, nullptr)) {
        packet_ = reader_.poll();
        matching_.has_received = true;
    } else {
        has_waited = true;
    }
}

void NodeRecvConn::check_packet_length(bool is_last) {
    const std::size_t sent = expected_ - remaining_ + arrived_.size;
    if (!is_last && sent >= expected_) {
        throw MessageMismatch(peer_,
                              "sent more than the " + std::to_string(expected_) +
                                  " bytes that are expected: their counts or datatypes differ");
    }
    if (is_last && sent != expected_) {
        matching_.check_length(peer_, sent, expected_);
        shortfall = expected_ - sent;
        remaining_ = arrived_.size;
    }
}

Chunk NodeRecvConn::handle_ipc(const Packet& packet) {
    if (packet.header.kind == PacketHeader::Kind::gpu_reference) {
        if (!ipc_receiver_.is_mapped() && !ipc_receiver_.drops_references()) {
            if (const auto answer = ipc_receiver_.reconsider(packet, gpu_)) {
                reader_.answer_rts(*answer);
            }
        }
        if (ipc_receiver_.drops_references()) {
            release_packet();
        }
        return ipc_receiver_.is_mapped() ? ipc_receiver_.follow(packet) : Chunk{};
    }
    if (packet.header.kind != PacketHeader::Kind::gpu_rts) {
        throw std::runtime_error("a packet in shared memory has a damaged header");
    }
    if (const auto answer = ipc_receiver_.consider(packet, gpu_)) {
        reader_.answer_rts(*answer);
        release_packet();
    }
    return {};
}

Chunk NodeRecvConn::follow_offer() {
    const std::span<std::byte> arrived = cma_receiver_.arrived_beyond(expected_ - remaining_);
    if (!cma_receiver_.active()) {
        release_packet();
    }
    has_waited |= arrived.empty();
    return {arrived.data(), arrived.size()};
}

void NodeRecvConn::consume(std::size_t bytes) {
    arrived_.data += bytes;
    arrived_.size -= bytes;
    remaining_ -= bytes;
    if (remaining_ == 0) {
        ipc_receiver_.close();
    }
    // The bytes of a single copy are in no packet, and may outlast their offer.
    if (arrived_.size == 0 && !cma_receiver_.active() && !packet_.payload.empty()) {
        cma_receiver_.end_slot(packet_.payload.size());
        release_packet();
    }
    if (remaining_ == 0) {
        cma_receiver_.close();
    }
}

}  // namespace gpu_tuned
