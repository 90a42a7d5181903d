// Pairs receives with messages, and placeholders with what they stand for.
//
// A receive that the PML holds needs host memory for the longest message that could match it. So a
// receive into GPU memory is posted here, and takes its message by a matched probe. A later receive
// into host memory has to wait here too if one message could match both.
#pragma once

#include <atomic>
#include <list>
#include <map>

#include "bridge/reference.hpp"
#include "p2p/receiver.hpp"

namespace gpu_tuned::p2p {

class Matching {
public:
    Matching(const Pml& pml, Receiver& receiver, std::pmr::memory_resource& nodes);

    void post(Receive::Pointer receive);
    void cancel(const void* owner);
    // It needs no lock: a receive that another thread is posting has no order with this thread's.
    [[nodiscard]] bool has_posted() const { return has_posted_.load(std::memory_order_relaxed); }
    [[nodiscard]] bool overlaps_posted(const gpu_tuned_match& from) const;
    // Probes for a few of the posted receives. True if one has matched.
    bool advance();

    // As the PML's, but it finds no message that is for a posted receive.
    [[nodiscard]] std::optional<gpu_tuned_arrival> probe(const gpu_tuned_match& from,
                                                         void** message);

    // These are for a placeholder that has arrived. Its RTS was sent first, so they wait for that.
    [[nodiscard]] std::size_t length_of_next(Peer peer, int tag);
    [[nodiscard]] Rts claim(Peer peer, int tag, SendId id);
    // Receives the placeholder that a probe has just found. `message` is null unless it matched it.
    [[nodiscard]] Rts claim(Peer peer, int tag, void* message);

    [[nodiscard]] bool is_idle() const { return posted_.empty(); }

private:
    using Posted = std::pmr::list<Receive::Pointer>;

    // Those that have been received ahead of the one that was wanted.
    struct UnclaimedRts {
        Reference communicator;
        std::pmr::list<Rts> in_order;
    };

    Posted::iterator first_posted_for(void* communicator, const gpu_tuned_arrival& arrival);
    bool try_match(Posted::iterator entry);
    void hand_over(Posted::iterator entry, const gpu_tuned_arrival& arrival, void* message);
    Receive::Pointer take(Posted::iterator entry);
    std::pmr::list<Rts>::iterator find_rts(Peer peer, int tag, SendId id);

    const Pml& pml_;
    Receiver& receiver_;
    std::pmr::memory_resource& nodes_;
    Posted posted_;
    Posted::iterator next_to_probe_ = posted_.end();
    std::atomic<bool> has_posted_ = false;
    std::pmr::map<Peer, UnclaimedRts> unclaimed_;
};

}  // namespace gpu_tuned::p2p
