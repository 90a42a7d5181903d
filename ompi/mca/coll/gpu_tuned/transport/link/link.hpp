// The two ends of a one-way, first-in, first-out link between two ranks.
//
// A link carries one message at a time, in pieces whose sizes it picks itself. No call waits. A
// committed piece always reaches the other end with no further call to commit(), as long as the
// SendConn is asked for room or whether it has drained: the checker's proof that schedules cannot
// deadlock relies on that.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/protocol.hpp"
#include "transport/link/matching.hpp"

namespace gpu_tuned {

namespace device {
class Gpu;
}

class AdaptiveCopy;
struct Slot;

// Contiguous bytes in host memory, or on `gpu`.
struct Chunk {
    std::byte* data = nullptr;
    std::size_t size = 0;
    device::Gpu* gpu = nullptr;
    bool pinned = false;  // host memory that every GPU reaches at the same address
    // These two are of room in a slot of shared memory.
    AdaptiveCopy* adaptive_copy = nullptr;
    const Slot* slot = nullptr;
};

// Every link can pass a piece of this size whole.
inline constexpr std::size_t max_granule = 256;

struct Message {
    // These four are the same at both ends.
    std::size_t bytes = 0;
    std::size_t granule = 1;  // pieces are multiples of it
    std::size_t segment = 0;  // and no larger than this, unless it is 0
    Protocol protocol = Protocol::simple;

    // If not empty, where the whole message lies until the SendConn has drained, or where the
    // RecvConn's bytes are going. The link may use it in place of its own memory.
    Chunk direct_buffer;
    std::size_t readers = 1;            // links that the sender gives these same bytes to
    bool exports_direct_buffer = true;  // whether a peer may map a direct buffer that is on a GPU
    // This end only copies between the link and a direct buffer on the host, in any order. A
    // sender's bytes are all there already, and are for this link alone.
    bool allows_single_copy = false;
    bool sender_has_time = false;       // to do some of that copy; only the sender knows
    std::size_t user_buffer_bytes = 0;  // of the application's buffer around it; 0 for scratch
    // If not null, this end would rather have its pieces on that GPU than in host memory.
    device::Gpu* gpu = nullptr;
    // If not null, pieces in host memory are bound for that GPU or come from it.
    device::Gpu* copier = nullptr;
};

class LinkEnd {
public:
    virtual ~LinkEnd() = default;

    // Drops a message that has been opened, if none of it has moved. To be called until it is true.
    [[nodiscard]] virtual bool rewind() { return true; }
    // For when the rank has nothing else to do: takes over some of the peer's work, if it can.
    virtual bool use_idle_turn() { return false; }
    // For a call that has failed: keeps the peer on the node away from the direct buffer. To be
    // called until it is true, which takes no longer than the peer's copy of one piece.
    [[nodiscard]] virtual bool recall_buffer() noexcept { return true; }
    // For a call that has failed, once its work on the GPU has ended: lets go of the peer's memory.
    virtual void unmap() noexcept {}

    // Set whenever it cannot proceed because of the peer. Links clears it.
    bool has_waited = false;
};

class RecvConn : public LinkEnd {
public:
    virtual void open(const Message& message) = 0;
    // The next bytes that have arrived, or none. They stay in place until they are consumed.
    [[nodiscard]] virtual Chunk peek() = 0;
    // The same after `skipped` bytes that have been seen and not yet consumed. A link that cannot
    // look ahead has none.
    [[nodiscard]] virtual Chunk peek_beyond(std::size_t /*skipped*/) { return {}; }
    virtual void consume(std::size_t bytes) = 0;

    // What the message lacks of the length that it was opened with. It is set before the last bytes
    // are seen, and cleared by the caller.
    std::size_t shortfall = 0;
};

class SendConn : public LinkEnd {
public:
    virtual void open(const Message& message) = 0;
    // Room for up to `wanted` bytes, or none. With null data there is nothing to write: the link
    // will take that many bytes from the message's direct buffer. Commits the caller to nothing.
    [[nodiscard]] virtual Chunk reserve(std::size_t wanted) = 0;
    // The same after `skipped` bytes that have been reserved and will be committed first. A link
    // that cannot look ahead has none.
    [[nodiscard]] virtual Chunk reserve_beyond(std::size_t /*skipped*/, std::size_t /*wanted*/) {
        return {};
    }
    // In place of reserve(): takes the next bytes from room that another link has just reserved, so
    // that they are written once for both. False if it cannot.
    [[nodiscard]] virtual bool share(const Chunk& /*room*/) { return false; }
    // Sends the next bytes, which lie within one reservation.
    virtual void commit(std::size_t bytes) = 0;
    // After the last commit: whether the link is done with the message and its direct buffer.
    [[nodiscard]] virtual bool drained() = 0;
};

}  // namespace gpu_tuned
