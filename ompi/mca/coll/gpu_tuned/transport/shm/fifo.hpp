// The shared memory behind one link on a node, which one process writes and one reads.
//
// Every packet takes the next line of a ring. The line's last word is the packet's header, and
// tells the reader where the payload is, so the protocol is the writer's choice alone:
//
//   lines (ll128)   in this line and as many more as it takes, each with 56 bytes and a flag
//   words (ll)      in a second ring, as 8-byte words that each hold 4 bytes and a flag
//   cell (simple)   in the next cell of a third ring
//   slot (simple)   in a slot, whose SlotDescriptor is in this line
//
// A flag counts how often its ring has wrapped. Each wrap rewrites every flag, so the only stale
// value is the previous count, and the count may overflow.
//
// A node may have a FIFO for every pair of ranks in every communicator, so a new one has only a few
// lines. One that is busy or full grows: the writer allocates the three rings, and sends an empty
// packet that moves the reader there.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "common/cache_line.hpp"
#include "common/protocol.hpp"
#include "common/rounding.hpp"
#include "transport/link/link.hpp"
#include "transport/link/matching.hpp"
#include "transport/shm/arena.hpp"

namespace gpu_tuned {

struct PacketHeader {
    enum class Encoding : std::uint32_t { lines, words, cell, slot };
    enum class Kind : std::uint32_t { data, gpu_rts, gpu_reference, cma_offer };
    static constexpr int length_bits = 19;

    // False for an empty packet.
    [[nodiscard]] bool is(Encoding wanted, std::size_t most_bytes) const {
        return encoding == wanted && std::size_t{bytes} - 1 < most_bytes;
    }

    std::uint32_t wrap_count : 8 = 0;
    Encoding encoding : 2;  // GCC 12 mishandles an initialiser here
    Kind kind : 2;
    std::uint32_t is_last : 1 = 0;  // of its message
    std::uint32_t bytes : length_bits = 0;
    MatchBits match_bits = no_match_bits;
};

// The bits of a PacketHeader with these members. GCC takes twice the instructions for bit-fields.
inline std::uint64_t header_word(std::uint8_t wrap_count, PacketHeader::Encoding encoding,
                                 PacketHeader::Kind kind, bool is_last, std::size_t bytes,
                                 MatchBits match_bits) {
    const auto word = [](PacketHeader header) { return std::bit_cast<std::uint64_t>(header); };
    return word(PacketHeader{0, encoding, kind, is_last}) +
           wrap_count * word(PacketHeader{1, {}, {}}) +
           bytes * word(PacketHeader{0, {}, {}, 0, 1}) +
           match_bits * word(PacketHeader{0, {}, {}, 0, 0, 1});
}

// The reply to an RTS, or to a reference that came without one; see rendezvous.hpp.
enum class RtsAnswer : std::uint8_t {
    wants_host_memory,
    wants_other_memory,
    accepted,
    accepted_once
};

struct alignas(cache_line_bytes) Line {
    static constexpr std::size_t payload_bytes = cache_line_bytes - sizeof(std::uint64_t);

    std::array<std::byte, payload_bytes> payload;
    std::atomic<std::uint64_t> header;  // a PacketHeader; its store releases the payload
};

// A process's view of a ring of lines.
class LineRing {
public:
    explicit LineRing(std::span<Line> lines)
        : lines_(lines.data()), mask_(lines.size() - 1), shift_(std::countr_zero(lines.size())) {}

    [[nodiscard]] Line& operator[](std::uint64_t position) const {
        return lines_[position & mask_];
    }
    [[nodiscard]] std::uint8_t flag(std::uint64_t position) const {
        return static_cast<std::uint8_t>((position >> shift_) + 1);
    }

private:
    Line* lines_;
    std::uint32_t mask_;
    std::uint32_t shift_;
};

// How far one end has come.
struct FifoPosition {
    std::uint64_t lines = 0;
    std::uint64_t words = 0;
    std::uint64_t cells = 0;
    std::uint64_t slot_bytes = 0;
};

// What a FIFO has once it has grown.
struct FifoRings {
    static constexpr std::size_t line_count = 128;
    static constexpr std::size_t cell_count = 8;
    static constexpr std::size_t cell_bytes = 2048;
    static constexpr std::size_t word_count = 1024;
    static constexpr std::size_t word_payload_bytes = 4;
    // Half of each ring, so that the writer can fill one packet while the reader empties another.
    static constexpr std::size_t most_line_bytes = line_count / 2 * Line::payload_bytes;
    static constexpr std::size_t most_word_bytes = word_count / 2 * word_payload_bytes;

    std::array<Line, line_count> lines;
    std::array<std::array<std::byte, cell_bytes>, cell_count> cells;
    std::array<std::atomic<std::uint64_t>, word_count> words;

    std::byte* cell(std::uint64_t position) { return cells[position % cell_count].data(); }
    std::atomic<std::uint64_t>& word(std::uint64_t position) {
        return words[position % word_count];
    }
    static std::uint32_t word_flag(std::uint64_t position) {
        return static_cast<std::uint32_t>(position / word_count + 1);
    }
    // The position of the first line, after a move at `position`. Its flag is 1.
    static std::uint64_t origin_after(std::uint64_t position) {
        return round_up(position + 1, 256 * line_count);
    }
};

struct Fifo {
    static constexpr std::size_t line_count = 8;

    // Written by the reader. The writer looks only when it seems to be out of room, so the line
    // mostly stays in the reader's cache. Two lines, since CPUs prefetch them in pairs.
    struct alignas(2 * cache_line_bytes) Credits {
        std::atomic<std::uint64_t> lines;
        std::atomic<std::uint64_t> words;
        std::atomic<std::uint64_t> cells;
        std::atomic<std::uint64_t> slot_bytes;
        std::atomic<RtsAnswer> answer;
    };

    // A new one, which others may see once its offset is released.
    static Arena::Offset create(Arena& arena, int conn_index);
    // These two are for when neither end uses it. After clear() it is as good as new.
    void clear(Arena& arena);
    static void destroy(Arena& arena, Arena::Offset offset);

    std::atomic<Arena::Offset> next;  // between the same two ranks, on another connection
    std::int32_t conn_index;
    Arena::Offset rings;
    // Changes when its unread packets no longer count. It outlives the FIFO, as no other block of
    // the arena has this size.
    std::atomic<std::uint64_t> generation;
    Credits credits;
    std::array<Line, line_count> lines;
};

// How much of its pool a writer puts into one packet.
struct FifoGeometry {
    static constexpr std::size_t most_slot_bytes = std::size_t{128} << 10;

    std::size_t slot_bytes = 0;

    // Shrinks with the number of peers, so that the pool has a slot for each.
    static FifoGeometry for_peers(int peers);

    [[nodiscard]] std::size_t largest_packet(Protocol protocol) const {
        if (protocol == Protocol::simple) {
            return slot_bytes;
        }
        return protocol == Protocol::ll128 ? FifoRings::most_line_bytes
                                           : FifoRings::most_word_bytes;
    }
};

static_assert(sizeof(PacketHeader) == sizeof(std::uint64_t));
static_assert(FifoGeometry::most_slot_bytes >> PacketHeader::length_bits == 0);
static_assert(std::atomic<std::uint64_t>::is_always_lock_free, "processes share these atomics");

}  // namespace gpu_tuned
