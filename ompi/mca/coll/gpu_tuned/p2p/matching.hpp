// Pairs receives with messages.
//
// A receive that the PML holds needs host memory for the longest message that could match it. So a
// receive into GPU memory is posted here, and takes its message by a matched probe. A later receive
// into host memory has to wait here too if one message could match both.
#pragma once

#include <atomic>
#include <list>
#include <map>

#include "p2p/receiver.hpp"
#include "p2p/rts_queue.hpp"

namespace gpu_tuned::p2p {

class Matching {
public:
    Matching(const Pml& pml, RtsQueue& rts_queue, Receiver& receiver,
             std::pmr::memory_resource& nodes);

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

    [[nodiscard]] bool is_idle() const { return posted_.empty(); }

private:
    using Posted = std::pmr::list<Receive::Pointer>;

    Posted::iterator first_posted_for(void* communicator, const gpu_tuned_arrival& arrival);
    bool try_next_source();
    bool try_in_rotation();
    bool try_match(Posted::iterator entry);
    void hand_over(Posted::iterator entry, const gpu_tuned_arrival& arrival, void* message);
    Receive::Pointer take(Posted::iterator entry);

    const Pml& pml_;
    RtsQueue& rts_queue_;
    Receiver& receiver_;
    Posted posted_;
    Posted::iterator next_to_probe_ = posted_.end();
    std::pmr::map<Peer, int> posted_from_;  // how many; the rank may be the wildcard
    Peer last_source_;
    std::atomic<bool> has_posted_ = false;
};

}  // namespace gpu_tuned::p2p
