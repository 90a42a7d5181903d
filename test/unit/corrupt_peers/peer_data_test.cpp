// Whatever a peer writes, a rank stays within its own memory.
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "../../faults/refusals.hpp"
#include "device/simulated.hpp"
#include "transport/local_node.hpp"
#include "transport/node_link.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::array all_protocols{Protocol::ll, Protocol::ll128, Protocol::simple};

// A link whose writer has filled it with the start of a long message.
struct FullLink {
    explicit FullLink(Protocol protocol) : piece(geometry.largest_packet(protocol) / 2) {
        Message message;
        message.bytes = std::size_t{1} << 40;
        message.protocol = protocol;
        send_conn.open(message);
        recv_conn.open(message);
        // So that the first packet lies in the rings, whatever the protocol.
        ck_assert(!send_conn.writer().reserve(Protocol::ll, 1, 1).empty());
        while (send_conn.reserve(piece).size == piece) {
            send_conn.commit(piece);
        }
    }

    FifoGeometry geometry = FifoGeometry::for_peers(64);
    std::size_t piece;
    LocalNode node;
    Fifo& fifo = node.new_fifo();
    Matching of_sender;
    Matching of_receiver;
    NodeSendConn send_conn{fifo, node.slots, geometry, 0, of_sender};
    NodeRecvConn recv_conn{fifo, node.slots, 0, of_receiver};
};

template <class T>
Packet packet_of(T& value) {
    Packet packet;
    packet.payload = std::as_writable_bytes(std::span(&value, 1));
    return packet;
}

device::SharedAllocation rts_of(Peer& peer, std::size_t bytes) {
    return peer.run([=] {
        const std::byte* memory = device_memory(bytes, 1);
        return device::owner_of(memory)->share(memory, bytes).value_or(device::SharedAllocation{});
    });
}

}  // namespace

TEST(header, with_any_bit_flipped_gives_no_more_than_a_packet_holds) {
    for (const Protocol protocol : all_protocols) {
        int refusals = 0;
        for (int bit = 0; bit < 64; ++bit) {
            FullLink link(protocol);
            link.node.rings_of(link.fifo).lines[0].header ^= std::uint64_t{1} << bit;
            Chunk arrived;
            refusals += is_refused("", [&] { arrived = link.recv_conn.peek(); }) ? 1 : 0;
            ck_assert_uint_le(arrived.size, protocol == Protocol::simple
                                                ? FifoGeometry::most_slot_bytes
                                                : FifoRings::most_line_bytes);
        }
        ck_assert_int_gt(refusals, 0);
    }
}

TEST(slot, must_lie_within_one_window_of_the_arena) {
    FullLink link(Protocol::simple);
    const Arena::Offset last_line = Arena::least_window_bytes / cache_line_bytes - 1;
    std::memcpy(link.node.rings_of(link.fifo).lines[0].payload.data(), &last_line,
                sizeof last_line);
    ck_assert(is_refused("does not exist", [&] { return link.recv_conn.peek(); }));
}

TEST(slot, on_loan_must_have_its_room_within_the_arena) {
    FullLink link(Protocol::simple);
    std::byte* packet = link.node.rings_of(link.fifo).lines[0].payload.data();
    SlotDescriptor slot;
    std::memcpy(&slot, packet, sizeof slot);
    slot = {slot.offset, 2 * Arena::least_window_bytes, slot.offset, -1};
    std::memcpy(packet, &slot, sizeof slot);
    ck_assert(is_refused("does not exist", [&] {
        link.recv_conn.consume(link.recv_conn.peek().size);
        return 0;
    }));
}

TEST(credit, for_more_than_was_sent_is_refused) {
    using Credits = Fifo::Credits;
    for (const auto& [protocol, credit] : {std::pair{Protocol::ll, &Credits::words},
                                           {Protocol::ll128, &Credits::lines},
                                           {Protocol::simple, &Credits::slot_bytes}}) {
        FullLink link(protocol);
        link.fifo.credits.*credit = 1 << 20;
        ck_assert(is_refused("more", [&] { return link.send_conn.reserve(link.piece); }));
    }
}

SIMULATED_TEST(rendezvous, references_must_lie_within_what_was_exported) {
    Peer peer;
    device::SharedAllocation rts = rts_of(peer, mib);
    IpcReceiver ipc_receiver;
    const auto refuses = [&](std::uint64_t offset, std::uint64_t bytes) {
        std::array reference{offset, bytes, std::uint64_t{0}};
        return is_refused("not exported",
                          [&] { return ipc_receiver.follow(packet_of(reference)); });
    };
    ck_assert(refuses(0, 1));
    ck_assert(ipc_receiver.consider(packet_of(rts), &gpu_number(0)) == RtsAnswer::accepted);
    ck_assert(!refuses(0, mib) && !refuses(mib - 1, 1));
    ck_assert(refuses(0, mib + 1) && refuses(mib, 1) && refuses(1, UINT64_MAX));
    ck_assert(refuses(UINT64_MAX, 2));
    ck_assert(refuses(0, 0));  // the receiver would wait on it for ever
    ipc_receiver.close();
    ck_assert(refuses(0, 1));
    std::array<std::uint64_t, 3> to_a_second{0, 1, 1};
    ck_assert(is_refused("not exported", [&] {
        return ipc_receiver.reconsider(packet_of(to_a_second), &gpu_number(0));
    }));
}

SIMULATED_TEST(rendezvous, packets_must_have_their_length) {
    std::uint64_t too_short = 1;
    IpcReceiver ipc_receiver;
    device::Gpu& gpu = gpu_number(0);
    ck_assert(
        is_refused("length", [&] { return ipc_receiver.consider(packet_of(too_short), &gpu); }));
    ck_assert(is_refused("length", [&] { return ipc_receiver.follow(packet_of(too_short)); }));
}

SIMULATED_TEST(rendezvous, an_rts_for_more_than_the_allocation_is_declined) {
    Peer peer;
    device::SharedAllocation rts = rts_of(peer, 2 * mib);
    rts.bytes *= 2;
    const Notices notices;
    ck_assert(!gpu_number(0).map(rts));
    ck_assert_uint_eq(count("live_mappings"), 0);
    notices.expect_one_with("smaller than it said");
}

SIMULATED_TEST(rendezvous, a_slot_outside_the_export_table_counts_as_freed) {
    Peer peer;
    device::SharedAllocation rts = rts_of(peer, mib);
    rts.slot = UINT64_MAX;
    ck_assert(gpu_number(0).map(rts).data() != nullptr);
    ck_assert_uint_eq(count("live_mappings"), 0);
}

SIMULATED_TEST(rendezvous, an_rts_for_an_impossible_range_is_not_opened) {
    Peer peer;
    device::SharedAllocation rts = rts_of(peer, mib);
    const Notices notices;
    for (const std::uint64_t bytes : {std::uint64_t{0}, UINT64_MAX}) {
        rts.bytes = bytes;
        ck_assert(!gpu_number(0).map(rts));
    }
    ck_assert_uint_eq(count("handles_opened"), 0);
    notices.expect_one_with("described its memory wrongly");
}

}  // namespace gpu_tuned::test
