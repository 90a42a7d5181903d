#include "transport/node_link.hpp"

#include <stdexcept>
#include <string>

namespace gpu_tuned {

void NodeOutlet::open(const Message& message) {
    remaining_ = message.bytes;
    granule_ = message.granule;
    protocol_ = message.protocol;
    if (message.gpu != nullptr && message.bytes >= ipc_min_bytes_) {
        lender_.open(message);
    }
}

Chunk NodeOutlet::reserve(std::size_t wanted) {
    if (lender_.active()) {
        if (matching_.is_tentative()) {
            return {};  // an offer would go out ahead of the data
        }
        const Chunk room = lender_.reserve(wanted);
        if (lender_.active()) {
            has_waited |= room.size == 0;
            return room;
        }
    }
    const std::span<std::byte> room = writer_.reserve(protocol_, wanted, granule_);
    has_waited |= room.empty();
    return {.data = room.data(), .size = room.size(), .filler = writer_.filler()};
}

void NodeOutlet::commit(std::size_t bytes) {
    remaining_ -= bytes;
    if (lender_.active()) {
        lender_.commit(bytes, remaining_ == 0);
    } else {
        writer_.commit(bytes, remaining_ == 0);
    }
}

bool NodeOutlet::drained() {
    const bool is_done = !lender_.active() || lender_.drained();
    has_waited |= !is_done;
    return is_done;
}

void NodeInlet::open(const Message& message) {
    expected_ = remaining_ = message.bytes;
    gpu_ = message.gpu;
}

Chunk NodeInlet::peek() {
    if (arrived_.size > 0) {
        return arrived_;
    }
    const Packet& packet = next_packet();
    if (packet.payload.empty()) {
        return {};
    }
    arrived_ = packet.header.kind == PacketHeader::Kind::data
                   ? Chunk{packet.payload.data(), packet.payload.size()}
                   : handle_loan(packet);
    if (arrived_.size > 0) {
        check_length(packet.header.is_last != 0);
    }
    return arrived_;
}

void NodeInlet::judge_packet() {
    packet_.payload = {};
    reader_.unread();
    if (matching_.judge_call(peer_, packet_.header.stamp, nullptr)) {
        packet_ = reader_.poll();
        matching_.has_received = true;
    } else {
        has_waited = true;
    }
}

void NodeInlet::check_length(bool is_last) {
    const std::size_t sent = expected_ - remaining_ + arrived_.size;
    if (!is_last && sent >= expected_) {
        throw StrayMessage(peer_, "sent more than the " + std::to_string(expected_) +
                                      " bytes that are expected: their counts or datatypes differ");
    }
    if (is_last && sent != expected_) {
        matching_.judge_length(peer_, sent, expected_);
        shortfall = expected_ - sent;
        remaining_ = arrived_.size;
    }
}

Chunk NodeInlet::handle_loan(const Packet& packet) {
    if (packet.header.kind == PacketHeader::Kind::gpu_reference) {
        return borrower_.follow(packet);
    }
    if (packet.header.kind != PacketHeader::Kind::gpu_offer) {
        throw std::runtime_error("a packet in shared memory has a damaged header");
    }
    if (const auto answer = borrower_.consider(packet, gpu_)) {
        reader_.answer_offer(*answer);
        release_packet();
    }
    return {};
}

void NodeInlet::consume(std::size_t bytes) {
    arrived_.data += bytes;
    arrived_.size -= bytes;
    remaining_ -= bytes;
    if (remaining_ == 0) {
        borrower_.close();
    }
    if (arrived_.size == 0) {
        release_packet();
    }
}

}  // namespace gpu_tuned
