// What the first message of a call on a network link says about itself.
#pragma once

#include <array>
#include <span>

#include "transport/link/matching.hpp"

namespace gpu_tuned {

// Both ends of a link keep its latest header, so only the words that have changed travel. They lie
// behind the payload, which therefore has a fixed, aligned place.
//
// A call that follows the last one as that followed the one before takes no bytes at all, so its
// packet is just as long as the last message. No other packet may have that length.
class MessageHeader {
public:
    static constexpr std::size_t most_bytes = 49;
    static constexpr std::size_t damaged = SIZE_MAX;

    // Becomes the header of a message of `bytes`, of which `packet` holds the first `payload`.
    // Returns the packet's length.
    std::size_t write(std::byte* packet, std::size_t payload, const Matching& call,
                      std::uint64_t bytes, bool is_split) {
        if (payload == bytes && bytes == bytes_ && difference_after_step(call) == 0) [[likely]] {
            take_step();
            return payload;
        }
        return write_changes(packet, payload, call, bytes, is_split);
    }

    // Becomes the header of `packet`. Returns the length of its payload, or `damaged`.
    [[nodiscard]] std::size_t read(std::span<const std::byte> packet) {
        if (packet.size() == bytes_ && bytes_ > 0) [[likely]] {
            take_step();
            return packet.size();
        }
        return read_changes(packet);
    }

    [[nodiscard]] const Matching::Envelope& envelope() const { return envelope_; }
    [[nodiscard]] MatchBits match_bits() const { return match_bits_; }
    [[nodiscard]] std::uint64_t message_bytes() const { return bytes_; }
    // The rest of the message has been sent right behind.
    [[nodiscard]] bool is_split() const { return is_split_; }
    [[nodiscard]] bool is_of(const Matching& call) const {
        return ((match_bits_ ^ call.match_bits) | (envelope_[0] ^ call.envelope[0]) |
                difference_in_arguments(call)) == 0;
    }

private:
    void take_step() {
        envelope_[0] += call_step_;
        match_bits_ += match_step_;
        is_split_ = false;
    }
    // Word by word: a wide load of what was just stored in parts would stall.
    [[nodiscard]] std::uint64_t difference_in_arguments(const Matching& call) const {
        return (envelope_[1] ^ call.envelope[1]) | (envelope_[2] ^ call.envelope[2]) |
               (envelope_[3] ^ call.envelope[3]);
    }
    [[nodiscard]] std::uint64_t difference_after_step(const Matching& call) const {
        return ((match_bits_ + match_step_) ^ call.match_bits) |
               ((envelope_[0] + call_step_) ^ call.envelope[0]) | difference_in_arguments(call);
    }
    std::size_t write_changes(std::byte* packet, std::size_t payload, const Matching& call,
                              std::uint64_t bytes, bool is_split);
    std::size_t read_changes(std::span<const std::byte> packet);
    void step_to(MatchBits match_bits, std::uint16_t call_step);
    std::uint64_t& word(std::size_t index) {
        return index < envelope_.size() ? envelope_[index] : bytes_;
    }

    Matching::Envelope envelope_{};  // its first word is the call's number
    std::uint64_t bytes_ = 0;
    MatchBits match_bits_ = no_match_bits;
    MatchBits match_step_ = 0;
    std::uint16_t call_step_ = 0;
    bool is_split_ = false;
};

}  // namespace gpu_tuned
