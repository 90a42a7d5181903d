// The link between ranks that share no memory.
//
// A fragment of the message usually travels as one message of the network, and the receiver keeps a
// receive posted for each fragment of its window. A sender that has only part of a fragment may
// have to send that, since its peers may need it before the rest can come. What remains of the
// fragment then follows under a second tag, so the receives of the later fragments still get their
// own bytes, and can point straight into the message's direct buffer.
//
// The first message of a call has a header, which identifies the call and gives the message's
// length. A short first piece is copied in beside the header, and the two travel as one packet.
// One that the network would not send eagerly is not worth copying, and follows at once.
//
// A short message of host bytes need not be opened at either end: it is written into a packet, and
// read from one. The other end need not take the same way. If the packet is a little too long to be
// sent eagerly, it is split in two, which spares it the round trip of a rendezvous.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "transport/link/link.hpp"
#include "transport/net/message_header.hpp"
#include "transport/net/network.hpp"
#include "transport/net/network_window.hpp"

namespace gpu_tuned {

// Of a message, in one packet. On TCP, copying that much at both ends costs as much as a message.
inline constexpr std::size_t most_network_packet_bytes = std::size_t{32} << 10;

// The sends or receives that one end of a link has under way in its window.
class NetworkTransfers {
public:
    // One for each fragment, one for the first part of a cut fragment, and one for a header.
    static constexpr std::size_t slots = NetworkWindow::fragments + 2;

    NetworkTransfers(Network& network, int peer, int conn_index, bool receives)
        : network_(network), peer_(peer), conn_index_(conn_index), receives_(receives) {}
    NetworkTransfers(const NetworkTransfers&) = delete;
    NetworkTransfers& operator=(const NetworkTransfers&) = delete;
    ~NetworkTransfers();

    void open(const Message& message) { window_.open(message, network_.reaches_gpus()); }
    void close_window() { window_.close(); }
    void close() {
        close_window();
        release_packet();
    }
    [[nodiscard]] int peer() const { return peer_; }
    [[nodiscard]] bool is_sending() const;
    [[nodiscard]] bool may_reorder() const { return network_.may_reorder(); }
    [[nodiscard]] const NetworkWindow& window() const { return window_; }

    // A transfer's number is the caller's choice, and distinct modulo `slots`.
    void send(std::size_t number, std::size_t begin, std::size_t end);
    // Of the bytes from `begin` to the end of its fragment, or fewer.
    void receive(std::size_t number, std::size_t begin);
    // The same for the message's first bytes, which lie in packet().
    void send_packet(std::size_t number, std::size_t length) {
        requests_[number % slots] = network_.send({packet(), length}, peer_, first_tag());
    }
    void receive_packet(std::size_t most_bytes) {
        requests_[0] = network_.receive({make_packet(most_bytes), most_bytes}, peer_, first_tag());
    }
    // Of the second part of a split packet.
    void send_rest(std::span<const std::byte> rest) {
        requests_[1] = network_.send(rest, peer_, first_tag() + 1);
    }
    void receive_rest(std::span<std::byte> room) {
        requests_[0] = network_.receive(room, peer_, first_tag() + 1);
    }
    [[nodiscard]] bool has_ended(std::size_t number) {
        return requests_[number % slots] == nullptr || test(number) != Network::pending;
    }
    [[nodiscard]] std::byte* packet() const { return packet_.data(); }
    std::byte* make_packet(std::size_t bytes) {
        if (packet_.size() < bytes) {
            packet_ = HostBuffer(bytes);
        }
        return packet();
    }
    void release_packet() {
        constexpr std::size_t most_kept_bytes = 1024;  // which spares a short send the pool's lock
        if (packet_.size() > most_kept_bytes && !keeps_long_packet_) {
            release_long_packet();
        }
    }
    // As Network's.
    void wait_briefly(std::size_t number) { network_.wait_briefly(requests_[number % slots]); }
    [[nodiscard]] std::size_t test(std::size_t number) {
        // A test that throws has freed the request.
        const Network::Request request = std::exchange(requests_[number % slots], nullptr);
        const std::size_t length = network_.test(request, peer_);
        if (length == Network::pending) {
            requests_[number % slots] = request;
        }
        return length;
    }
    void cancel(std::size_t number) { network_.cancel(requests_[number % slots]); }

    // As Links::abandon_transfers() and Links::withdraw_transfers().
    bool abandon() noexcept;
    [[nodiscard]] bool withdraw() noexcept;

private:
    void release_long_packet();
    [[nodiscard]] int first_tag() const { return conn_index_ * Network::tags_per_conn; }
    [[nodiscard]] int tag_at(std::size_t offset) const;

    Network& network_;
    int peer_;
    int conn_index_;
    bool receives_;
    bool keeps_long_packet_ = false;
    NetworkWindow window_;
    HostBuffer packet_;
    std::array<Network::Request, slots> requests_{};
};

class NetworkSendConn final : public SendConn {
public:
    NetworkSendConn(Network& network, int peer, int conn_index, const Matching& matching)
        : matching_(matching),
          most_eager_bytes_(most_eager_payload(network.eager_limit(peer))),
          transfers_(network, peer, conn_index, false) {}

    void open(const Message& message) override;
    [[nodiscard]] Chunk reserve(std::size_t wanted) override { return reserve_beyond(0, wanted); }
    [[nodiscard]] Chunk reserve_beyond(std::size_t skipped, std::size_t wanted) override;
    void commit(std::size_t bytes) override;
    [[nodiscard]] bool drained() override;
    [[nodiscard]] bool rewind() override {
        transfers_.close();
        return true;
    }

    // For a message of host bytes that is one packet, and so need not be opened. The next message
    // must wait until the packet has left.
    [[nodiscard]] std::byte* reserve_packet(std::size_t bytes) {
        return transfers_.make_packet(bytes + MessageHeader::most_bytes);
    }
    void commit_packet(std::size_t bytes) {
        if (epoch_ == matching_.epoch) {
            transfers_.send_packet(0, bytes);
        } else if (bytes <= most_eager_bytes_ || bytes > 2 * most_eager_bytes_) {
            transfers_.send_packet(0, write_header(bytes, bytes));
        } else {
            send_split_packet(bytes);
        }
    }
    [[nodiscard]] bool packet_has_left() {
        if (!transfers_.has_ended(0) || !transfers_.has_ended(1)) {
            has_waited = true;
            return false;
        }
        transfers_.release_packet();
        return true;
    }

    [[nodiscard]] NetworkTransfers& transfers() { return transfers_; }

private:
    static std::size_t most_eager_payload(std::size_t eager_limit);
    // Returns the packet's length.
    std::size_t write_header(std::size_t payload, std::size_t message_bytes,
                             bool is_split = false) {
        epoch_ = matching_.epoch;
        return header_.write(transfers_.packet(), payload, matching_, message_bytes, is_split);
    }
    void send_split_packet(std::size_t bytes);
    void progress();
    [[nodiscard]] std::size_t send_header(std::size_t end);

    const Matching& matching_;
    std::uint64_t epoch_ = 0;  // of the latest header
    MessageHeader header_;
    std::size_t most_eager_bytes_;  // beside a header
    NetworkTransfers transfers_;
    // How far the message has got. None is ahead of the one before it.
    std::size_t committed_ = 0;
    std::size_t sent_ = 0;
    std::size_t delivered_ = 0;

    std::size_t oldest_send_ = 0;
    std::size_t next_send_ = 0;
    std::array<std::size_t, NetworkTransfers::slots> send_ends_{};
};

class NetworkRecvConn final : public RecvConn {
public:
    NetworkRecvConn(Network& network, int peer, int conn_index, Matching& matching)
        : matching_(matching), transfers_(network, peer, conn_index, true) {}

    void open(const Message& message) override;
    [[nodiscard]] Chunk peek() override { return peek_beyond(0); }
    [[nodiscard]] Chunk peek_beyond(std::size_t skipped) override;
    void consume(std::size_t bytes) override;
    [[nodiscard]] bool rewind() override;

    // For a message of host bytes that is one packet, and so need not be opened. Empty until it is
    // here. If its length is not `bytes`, it is something else, and stays for open().
    [[nodiscard]] std::optional<std::span<const std::byte>> expect_packet(std::size_t bytes,
                                                                          bool may_wait = false) {
        if (packet_ == Packet::none) {
            post_packet(bytes);
        }
        if (may_wait && packet_ == Packet::posted) {
            transfers_.wait_briefly(0);
        }
        if (packet_ != Packet::accepted) {
            if (!has_packet()) {
                has_waited = true;
                return std::nullopt;
            }
            if (packet_bytes_ != bytes || (has_header_ && header_.message_bytes() != bytes)) {
                return std::span<const std::byte>{};
            }
            if (!accept_packet()) {
                has_waited = true;
                return std::nullopt;
            }
        }
        return std::span(transfers_.packet(), bytes);
    }
    void release_packet() {
        packet_ = Packet::none;
        transfers_.release_packet();
    }

    // For Links::check_waiting_messages().
    void expect_header() {
        if (packet_ == Packet::none) {
            post_packet(0);
        }
    }
    void show_header() {
        if (packet_ != Packet::none && has_packet()) {
            matching_.check_unexpected(transfers_.peer(), header_.match_bits(), header_.envelope());
        }
    }

    [[nodiscard]] NetworkTransfers& transfers() { return transfers_; }

private:
    enum class Packet : std::uint8_t { none, posted, cancelled, split, arrived, accepted };

    // One with a header needs room for what any call may send, since it need not be this rank's.
    void post_packet(std::size_t message_bytes) {
        has_header_ = epoch_ != matching_.epoch;
        transfers_.receive_packet(
            has_header_ ? most_network_packet_bytes + MessageHeader::most_bytes : message_bytes);
        packet_ = Packet::posted;
    }
    // False while its receive is under way.
    [[nodiscard]] bool has_packet() {
        if (packet_ >= Packet::arrived) {
            return true;
        }
        const std::size_t length = transfers_.test(0);
        return length != Network::pending && note_packet(length);
    }
    [[nodiscard]] bool note_packet(std::size_t length) {
        if (packet_ != Packet::posted) [[unlikely]] {
            if (packet_ == Packet::split) {
                packet_bytes_ += length;
                packet_ = Packet::arrived;
                return true;
            }
            if (length == 0) {
                release_packet();
                return true;
            }
        }
        const std::size_t payload =
            has_header_ ? header_.read({transfers_.packet(), length}) : length;
        if (payload == MessageHeader::damaged) [[unlikely]] {
            refuse_header();
        }
        packet_bytes_ = payload;
        if (has_header_ && header_.is_split()) [[unlikely]] {
            return post_rest_of_packet();
        }
        packet_ = Packet::arrived;
        return true;
    }
    [[nodiscard]] bool post_rest_of_packet();
    [[noreturn]] void refuse_header();
    [[nodiscard]] bool accept_packet() {
        if (has_header_ && !header_.is_of(matching_) &&
            !matching_.check_call(transfers_.peer(), header_.match_bits(), &header_.envelope())) {
            return false;
        }
        packet_ = Packet::accepted;
        matching_.has_received = true;
        epoch_ = matching_.epoch;
        return true;
    }
    [[nodiscard]] bool begin_with_packet();
    void post_receives();
    void note_arrivals();

    Matching& matching_;
    std::uint64_t epoch_ = 0;       // of the latest header
    Packet packet_ = Packet::none;  // with which the next message begins
    bool has_header_ = false;
    std::size_t packet_bytes_ = 0;  // of the message
    MessageHeader header_;
    Message message_;
    NetworkTransfers transfers_;  // numbered by their fragments
    // How far the message has got. None is ahead of the one before it.
    std::size_t posted_ = 0;
    std::size_t arrived_ = 0;
    std::size_t consumed_ = 0;
};

}  // namespace gpu_tuned
