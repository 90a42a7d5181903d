// The sender's end of the IPC rendezvous, against a receiver that the test plays.
#include <algorithm>

#include "../transport/local_node.hpp"
#include "simulated.hpp"
#include "transport/node_link.hpp"

namespace gpu_tuned::test {
namespace {

struct Seen {
    int offers = 0;
    int references = 0;
    Bytes data{};

    bool operator==(const Seen&) const = default;
};

class Link {
public:
    // In four pieces.
    Seen send(std::byte* buffer, RtsAnswer answer) {
        device::Gpu* gpu = device::owner_of(buffer);
        sender_.open({.bytes = mib,
                      .direct_buffer = {buffer, mib, gpu},
                      .user_buffer_bytes = mib,
                      .gpu = gpu});
        Seen seen;
        for (std::size_t sent = 0; sent < mib || !sender_.drained(); read(answer, seen)) {
            if (const std::size_t bytes = sent < mib ? sender_.reserve(mib / 4).size : 0) {
                sender_.commit(bytes);
                sent += bytes;
            }
        }
        read(answer, seen);
        return seen;
    }

private:
    void read(RtsAnswer answer, Seen& seen) {
        for (Packet packet; !(packet = reader_.poll()).payload.empty(); reader_.release()) {
            seen.offers += packet.header.kind == PacketHeader::Kind::gpu_rts ? 1 : 0;
            seen.references += packet.header.kind == PacketHeader::Kind::gpu_reference ? 1 : 0;
            if (packet.header.kind == PacketHeader::Kind::data) {
                seen.data.insert(seen.data.end(), packet.payload.begin(), packet.payload.end());
            }
            reader_.answer_rts(answer);
        }
    }

    LocalNode node_;
    Fifo& fifo_ = node_.new_fifo();
    Matching matching_;
    NodeSendConn sender_{fifo_, node_.slots, FifoGeometry::for_peers(64), 0, matching_};
    FifoReader reader_{fifo_, node_.slots, 1};
};

}  // namespace

using enum RtsAnswer;

SIMULATED_TEST(rendezvous, an_allocation_is_offered_once) {
    Link link;
    std::array buffers{device_memory(mib), device_memory(mib)};
    for (const int offers : {1, 0, 0}) {
        for (std::byte* buffer : buffers) {
            ck_assert((link.send(buffer, accepted) == Seen{offers, 4}));
        }
    }
    release(buffers[0]);
    ck_assert((link.send(device_memory(mib), accepted) == Seen{1, 4}));
}

SIMULATED_TEST(rendezvous, refused_references_are_followed_by_their_data) {
    for (const RtsAnswer answer : {wants_host_memory, wants_other_memory, accepted_once}) {
        Link link;
        const Bytes contents = random_bytes(mib, 1);
        std::byte* buffer = device_copy_of(contents);
        ck_assert((link.send(buffer, accepted) == Seen{1, 4}));
        ck_assert((link.send(buffer, answer) ==
                   (answer == accepted_once ? Seen{0, 4} : Seen{0, 1, contents})));
        for (int later = 0; later < 2; ++later) {
            ck_assert((link.send(buffer, accepted) == Seen{1, 4}));
        }
    }
}

}  // namespace gpu_tuned::test
