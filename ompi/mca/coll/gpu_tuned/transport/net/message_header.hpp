// What the first message of a call on a network link says about itself.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <span>

#include "transport/link/matching.hpp"

namespace gpu_tuned {

// Both ends of a link keep its latest header, so only the words that have changed travel: a call
// like the last one takes 8 bytes. The header lies behind the payload, which therefore has a fixed,
// aligned place.
class MessageHeader {
public:
    static constexpr std::size_t most_bytes = 48;

    // Becomes the header of a message of `bytes`. Returns the end of what it has written.
    std::byte* write(std::byte* to, const Matching& call, std::uint64_t bytes) {
        const std::uint64_t step = call.envelope[0] - envelope_[0];
        const bool is_first = bytes_ == 0;
        Tail tail{call.match_bits, static_cast<std::uint16_t>(step), 0};
        envelope_[0] += tail.step;
#pragma GCC unroll 5
        for (std::size_t i = 0; i < words; ++i) {
            const std::uint64_t value = i < envelope_.size() ? call.envelope[i] : bytes;
            if (is_first || value != word(i)) {
                word(i) = value;
                std::memcpy(to, &value, sizeof value);
                to += sizeof value;
                tail.changed |= 1U << i;
            }
        }
        std::memcpy(to, &tail, sizeof tail);
        return to + sizeof tail;
    }

    // Becomes the header at the end of `message`, if there is one. Returns the payload's length.
    [[nodiscard]] std::optional<std::size_t> read(std::span<const std::byte> message) {
        Tail tail;
        std::size_t left = message.size();
        const auto take = [&](auto& value) {
            if (left < sizeof value) {
                return false;
            }
            left -= sizeof value;
            std::memcpy(&value, message.data() + left, sizeof value);
            return true;
        };
        if (!take(tail) || tail.changed >> words != 0) {
            return std::nullopt;
        }
        match_bits_ = tail.match_bits;
        envelope_[0] += tail.step;
        for (unsigned changed = tail.changed; changed != 0; changed -= std::bit_floor(changed)) {
            if (!take(word(std::bit_width(changed) - 1))) {
                return std::nullopt;
            }
        }
        return left;
    }

    // Of one that has been read.
    [[nodiscard]] const Matching::Envelope& envelope() const { return envelope_; }
    [[nodiscard]] MatchBits match_bits() const { return match_bits_; }
    [[nodiscard]] std::uint64_t message_bytes() const { return bytes_; }
    [[nodiscard]] bool is_of(const Matching& call) const {
        // Word by word: a wide load of what was just stored in parts would stall.
        std::uint64_t difference = match_bits_ ^ call.match_bits;
#pragma GCC unroll 4
        for (std::size_t i = 0; i < envelope_.size(); ++i) {
            difference |= envelope_[i] ^ call.envelope[i];
        }
        return difference == 0;
    }

private:
    struct Tail {
        MatchBits match_bits;
        std::uint16_t step;     // by which the envelope's first word, the call's number, has grown
        std::uint16_t changed;  // a bit for each word that lies before the tail
    };
    static constexpr std::size_t words = std::tuple_size_v<Matching::Envelope> + 1;
    static_assert(most_bytes == words * sizeof(std::uint64_t) + sizeof(Tail));

    std::uint64_t& word(std::size_t index) {
        return index < envelope_.size() ? envelope_[index] : bytes_;
    }

    Matching::Envelope envelope_{};
    std::uint64_t bytes_ = 0;
    MatchBits match_bits_ = no_match_bits;
};

}  // namespace gpu_tuned
