#include "transport/network_link.hpp"

#include <algorithm>
#include <utility>

namespace gpu_tuned {

bool NetworkTransfers::abandon() noexcept {
    bool any = false;
    for (Network::Request& request : requests_) {
        if (request != nullptr) {
            network_.abandon(std::exchange(request, nullptr));
            window_.abandon();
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
    return track_ * Network::tags_per_track + (window_.starts_cell(offset) ? 0 : 1);
}

void NetworkTransfers::send(std::size_t number, std::size_t begin, std::size_t end) {
    const Chunk bytes = window_.between(begin, end);
    requests_[number % slots] = network_.send({bytes.data, bytes.size}, peer_, tag_at(begin));
}

void NetworkTransfers::receive(std::size_t number, std::size_t begin) {
    const Chunk room = window_.between(begin, window_.end_of_cell(begin));
    requests_[number % slots] = network_.receive({room.data, room.size}, peer_, tag_at(begin));
}

std::optional<std::size_t> NetworkTransfers::test(std::size_t number) {
    // A test that throws has freed the request.
    const Network::Request request = std::exchange(requests_[number % slots], nullptr);
    const std::optional<std::size_t> length = network_.test(request);
    if (!length) {
        requests_[number % slots] = request;
    }
    return length;
}

void NetworkOutlet::open(const Message& message) {
    transfers_.open(message);
    committed_ = sent_ = delivered_ = 0;
}

Chunk NetworkOutlet::reserve_beyond(std::size_t skipped, std::size_t wanted) {
    progress();
    const NetworkWindow& window = transfers_.window();
    const std::size_t begin = committed_ + skipped;
    if (begin >= window.reach_from(delivered_)) {
        has_waited |= skipped == 0;
        return {};
    }
    const std::size_t bytes = std::min(wanted, window.end_of_cell(begin) - begin);
    return window.is_home() ? Chunk{nullptr, bytes} : window.between(begin, begin + bytes);
}

void NetworkOutlet::commit(std::size_t bytes) {
    committed_ += bytes;
    progress();
}

bool NetworkOutlet::drained() {
    progress();
    if (delivered_ < transfers_.window().message_bytes()) {
        has_waited = true;
        return false;
    }
    transfers_.close();
    return true;
}

// Part of a cell waits while the network is busy anyway, so that small pieces travel together.
void NetworkOutlet::progress() {
    while (oldest_send_ < next_send_ && transfers_.test(oldest_send_)) {
        delivered_ = send_ends_[oldest_send_++ % send_ends_.size()];
    }
    if (sent_ < committed_ &&
        (delivered_ == sent_ || committed_ == transfers_.window().end_of_cell(sent_))) {
        transfers_.send(next_send_, sent_, committed_);
        send_ends_[next_send_++ % send_ends_.size()] = sent_ = committed_;
    }
}

void NetworkInlet::open(const Message& message) {
    transfers_.open(message);
    posted_ = arrived_ = consumed_ = 0;
    post_receives();
}

void NetworkInlet::post_receives() {
    const NetworkWindow& window = transfers_.window();
    for (; posted_ < window.reach_from(consumed_); posted_ = window.end_of_cell(posted_)) {
        transfers_.receive(window.cell_of(posted_), posted_);
    }
}

void NetworkInlet::note_arrivals() {
    const NetworkWindow& window = transfers_.window();
    while (arrived_ < posted_) {
        const std::size_t cell = window.cell_of(arrived_);
        const std::size_t cell_end = window.end_of_cell(arrived_);
        const std::optional<std::size_t> length = transfers_.test(cell);
        if (!length) {
            return;
        }
        arrived_ += *length;
        if (arrived_ < cell_end) {
            transfers_.receive(cell, arrived_);
        }
    }
}

Chunk NetworkInlet::peek_beyond(std::size_t skipped) {
    note_arrivals();
    const NetworkWindow& window = transfers_.window();
    const std::size_t begin = consumed_ + skipped;
    has_waited |= consumed_ == arrived_;
    return begin < arrived_ ? window.between(begin, std::min(arrived_, window.end_of_cell(begin)))
                            : Chunk{};
}

void NetworkInlet::consume(std::size_t bytes) {
    consumed_ += bytes;
    if (consumed_ < transfers_.window().message_bytes()) {
        post_receives();
    } else {
        transfers_.close();
    }
}

}  // namespace gpu_tuned
