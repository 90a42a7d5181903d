// Single copy: a long host message goes straight from the sender's buffer into the receiver's.
//
// The sender posts an offer, which takes one line of the FIFO. Until the receiver releases that
// packet, the line is the two ends' shared state. Each end copies when it has nothing else to do:
// the receiver reads pieces from the front of the message, and the sender, if it has offered to
// and is invited, writes them from the back. Whatever the receiver has not taken when it releases
// the offer follows through the FIFO, which covers a refusal as well as a failure midway. No other
// rank need know.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/rounding.hpp"
#include "transport/cma/remote_buffer.hpp"
#include "transport/shm/fifo.hpp"

namespace gpu_tuned {

// Up to here the system call and the wait for the receiver cost more than the second copy. It is
// also above the eager limit of Open MPI's transports, so a sender would wait there too.
inline constexpr std::size_t most_bytes_without_offer = std::size_t{128} << 10;

inline bool suits_single_copy(const Message& message) {
    return message.allows_single_copy && message.bytes > most_bytes_without_offer;
}

// Messages that the second-level cache holds, that the third may hold, and the rest.
inline constexpr std::size_t size_class_count = 3;
constexpr std::size_t size_class_of(std::size_t bytes) {
    return (bytes >> 20 != 0 ? 1 : 0) + (bytes >> 23 != 0 ? 1 : 0);
}

// How a message is cut.
struct CmaPieces {
    [[nodiscard]] std::size_t piece_bytes() const {
        return std::size_t{size_class_of(bytes) == 0 ? 128U : 256U} << 10;
    }
    [[nodiscard]] std::size_t count() const { return divide_up(bytes, piece_bytes()); }
    [[nodiscard]] std::size_t start_of(std::size_t piece) const {
        return std::min(piece * piece_bytes(), bytes);
    }
    [[nodiscard]] std::span<std::byte> between(std::size_t first, std::size_t end) const {
        return {data + start_of(first), data + start_of(end)};
    }

    std::byte* data = nullptr;
    std::size_t bytes = 0;
};

// Which end copies which pieces.
struct Claims {
    std::uint64_t front : 30 = 0;      // pieces that the receiver has read or is reading
    std::uint64_t back : 31 = 0;       // pieces that the sender has written or is writing
    std::uint64_t has_time : 1 = 0;    // the sender offers to write
    std::uint64_t is_invited : 1 = 0;  // the sender may claim more
    std::uint64_t is_writing : 1 = 0;  // the latest of those
};

struct Offer {
    static constexpr std::uint32_t for_ever = UINT32_MAX;

    RemoteBuffer buffer;  // the sender's; from the invitation on, the receiver's
    std::uint64_t bytes;
    std::atomic<Claims> claims;
    std::atomic<std::uint32_t> taken;  // the first so many pieces have arrived
    std::atomic<std::uint32_t> pause;  // messages of this size class that should not be offered
};

static_assert(sizeof(Offer) <= Line::payload_bytes);
static_assert(std::atomic<Claims>::is_always_lock_free, "processes share it");

}  // namespace gpu_tuned
