#include <malloc.h>

#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "common/shm_region.hpp"
#include "harness.hpp"
#include "transport/fake_network.hpp"
#include "transport/links.hpp"
#include "transport/local_node.hpp"
#include "transport/net/network_link.hpp"
#include "transport/node_link.hpp"

namespace gpu_tuned::test {
namespace {

using Bytes = std::vector<std::byte>;

struct SharedLink {
    FifoGeometry geometry = FifoGeometry::for_peers(64);
    LocalNode node;
    Fifo& fifo = node.new_fifo();
    Matching of_sender;
    Matching of_receiver;
    NodeSendConn send_conn{fifo, node.slots, geometry, 0, of_sender};
    NodeRecvConn recv_conn{fifo, node.slots, 0, of_receiver};
};

Wires wires_with(std::size_t eager_limit) {
    Wires wires;
    wires.eager_limit = eager_limit;
    return wires;
}

struct NetworkLink {
    explicit NetworkLink(std::size_t eager_limit = SIZE_MAX) : wires(wires_with(eager_limit)) {}

    Wires wires;
    FakeNetwork sender{wires, 0};
    FakeNetwork receiver{wires, 1};
    Matching of_sender;
    Matching of_receiver;
    NetworkSendConn send_conn{sender, 1, 0, of_sender};
    NetworkRecvConn recv_conn{receiver, 0, 0, of_receiver};
    Wires::Wire& fragments = wires.between(0, 1, 0);
    Wires::Wire& rests_of_lines = wires.between(0, 1, 1);
};

Message message_of(std::size_t bytes, Protocol protocol, std::size_t granule = 1) {
    Message message;
    message.bytes = bytes;
    message.granule = granule;
    message.protocol = protocol;
    return message;
}

// Each of these passes on up to `most` bytes, and returns how many.
std::size_t put(SendConn& send_conn, std::span<const std::byte> rest, std::size_t most) {
    const Chunk room = send_conn.reserve(rest.size());
    const std::size_t bytes = std::min(room.size, most);
    if (bytes > 0) {
        if (room.data != nullptr) {
            std::memcpy(room.data, rest.data(), bytes);
        }
        send_conn.commit(bytes);
    }
    return bytes;
}

std::size_t take(RecvConn& recv_conn, std::span<std::byte> rest, std::size_t most) {
    const Chunk arrived = recv_conn.peek();
    const std::size_t bytes = std::min(arrived.size, most);
    if (bytes > 0) {
        std::memmove(rest.data(), arrived.data, bytes);
        recv_conn.consume(bytes);
    }
    return bytes;
}

// Sends random bytes, with the two ends taking turns at random and cutting pieces short at random.
void stream(SendConn& send_conn, RecvConn& recv_conn, Message message, std::mt19937& random) {
    Bytes sent(message.bytes);
    Bytes received(message.bytes);
    std::ranges::generate(sent, [&] { return static_cast<std::byte>(random()); });
    message.direct_buffer = random() % 2 == 0 ? Chunk{sent.data(), sent.size()} : Chunk{};
    send_conn.open(message);
    message.direct_buffer = random() % 2 == 0 ? Chunk{received.data(), received.size()} : Chunk{};
    recv_conn.open(message);

    std::size_t written = 0;
    std::size_t read = 0;
    for (int turns = 0; read < sent.size() || !send_conn.drained(); ++turns) {
        const std::size_t most =
            random() % 4 == 0 ? (random() % 50 + 1) * message.granule : SIZE_MAX;
        if (written < sent.size() && random() % 3 != 0) {
            written += put(send_conn, std::span(sent).subspan(written), most);
        } else if (read < sent.size()) {
            read += take(recv_conn, std::span(received).subspan(read), most);
        }
        if (turns > 1'000'000 || written % message.granule != 0 || read % message.granule != 0) {
            ck_abort_msg("stuck or split an element: %zu written, %zu read", written, read);
        }
    }
    ck_assert(sent == received);
}

Message random_message(std::mt19937& random) {
    constexpr std::array<std::size_t, 5> granules{1, 4, 12, 20, max_granule};
    const std::size_t granule = granules[random() % granules.size()];
    const std::size_t most = random() % 2 == 0 ? 130 : 40'000;
    Message message = message_of((random() % most / granule + 1) * granule,
                                 static_cast<Protocol>(random() % 3), granule);
    message.segment = random() % 2 == 0 ? 0 : granule * (random() % 300 + 10);
    return message;
}

void begin_call(NetworkLink& link, std::uint64_t number, std::uint64_t arguments) {
    for (Matching* end : {&link.of_sender, &link.of_receiver}) {
        end->begin(static_cast<MatchBits>((number + arguments) << 7));
        end->envelope = {number, arguments, 0, arguments % 3};
    }
}

// Returns the lengths of the network's messages. Either end may open the message instead.
std::vector<std::size_t> pass_packet(NetworkLink& link, std::size_t bytes, std::mt19937& random,
                                     bool sender_opens = false, bool receiver_opens = false) {
    Bytes sent(bytes);
    std::ranges::generate(sent, [&] { return static_cast<std::byte>(random()); });
    const Message message = message_of(bytes, Protocol::simple);
    if (sender_opens) {
        link.send_conn.open(message);
        ck_assert_uint_eq(put(link.send_conn, sent, SIZE_MAX), bytes);
    } else {
        std::ranges::copy(sent, link.send_conn.reserve_packet(bytes));
        link.send_conn.commit_packet(bytes);
    }
    std::vector<std::size_t> lengths;
    for (const Wires::Wire* wire : {&link.fragments, &link.rests_of_lines}) {
        for (const Wires::Transfer* send : wire->sends) {
            lengths.push_back(send->memory.size());
        }
    }

    Bytes received;
    for (int turn = 0; turn < 10 && !receiver_opens && received.empty(); ++turn) {
        if (const auto payload = link.recv_conn.expect_packet(bytes)) {
            received.assign(payload->begin(), payload->end());
            receiver_opens = payload->size() != bytes;
        }
    }
    if (receiver_opens) {
        received.resize(bytes);
        link.recv_conn.open(message);
        for (std::size_t turn = 0, read = 0; turn < 10 && read < bytes; ++turn) {
            read += take(link.recv_conn, std::span(received).subspan(read), SIZE_MAX);
        }
    } else {
        link.recv_conn.release_packet();
    }
    ck_assert(received == sent);
    ck_assert(sender_opens ? link.send_conn.drained() : link.send_conn.packet_has_left());
    return lengths;
}

template <class Action>
bool throws(Action action) {
    try {
        action();
    } catch (const std::runtime_error&) {
        return true;
    }
    return false;
}

}  // namespace

TEST(node_link, carries_any_mix_of_protocols_while_its_flags_wrap) {
    SharedLink link;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    constexpr std::size_t lines_per_wrap = 256 * FifoRings::line_count;
    while (link.fifo.credits.lines < 4 * lines_per_wrap) {
        stream(link.send_conn, link.recv_conn, random_message(random), random);
    }
}

// Each call has a message with a header, and one without.
TEST(network_link, carries_the_headers_of_calls) {
    NetworkLink link;
    std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
    for (MatchBits call = 1; call < 300; ++call) {
        link.of_sender.begin(call);
        link.of_receiver.begin(call);
        stream(link.send_conn, link.recv_conn, random_message(random), random);
        ck_assert(link.of_receiver.has_received);
        stream(link.send_conn, link.recv_conn, random_message(random), random);
    }
    ck_assert(link.wires.quiet());
}

// The lengths are so few that a packet with a header is often as long as the last message.
TEST(network_link, either_end_may_take_a_short_message_as_a_packet) {
    std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
    for (const std::size_t eager_limit : {SIZE_MAX, std::size_t{80}, std::size_t{0}}) {
        NetworkLink link(eager_limit);
        std::uint64_t number = 0;
        std::uint64_t arguments = 0;
        std::size_t bytes = 8;
        for (int call = 0; call < 5000; ++call) {
            number += random() % 8 == 0 ? random() % 100'000 : 1;
            arguments = random() % 4 == 0 ? random() : arguments;
            bytes = random() % 3 == 0 ? (random() % 9 + 1) * 8 : bytes;
            begin_call(link, number, arguments);
            do {
                pass_packet(link, bytes, random, random() % 4 == 0, random() % 4 == 0);
            } while (random() % 4 == 0);
        }
        ck_assert(link.wires.quiet());
    }
}

TEST(network_link, a_header_takes_only_the_bytes_of_what_has_changed) {
    using Lengths = std::vector<std::size_t>;
    NetworkLink link;
    std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
    const auto lengths_in_call = [&](std::uint64_t number, std::size_t bytes) {
        begin_call(link, number, 7);
        return pass_packet(link, bytes, random);
    };
    ck_assert(lengths_in_call(1, 100) == Lengths{148});
    ck_assert(lengths_in_call(2, 100) == Lengths{108});
    ck_assert(lengths_in_call(3, 100) == Lengths{100});
    ck_assert(lengths_in_call(4, 200) == Lengths{216});
    ck_assert(lengths_in_call(5, 200) == Lengths{200});
    ck_assert(lengths_in_call(7, 200) == Lengths{208});
    ck_assert(lengths_in_call(9, 200) == Lengths{200});
}

TEST(network_link, a_packet_without_a_header_still_shows_a_mismatch) {
    for (const bool differs_in_number : {false, true}) {
        NetworkLink link;
        std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed)
        for (const std::uint64_t number : {1, 2}) {
            begin_call(link, number, 7);
            pass_packet(link, 8, random);
        }
        begin_call(link, 3, 7);
        ++link.of_receiver.envelope[differs_in_number ? 0 : 2];
        (void)link.send_conn.reserve_packet(8);
        link.send_conn.commit_packet(8);
        ck_assert_uint_eq(link.fragments.sends.front()->memory.size(), 8);
        ck_assert(!link.recv_conn.expect_packet(8));
        ck_assert(throws([&] { (void)link.recv_conn.expect_packet(8); }));
    }
}

TEST(network_link, splits_a_packet_only_if_that_spares_it_a_rendezvous) {
    constexpr std::size_t limit = 4000;
    std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
    for (const auto& [bytes, parts] : {std::pair{3900U, 1U}, {4096, 2}, {7900, 2}, {8192, 1}}) {
        NetworkLink link(limit);
        begin_call(link, 1, 0);
        const std::vector<std::size_t> lengths = pass_packet(link, bytes, random);
        ck_assert_uint_eq(lengths.size(), parts);
        ck_assert(bytes > 2 * limit || std::ranges::max(lengths) <= limit);
    }
}

TEST(network_link, refuses_a_damaged_header) {
    const auto refuses = [](const Bytes& packet) {
        NetworkLink link;
        begin_call(link, 1, 0);
        link.sender.send(packet, 1, 0);
        ck_assert(!link.recv_conn.expect_packet(8));
        return throws([&] { (void)link.recv_conn.expect_packet(8); });
    };
    ck_assert(refuses(Bytes(0)) && refuses(Bytes(7)) && refuses(Bytes(100, std::byte{0xff})));
    Bytes packet(16, std::byte{0x10});  // one word: a length that no packet has
    packet.back() = std::byte{1};       // split
    ck_assert(refuses(packet));
}

TEST(network_link, shows_no_byte_of_another_call) {
    for (const std::size_t bytes : {8, 100'000}) {
        NetworkLink link;
        link.of_sender.begin(1);
        link.of_receiver.begin(1);
        link.of_sender.envelope.back() = 1;
        const Bytes sent(bytes, std::byte{1});
        Bytes received(bytes);
        Message message = message_of(bytes, Protocol::simple);
        link.send_conn.open(message);
        ck_assert_uint_eq(put(link.send_conn, sent, SIZE_MAX), bytes);
        message.direct_buffer = {received.data(), bytes};
        link.recv_conn.open(message);
        link.wires.deliver();
        ck_assert(throws([&] { (void)link.recv_conn.peek(); }));
        link.wires.deliver();
        ck_assert(received == Bytes(bytes));
    }
}

TEST(network_link, a_rewound_recv_conn_leaves_no_receive_and_loses_no_header) {
    for (const bool has_arrived : {false, true}) {
        NetworkLink link;
        link.of_sender.begin(1);
        link.of_receiver.begin(1);
        const Bytes sent(8, std::byte{1});
        link.send_conn.open(message_of(sent.size(), Protocol::simple));
        link.recv_conn.open(message_of(1000, Protocol::simple));
        if (has_arrived) {
            put(link.send_conn, sent, SIZE_MAX);
            link.wires.deliver();
        }
        ck_assert(link.recv_conn.rewind() && link.wires.quiet());
        link.recv_conn.open(message_of(sent.size(), Protocol::simple));
        if (!has_arrived) {
            put(link.send_conn, sent, SIZE_MAX);
            link.wires.deliver();
        }
        Bytes received(sent.size());
        ck_assert_uint_eq(take(link.recv_conn, received, SIZE_MAX), sent.size());
        ck_assert(received == sent && link.send_conn.drained());
    }
}

TEST(node_link, carries_bytes_between_threads) {
    for (const Protocol protocol : {Protocol::ll, Protocol::ll128, Protocol::simple}) {
        SharedLink link;
        std::vector<std::uint32_t> sent(200'000);
        std::vector<std::uint32_t> received(sent.size());
        std::ranges::generate(sent, std::mt19937(2));  // NOLINT(bugprone-random-generator-seed)
        const Message message = message_of(std::span(sent).size_bytes(), protocol);
        const std::jthread writer([&] {
            link.send_conn.open(message);
            for (auto rest = std::as_bytes(std::span(sent)); !rest.empty();
                 std::this_thread::yield()) {
                rest = rest.subspan(put(link.send_conn, rest, SIZE_MAX));
            }
        });
        link.recv_conn.open(message);
        for (auto rest = std::as_writable_bytes(std::span(received)); !rest.empty();
             std::this_thread::yield()) {
            rest = rest.subspan(take(link.recv_conn, rest, SIZE_MAX));
        }
        ck_assert(sent == received);
    }
}

TEST(node_link, ll_waits_for_the_flag_of_every_word) {
    SharedLink link;
    const Bytes sent(40, std::byte{7});
    link.send_conn.open(message_of(sent.size(), Protocol::ll));
    link.recv_conn.open(message_of(sent.size(), Protocol::ll));
    put(link.send_conn, sent, SIZE_MAX);
    const std::uint64_t late = link.node.rings_of(link.fifo).word(4).exchange(0);
    ck_assert_uint_eq(link.recv_conn.peek().size, 0);
    link.node.rings_of(link.fifo).word(4) = late;
    ck_assert_uint_eq(link.recv_conn.peek().size, sent.size());
}

TEST(node_link, ll128_waits_for_the_flag_of_every_line) {
    SharedLink link;
    const Bytes sent(4 * Line::payload_bytes, std::byte{7});
    link.send_conn.open(message_of(sent.size(), Protocol::ll128));
    link.recv_conn.open(message_of(sent.size(), Protocol::ll128));
    put(link.send_conn, sent, SIZE_MAX);
    const std::uint64_t late = link.node.rings_of(link.fifo).lines[2].header.exchange(0);
    ck_assert_uint_eq(link.recv_conn.peek().size, 0);
    link.node.rings_of(link.fifo).lines[2].header = late;
    ck_assert_uint_eq(link.recv_conn.peek().size, sent.size());
}

TEST(node_link, refuses_a_header_that_points_beyond_the_fifo) {
    using enum PacketHeader::Encoding;
    for (const auto encoding : {lines, words, cell, slot}) {
        SharedLink link;
        link.recv_conn.open(message_of(SIZE_MAX, Protocol::simple));
        link.fifo.lines[0].header = std::bit_cast<std::uint64_t>(
            PacketHeader{.wrap_count = 1, .encoding = encoding, .kind = {}, .bytes = 1 << 18});
        ck_assert(throws([&] { return link.recv_conn.peek(); }));
    }
}

TEST(node_link, refuses_a_message_of_another_length) {
    for (const auto& [expected, first_piece] : {std::pair{8U, 16U}, {8U, 8U}, {24U, 16U}}) {
        SharedLink link;
        link.send_conn.open(message_of(16, Protocol::ll128));
        link.recv_conn.open(message_of(expected, Protocol::ll128));
        put(link.send_conn, Bytes(16), first_piece);
        ck_assert(throws([&] { return link.recv_conn.peek(); }));
    }
}

TEST(network_link, carries_short_pieces_and_leaves_no_receive_posted) {
    NetworkLink link;
    std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
    for (int i = 0; i < 1000; ++i) {
        stream(link.send_conn, link.recv_conn, random_message(random), random);
        ck_assert(link.wires.quiet());
    }
}

// Another step may still have to read the bytes of the direct buffer that have not arrived.
TEST(network_link, posts_several_receives_into_the_direct_buffer_and_fills_it_in_order) {
    NetworkLink link;
    const Bytes sent(1000, std::byte{7});
    Bytes received(sent.size());
    Message message = message_of(sent.size(), Protocol::simple);
    message.segment = 100;
    link.send_conn.open(message);
    message.direct_buffer = {received.data(), received.size()};
    link.recv_conn.open(message);
    ck_assert_uint_eq(link.fragments.receives.size(), NetworkWindow::fragments);

    for (std::size_t written = 0, read = 0; read < sent.size();) {
        if (written < sent.size()) {
            written += put(link.send_conn, std::span(sent).subspan(written), 30);
        } else {
            (void)link.send_conn.drained();
        }
        ck_assert(std::ranges::count(std::span(received).subspan(written), std::byte{7}) == 0);
        if (const Chunk arrived = link.recv_conn.peek(); arrived.size > 0) {
            ck_assert_ptr_eq(arrived.data, &received[read]);
            link.recv_conn.consume(arrived.size);
            read += arrived.size;
        }
    }
    ck_assert(sent == received);
}

TEST(network_link, joins_small_pieces_while_the_network_is_busy) {
    NetworkLink link;
    const Bytes sent(1000);
    Message message = message_of(sent.size(), Protocol::simple);
    message.segment = 100;
    link.send_conn.open(message);
    std::size_t written = 0;
    while (const std::size_t bytes = put(link.send_conn, std::span(sent).subspan(written), 10)) {
        written += bytes;
    }
    ck_assert_uint_eq(written, NetworkWindow::fragments * message.segment);
    ck_assert_uint_eq(link.fragments.sends.size(), NetworkWindow::fragments);
    ck_assert_uint_eq(link.fragments.sends.front()->memory.size(), 10);
    ck_assert_uint_eq(link.fragments.sends.back()->memory.size(), 100);
    ck_assert_uint_eq(link.rests_of_lines.sends.size(), 1);
}

TEST(network_link, sends_what_it_held_back_with_no_further_commit) {
    NetworkLink link;
    Bytes bytes(1000);
    const Message message = message_of(bytes.size(), Protocol::simple);
    link.send_conn.open(message);
    std::size_t unread = put(link.send_conn, bytes, 10) + put(link.send_conn, bytes, 10);
    link.recv_conn.open(message);
    for (int turn = 0; turn < 10; ++turn) {
        (void)link.send_conn.reserve(1);
        unread -= take(link.recv_conn, bytes, SIZE_MAX);
    }
    ck_assert_uint_eq(unread, 0);
}

TEST(links, take_memory_only_for_the_peers_in_use_in_a_large_communicator) {
    constexpr int ranks = 100'000;
    constexpr int conns = 8;
    Wires wires;
    FakeNetwork network(wires, 7);
    LocalNode node;
    const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    const std::size_t before = heap_bytes();
    Links links(7, ranks, network, node.memory_for({7, 50'007}));
    for (int conn_index = 0; conn_index < conns; ++conn_index) {
        ck_assert_ptr_null(links.node_end<NodeRecvConn>(50'007, conn_index));
        const RecvConn* const near = &links.recv_conn(50'007, conn_index);
        ck_assert(near == links.node_end<NodeRecvConn>(50'007, conn_index));
        const SendConn* const far = &links.send_conn(ranks - 1, conn_index);
        ck_assert(far == &links.send_conn(ranks - 1, conn_index));
        ck_assert_ptr_null(links.node_end<NodeSendConn>(ranks - 1, conn_index));
    }
    ck_assert_uint_lt(heap_bytes() - before, 64 << 10);
}

TEST(shm_region, is_shared_with_the_holder_of_its_handle) {
    const ShmRegion created(8192);
    const ShmRegion attached(created.shm_handle());
    created.bytes()[5000] = std::byte{42};
    ck_assert(attached.bytes().data() != created.bytes().data());
    ck_assert(attached.bytes()[5000] == std::byte{42});
}

TEST(shm_region, refuses_a_wrong_token_and_a_latecomer) {
    auto created = std::make_unique<ShmRegion>(8192);
    const ShmHandle handle = created->shm_handle();
    ShmHandle forged = handle;
    ++forged.token;
    ck_assert(throws([&] { const ShmRegion attached(forged); }));
    created.reset();
    ck_assert(throws([&] { const ShmRegion attached(handle); }));
}

}  // namespace gpu_tuned::test
