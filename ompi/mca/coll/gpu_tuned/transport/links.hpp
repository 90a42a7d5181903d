#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "transport/net/network.hpp"
#include "transport/node_link.hpp"
#include "transport/shm/fifo_table.hpp"
#include "transport/shm/pinned_windows.hpp"

namespace gpu_tuned {

class NetworkTransfers;

// The shared memory among a context's ranks on one node.
struct NodeMemory {
    std::vector<int> ranks;  // ascending; none without shared memory
    FifoTable fifos;
    SlotPool* slots = nullptr;
    PinnedWindows* pinned = nullptr;
    std::size_t ipc_min_bytes = 0;
};

// One rank's links to its peers, each made when it is first used. A link goes through the node's
// memory if that serves the peer, and over the network otherwise.
class Links {
public:
    // `matching` must outlive them. Without one they have their own.
    Links(int rank, int ranks, Network& network, NodeMemory node = {},
          Matching* matching = nullptr);
    Links(const Links&) = delete;
    Links& operator=(const Links&) = delete;

    [[nodiscard]] Matching& matching() const { return matching_; }

    [[nodiscard]] RecvConn& recv_conn(int peer, int conn_index);
    [[nodiscard]] SendConn& send_conn(int peer, int conn_index);

    // The NodeRecvConn or NodeSendConn, if it has been made and is within the node; else null.
    template <class End>
    [[nodiscard]] End* node_end(int peer, int conn_index) const {
        const std::size_t index = index_of(peer, conn_index);
        return std::get<End*>((index < ends_.size() ? ends_[index] : sparse_ends(index)).on_node);
    }

    [[nodiscard]] std::size_t largest_packet(Protocol protocol) const {
        return geometry_.largest_packet(protocol);
    }

    [[nodiscard]] bool shares_memory_with(int peer) const {
        return std::ranges::binary_search(node_.ranks, peer);
    }

    // Where `gpu` can reach a piece that lies in the node's shared memory. Null for any other
    // memory, or if it cannot.
    [[nodiscard]] std::byte* address_on(device::Gpu& gpu, const std::byte* piece) const {
        return node_.pinned == nullptr ? nullptr : node_.pinned->address_on(gpu, piece);
    }

    // As SlotPool::prefetch_next(), once a link has used a slot.
    void prefetch_slot(std::size_t bytes) const { node_.slots->prefetch_next(bytes); }

    // If so, bytes move only while the network is being driven.
    [[nodiscard]] bool uses_network() const { return !transfers_.empty(); }

    // The peer of each link that has kept this rank waiting since forget_waits().
    template <class Visit>
    void for_each_awaited(Visit visit) const {
        for (const auto& [peer, end] : all_ends_) {
            if (end->has_waited) {
                visit(peer);
            }
        }
    }
    void forget_waits();
    // For a wait outside the links.
    void note_wait_for(int peer) { recv_conn(peer, 0).has_waited = true; }

    // Once the region is marked as aborted: frees the slots that peers have not read.
    void give_up_on_readers();

    // Puts new ends in the place of all, for FIFOs that will be cleared before they are used again.
    // None may be on the network.
    void restart() noexcept;

    // As LinkEnd's, for all of them.
    [[nodiscard]] bool rewind();

    // Shows the matching the first message from each peer on the network, also from those that the
    // call does not expect one of. The links keep them. Only before the call has received anything.
    void check_waiting_messages(int conns);

    // The peers to which a send over the network is under way.
    [[nodiscard]] std::set<int> pending_receivers() const;

    // Two ways to end what a failed call has left with the network. Both also keep the peers on the
    // node away from its buffers. No link is of use afterwards.
    //
    // Gives it all up at once. True if there was any: the network may then still touch the direct
    // buffers of those messages, and their staging memory is never handed out again.
    bool abandon_transfers() noexcept;
    // As Network::withdraw(). Until it has returned true, these links and the direct buffers of
    // their messages must stay in place.
    [[nodiscard]] bool withdraw_transfers() noexcept;
    // As LinkEnd's, for all of them. A failed context may last until its peers have finalized.
    void unmap() noexcept;

private:
    struct Ends {
        std::unique_ptr<RecvConn> recv_conn;
        std::unique_ptr<SendConn> send_conn;
        std::tuple<NodeRecvConn*, NodeSendConn*> on_node;  // the same, if they are of that type
    };

    [[nodiscard]] std::size_t index_of(int peer, int conn_index) const {
        return static_cast<std::size_t>(conn_index) * ranks_ + peer;
    }
    [[nodiscard]] PeerId id_of(int peer) const { return first_peer_id_ + peer; }
    [[nodiscard]] bool recall_buffers() noexcept;
    Ends& ends(int peer, int conn_index);
    [[nodiscard, gnu::cold, gnu::pure]] const Ends& sparse_ends(std::size_t index) const noexcept;
    [[nodiscard]] Fifo& fifo(int sender, int receiver, int conn_index) const;

    int rank_;
    int ranks_;
    PeerId first_peer_id_;  // no other context has the same, as its ranks may be other processes
    Matching own_matching_;
    Matching& matching_;
    Network& network_;
    NodeMemory node_;
    FifoGeometry geometry_;
    // By index_of(). A table is quicker, but a rank of a large communicator talks to few others.
    std::vector<Ends> ends_;
    std::unordered_map<std::size_t, Ends> sparse_ends_;
    std::vector<std::pair<int, LinkEnd*>> all_ends_;
    std::vector<NetworkTransfers*> transfers_;  // of each end of a network link
};

}  // namespace gpu_tuned
