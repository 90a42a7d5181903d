#include "transport/net/network_link.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace gpu_tuned {
namespace {

constinit std::atomic<int> long_packets_kept = 0;

}  // namespace

NetworkTransfers::~NetworkTransfers() {
    abandon();
    if (keeps_long_packet_) {
        --long_packets_kept;
    }
}

// Every call's first receive needs a long packet, and the pool takes a twentieth of a short call.
// So a few of the process's links keep theirs.
void NetworkTransfers::release_long_packet() {
    constexpr int most_kept = 16;
    int kept = long_packets_kept.load(std::memory_order_relaxed);
    keeps_long_packet_ =
        receives_ && kept < most_kept && long_packets_kept.compare_exchange_strong(kept, kept + 1);
    if (!keeps_long_packet_) {
        packet_ = {};
    }
}

bool NetworkTransfers::is_sending() const {
    return !receives_ && requests_ != decltype(requests_){};
}

bool NetworkTransfers::abandon() noexcept {
    bool any = false;
    for (Network::Request& request : requests_) {
        if (request != nullptr) {
            if (receives_) {
                network_.cancel(request);
            }
            network_.abandon(std::exchange(request, nullptr));
            window_.abandon();
            packet_.abandon();
            any = true;
        }
    }
    return any;
}

bool NetworkTransfers::withdraw() noexcept {
    bool all = true;
    for (Network::Request& request : requests_) {
        if (request != nullptr && network_.withdraw(request)) {
            request = nullptr;
        }
        all = all && request == nullptr;
    }
    return all;
}

int NetworkTransfers::tag_at(std::size_t offset) const {
    return first_tag() + (window_.starts_fragment(offset) ? 0 : 1);
}

void NetworkTransfers::send(std::size_t number, std::size_t begin, std::size_t end) {
    const Chunk bytes = window_.between(begin, end);
    requests_[number % slots] = network_.send({bytes.data, bytes.size}, peer_, tag_at(begin));
}

void NetworkTransfers::receive(std::size_t number, std::size_t begin) {
    const Chunk room = window_.between(begin, window_.end_of_fragment(begin));
    requests_[number % slots] = network_.receive({room.data, room.size}, peer_, tag_at(begin));
}

std::size_t NetworkSendConn::most_eager_payload(std::size_t eager_limit) {
    return std::min(eager_limit - std::min(eager_limit, MessageHeader::most_bytes),
                    most_network_packet_bytes);
}

// The second part makes way for the header.
[[gnu::noinline]] void NetworkSendConn::send_split_packet(std::size_t bytes) {
    const std::size_t first = most_eager_bytes_;
    std::byte* cut = transfers_.packet() + first;
    std::byte* rest = cut + MessageHeader::most_bytes;
    std::memmove(rest, cut, bytes - first);
    transfers_.send_packet(0, write_header(first, bytes, true));
    transfers_.send_rest({rest, bytes - first});
}

void NetworkSendConn::open(const Message& message) {
    transfers_.open(message);
    committed_ = sent_ = delivered_ = 0;
}

Chunk NetworkSendConn::reserve_beyond(std::size_t skipped, std::size_t wanted) {
    progress();
    const NetworkWindow& window = transfers_.window();
    const std::size_t begin = committed_ + skipped;
    if (begin >= window.reach_from(delivered_)) {
        has_waited |= skipped == 0;
        return {};
    }
    const std::size_t bytes = std::min(wanted, window.end_of_fragment(begin) - begin);
    return window.is_direct_buffer() ? Chunk{nullptr, bytes} : window.between(begin, begin + bytes);
}

void NetworkSendConn::commit(std::size_t bytes) {
    committed_ += bytes;
    progress();
}

bool NetworkSendConn::drained() {
    progress();
    if (delivered_ < transfers_.window().message_bytes()) {
        has_waited = true;
        return false;
    }
    transfers_.close();
    return true;
}

// Part of a fragment waits while the network is busy anyway, so that small pieces travel together.
void NetworkSendConn::progress() {
    while (oldest_send_ < next_send_ && transfers_.has_ended(oldest_send_)) {
        delivered_ = send_ends_[oldest_send_++ % send_ends_.size()];
    }
    while (sent_ < committed_) {
        const std::size_t fragment_end = transfers_.window().end_of_fragment(sent_);
        std::size_t end = std::min(committed_, fragment_end);
        if (oldest_send_ < next_send_ && (end < fragment_end || transfers_.may_reorder())) {
            return;
        }
        if (epoch_ != matching_.epoch) {
            end = send_header(end);
        } else {
            transfers_.send(next_send_, sent_, end);
        }
        send_ends_[next_send_++ % send_ends_.size()] = sent_ = end;
    }
}

// Returns how much of the message has gone with it: up to `end`, or nothing.
std::size_t NetworkSendConn::send_header(std::size_t end) {
    const NetworkWindow& window = transfers_.window();
    const std::size_t bytes = end <= most_eager_bytes_ && window.is_in_host_memory() ? end : 0;
    std::byte* packet = reserve_packet(bytes);
    if (bytes > 0) {
        std::memcpy(packet, window.between(0, bytes).data, bytes);
    }
    transfers_.send_packet(next_send_, write_header(bytes, window.message_bytes()));
    return bytes;
}

void NetworkRecvConn::open(const Message& message) {
    message_ = message;
    posted_ = arrived_ = consumed_ = 0;
    if (packet_ == Packet::none && epoch_ == matching_.epoch) {
        packet_bytes_ = 0;
        transfers_.open(message);
        post_receives();
        return;
    }
    if (packet_ == Packet::none) {
        post_packet(message.bytes);
    }
    // Or the header's timing would decide how many windows a call holds at once, and a later call
    // might have to pin more memory than the first.
    if (message.copier != nullptr && message.bytes > most_network_packet_bytes) {
        transfers_.open(message);
    }
}

// A packet that has come all the same stays for the next message.
bool NetworkRecvConn::rewind() {
    transfers_.close_window();
    if (packet_ == Packet::posted) {
        transfers_.cancel(0);
        packet_ = Packet::cancelled;
    }
    return packet_ == Packet::none || has_packet();
}

bool NetworkRecvConn::post_rest_of_packet() {
    const std::size_t bytes = header_.message_bytes();
    if (bytes > most_network_packet_bytes || bytes <= packet_bytes_) {
        refuse_header();
    }
    transfers_.receive_rest({transfers_.packet() + packet_bytes_, bytes - packet_bytes_});
    packet_ = Packet::split;
    return has_packet();
}

void NetworkRecvConn::refuse_header() {
    packet_ = Packet::none;
    throw MessageMismatch(transfers_.peer(), "sent a message that has a damaged header");
}

// Only now are the receives posted that point into the message's direct buffer.
bool NetworkRecvConn::begin_with_packet() {
    if (packet_ != Packet::accepted && !(has_packet() && accept_packet())) {
        return false;
    }
    const std::size_t sent = has_header_ ? header_.message_bytes() : message_.bytes;
    if (sent != message_.bytes) [[unlikely]] {
        matching_.check_length(transfers_.peer(), sent, message_.bytes);
        shortfall = message_.bytes - sent;
        message_.bytes = sent;
    }
    if (sent == 0 || packet_bytes_ > sent) {
        refuse_header();
    }
    packet_ = Packet::none;
    posted_ = arrived_ = packet_bytes_;
    if (posted_ < message_.bytes) {
        transfers_.open(message_);
        post_receives();
    }
    return true;
}

void NetworkRecvConn::post_receives() {
    const NetworkWindow& window = transfers_.window();
    while (posted_ < message_.bytes && posted_ < window.reach_from(consumed_)) {
        transfers_.receive(window.fragment_of(posted_), posted_);
        posted_ = window.end_of_fragment(posted_);
    }
}

void NetworkRecvConn::note_arrivals() {
    const NetworkWindow& window = transfers_.window();
    while (arrived_ < posted_) {
        const std::size_t fragment = window.fragment_of(arrived_);
        const std::size_t fragment_end = window.end_of_fragment(arrived_);
        const std::size_t length = transfers_.test(fragment);
        if (length == Network::pending) {
            return;
        }
        arrived_ += length;
        if (arrived_ < fragment_end) {
            transfers_.receive(fragment, arrived_);
        }
    }
}

Chunk NetworkRecvConn::peek_beyond(std::size_t skipped) {
    if (packet_ != Packet::none && !begin_with_packet()) {
        has_waited = true;
        return {};
    }
    note_arrivals();
    const NetworkWindow& window = transfers_.window();
    const std::size_t begin = consumed_ + skipped;
    if (begin < packet_bytes_) {
        return {transfers_.packet() + begin, packet_bytes_ - begin};
    }
    has_waited |= consumed_ == arrived_;
    return begin < arrived_
               ? window.between(begin, std::min(arrived_, window.end_of_fragment(begin)))
               : Chunk{};
}

void NetworkRecvConn::consume(std::size_t bytes) {
    consumed_ += bytes;
    if (consumed_ < message_.bytes) {
        post_receives();
    } else {
        transfers_.close();
    }
}

}  // namespace gpu_tuned
