#include "transport/net/message_header.hpp"

#include <bit>
#include <cstring>

namespace gpu_tuned {
namespace {

// The envelope's, and the message's length.
constexpr std::size_t words = std::tuple_size_v<Matching::Envelope> + 1;

// The end of a packet. Before it lie the words that have changed, and perhaps a byte of padding.
struct Tail {
    enum Flags : std::uint8_t { is_split = 1, is_padded = 2 };

    MatchBits match_bits;
    std::uint16_t call_step;
    std::uint8_t changed;  // a bit for each word
    std::uint8_t flags;
};

static_assert(MessageHeader::most_bytes == words * sizeof(std::uint64_t) + 1 + sizeof(Tail));

}  // namespace

void MessageHeader::step_to(MatchBits match_bits, std::uint16_t call_step) {
    match_step_ = match_bits - match_bits_;
    call_step_ = call_step;
    take_step();
}

std::size_t MessageHeader::write_changes(std::byte* packet, std::size_t payload,
                                         const Matching& call, std::uint64_t bytes, bool is_split) {
    const std::uint64_t last_bytes = bytes_;
    step_to(call.match_bits, static_cast<std::uint16_t>(call.envelope[0] - envelope_[0]));
    std::size_t length = payload;
    unsigned changed = 0;
#pragma GCC unroll 5
    for (std::size_t i = 0; i < words; ++i) {
        const std::uint64_t value = i < envelope_.size() ? call.envelope[i] : bytes;
        if (value != word(i) || last_bytes == 0) {
            word(i) = value;
            std::memcpy(packet + length, &value, sizeof value);
            length += sizeof value;
            changed |= 1U << i;
        }
    }
    unsigned flags = is_split ? Tail::is_split : 0;
    if (length + sizeof(Tail) == last_bytes) {
        packet[length++] = {};
        flags |= Tail::is_padded;
    }
    const Tail tail{match_bits_, call_step_, static_cast<std::uint8_t>(changed),
                    static_cast<std::uint8_t>(flags)};
    std::memcpy(packet + length, &tail, sizeof tail);
    return length + sizeof tail;
}

std::size_t MessageHeader::read_changes(std::span<const std::byte> packet) {
    Tail tail;
    if (packet.size() < sizeof tail) {
        return damaged;
    }
    std::memcpy(&tail, packet.last<sizeof tail>().data(), sizeof tail);
    const std::size_t header_bytes = std::popcount(tail.changed) * sizeof(std::uint64_t) +
                                     ((tail.flags & Tail::is_padded) != 0 ? 1 : 0) + sizeof tail;
    if (tail.changed >> words != 0 || packet.size() < header_bytes) {
        return damaged;
    }
    step_to(tail.match_bits, tail.call_step);
    is_split_ = (tail.flags & Tail::is_split) != 0;
    const std::byte* next = packet.last(header_bytes).data();
    for (unsigned changed = tail.changed; changed != 0; changed &= changed - 1) {
        std::memcpy(&word(std::countr_zero(changed)), next, sizeof(std::uint64_t));
        next += sizeof(std::uint64_t);
    }
    return packet.size() - header_bytes;
}

}  // namespace gpu_tuned
