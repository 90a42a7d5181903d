#include "transport/links.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "common/renew.hpp"
#include "transport/net/network_link.hpp"

namespace gpu_tuned {
namespace {

PeerId reserve_peer_ids(int count) {
    static constinit std::atomic<PeerId> next = 0;
    return next.fetch_add(count, std::memory_order_relaxed);
}

}  // namespace

Links::Links(int rank, int ranks, Network& network, NodeMemory node, Matching* matching)
    : rank_(rank),
      ranks_(ranks),
      first_peer_id_(reserve_peer_ids(ranks)),
      matching_(matching != nullptr ? *matching : own_matching_),
      network_(network),
      node_(std::move(node)),
      geometry_(FifoGeometry::for_peers(static_cast<int>(node_.ranks.size()) - 1)) {}

Fifo& Links::fifo(int sender, int receiver, int conn_index) const {
    const auto index_on_node = [&](int rank) {
        return std::ranges::lower_bound(node_.ranks, rank) - node_.ranks.begin();
    };
    return node_.fifos.between(index_on_node(sender), index_on_node(receiver), conn_index);
}

const Links::Ends& Links::sparse_ends(std::size_t index) const noexcept {
    static constinit const Ends none;
    const auto found = sparse_ends_.find(index);
    return found == sparse_ends_.end() ? none : found->second;
}

Links::Ends& Links::ends(int peer, int conn_index) {
    constexpr int most_ranks_in_table = 512;
    if (ranks_ > most_ranks_in_table) {
        return sparse_ends_[index_of(peer, conn_index)];
    }
    if (index_of(peer, conn_index) >= ends_.size()) {
        ends_.resize(index_of(0, conn_index + 1));
    }
    return ends_[index_of(peer, conn_index)];
}

RecvConn& Links::recv_conn(int peer, int conn_index) {
    Ends& link = ends(peer, conn_index);
    if (link.recv_conn) {
        return *link.recv_conn;
    }
    if (shares_memory_with(peer)) {
        link.recv_conn.reset(std::get<NodeRecvConn*>(link.on_node) =
                                 new NodeRecvConn(fifo(peer, rank_, conn_index), *node_.slots, peer,
                                                  matching_, id_of(peer), node_.ipc_min_bytes));
    } else {
        auto recv_conn = std::make_unique<NetworkRecvConn>(network_, peer, conn_index, matching_);
        transfers_.push_back(&recv_conn->transfers());
        link.recv_conn = std::move(recv_conn);
    }
    all_ends_.emplace_back(peer, link.recv_conn.get());
    return *link.recv_conn;
}

SendConn& Links::send_conn(int peer, int conn_index) {
    Ends& link = ends(peer, conn_index);
    if (link.send_conn) {
        return *link.send_conn;
    }
    if (shares_memory_with(peer)) {
        link.send_conn.reset(std::get<NodeSendConn*>(link.on_node) = new NodeSendConn(
                                 fifo(rank_, peer, conn_index), *node_.slots, geometry_,
                                 node_.ipc_min_bytes, matching_, id_of(peer)));
    } else {
        auto send_conn = std::make_unique<NetworkSendConn>(network_, peer, conn_index, matching_);
        transfers_.push_back(&send_conn->transfers());
        link.send_conn = std::move(send_conn);
    }
    all_ends_.emplace_back(peer, link.send_conn.get());
    return *link.send_conn;
}

void Links::forget_waits() {
    for (const auto& [peer, end] : all_ends_) {
        end->has_waited = false;
    }
}

void Links::give_up_on_readers() {
    for (const auto& [peer, end] : all_ends_) {
        if (auto* sender = dynamic_cast<NodeSendConn*>(end)) {
            sender->writer().give_up_on_reader();
        }
    }
}

void Links::restart() noexcept {
    for (std::size_t index = 0; index < ends_.size(); ++index) {
        const auto [receiver, sender] = ends_[index].on_node;
        const auto peer = static_cast<int>(index % ranks_);
        if (receiver != nullptr) {
            renew(*receiver, receiver->fifo(), *node_.slots, peer, matching_, id_of(peer),
                  node_.ipc_min_bytes);
        }
        if (sender != nullptr) {
            renew(*sender, sender->writer().fifo(), *node_.slots, geometry_, node_.ipc_min_bytes,
                  matching_, id_of(peer));
        }
    }
}

bool Links::rewind() {
    bool all = true;
    for (const auto& [peer, end] : all_ends_) {
        all = end->rewind() && all;
    }
    return all;
}

// No receive is posted unless it has its message, since nothing might cancel it.
void Links::check_waiting_messages(int conns) {
    for (int conn_index = 0; conn_index < conns; ++conn_index) {
        const int tag = conn_index * Network::tags_per_conn;
        const bool any_waits = network_.probe(Network::any_source, tag);
        for (int peer = 0; any_waits && peer < ranks_; ++peer) {
            if (peer != rank_ && !shares_memory_with(peer) && network_.probe(peer, tag)) {
                dynamic_cast<NetworkRecvConn&>(recv_conn(peer, conn_index)).expect_header();
            }
        }
    }
    for (const auto& [peer, end] : all_ends_) {
        if (auto* receiver = dynamic_cast<NetworkRecvConn*>(end)) {
            receiver->show_header();
        }
    }
}

std::set<int> Links::pending_receivers() const {
    std::set<int> peers;
    for (const NetworkTransfers* end : transfers_) {
        if (end->is_sending()) {
            peers.insert(end->peer());
        }
    }
    return peers;
}

bool Links::recall_buffers() noexcept {
    bool all = true;
    for (const auto& [peer, end] : all_ends_) {
        all = end->recall_buffer() && all;
    }
    return all;
}

bool Links::abandon_transfers() noexcept {
    while (!recall_buffers()) {
        std::this_thread::yield();
    }
    bool any = false;
    for (NetworkTransfers* end : transfers_) {
        any = end->abandon() || any;
    }
    return any;
}

bool Links::withdraw_transfers() noexcept {
    bool all = recall_buffers();
    for (NetworkTransfers* end : transfers_) {
        all = end->withdraw() && all;
    }
    return all;
}

void Links::unmap() noexcept {
    for (const auto& [peer, end] : all_ends_) {
        end->unmap();
    }
}

}  // namespace gpu_tuned
