#include "p2p/matching.hpp"

#include <algorithm>
#include <cstring>

namespace gpu_tuned::p2p {
namespace {

bool overlap(const gpu_tuned_match& one, const gpu_tuned_match& other) {
    static_assert(int{GPU_TUNED_ANY_SOURCE} == int{GPU_TUNED_ANY_TAG});
    const auto agree = [](int first, int second) {
        return first == second || first == GPU_TUNED_ANY_TAG || second == GPU_TUNED_ANY_TAG;
    };
    return one.communicator == other.communicator && agree(one.peer, other.peer) &&
           agree(one.tag, other.tag);
}

}  // namespace

Matching::Matching(const Pml& pml, Receiver& receiver, std::pmr::memory_resource& nodes)
    : pml_(pml), receiver_(receiver), nodes_(nodes), posted_(&nodes), unclaimed_(&nodes) {}

void Matching::post(Receive::Pointer receive) {
    posted_.push_back(std::move(receive));
    has_posted_.store(true, std::memory_order_relaxed);
}

Receive::Pointer Matching::take(Posted::iterator entry) {
    Receive::Pointer receive = std::move(*entry);
    next_to_probe_ = next_to_probe_ == entry ? std::next(entry) : next_to_probe_;
    posted_.erase(entry);
    has_posted_.store(!posted_.empty(), std::memory_order_relaxed);
    return receive;
}

void Matching::cancel(const void* owner) {
    const auto entry = std::ranges::find(posted_, owner, &Receive::owner);
    // The PML would have matched a message that has arrived.
    if (entry == posted_.end()) {
        return;
    }
    if (try_match(entry)) {
        return cancel(owner);
    }
    pml_.complete(take(entry)->owner, {});
}

bool Matching::overlaps_posted(const gpu_tuned_match& from) const {
    return std::ranges::any_of(
        posted_, [&](const Receive::Pointer& receive) { return overlap(receive->from, from); });
}

Matching::Posted::iterator Matching::first_posted_for(void* communicator,
                                                      const gpu_tuned_arrival& arrival) {
    return std::ranges::find_if(posted_, [&](const Receive::Pointer& receive) {
        return overlap(receive->from, {communicator, arrival.source, arrival.tag});
    });
}

// A probe that finds nothing takes as long as a turn of progress. So each turn tries the oldest
// receive, which is the likeliest, and the others in rotation.
bool Matching::advance() {
    bool has_matched = false;
    while (!posted_.empty() && try_match(posted_.begin())) {
        has_matched = true;
    }
    while (posted_.size() > 1) {
        if (next_to_probe_ == posted_.end() || next_to_probe_ == posted_.begin()) {
            next_to_probe_ = std::next(posted_.begin());
        }
        if (!try_match(next_to_probe_++)) {
            break;
        }
        has_matched = true;
    }
    return has_matched;
}

// True if it or an earlier receive is no longer posted. The first message for this one may be for
// an earlier one too, whose own first message may be another still.
bool Matching::try_match(Posted::iterator entry) try {
    gpu_tuned_match from = (*entry)->from;
    while (entry != posted_.begin()) {
        const auto arrival = pml_.probe(from);
        if (!arrival) {
            return false;
        }
        const auto first = first_posted_for(from.communicator, *arrival);
        if (first == entry) {
            from.peer = arrival->source;
            break;
        }
        entry = first;
        from = (*entry)->from;
    }
    void* message = nullptr;
    const auto arrival =
        pml_.probe(from, pml_.process().traits.avoids_matched_probes ? nullptr : &message);
    if (arrival) {
        hand_over(first_posted_for(from.communicator, *arrival), *arrival, message);
    }
    return arrival.has_value();
} catch (const PmlError& error) {
    pml_.complete(take(entry)->owner, {GPU_TUNED_FAILED, error.code});
    return true;
}

void Matching::hand_over(Posted::iterator entry, const gpu_tuned_arrival& arrival, void* message) {
    Receive::Pointer receive = take(entry);
    receive->arrival = arrival;
    if (!pml_.is_placeholder(receive->from.communicator, arrival)) {
        receive->message = message;
    } else {
        try {
            receive->rts = claim(receive->peer(), arrival.tag, message);
            receive->arrival.bytes = receive->rts.bytes;
        } catch (...) {
            receive->note_failure();
            return pml_.complete(receive->owner, receive->result, &arrival);
        }
    }
    receiver_.start(std::move(receive));
}

std::optional<gpu_tuned_arrival> Matching::probe(const gpu_tuned_match& from, void** message) {
    for (;;) {
        auto arrival = pml_.probe(from);
        if (!arrival) {
            return std::nullopt;
        }
        auto entry = first_posted_for(from.communicator, *arrival);
        if (entry != posted_.end()) {
            try_match(entry);
            continue;
        }
        if (message == nullptr) {
            return arrival;
        }
        // Another thread's receive may have taken that one meanwhile.
        arrival = pml_.probe({from.communicator, arrival->source, from.tag}, message);
        entry = arrival ? first_posted_for(from.communicator, *arrival) : posted_.end();
        if (entry == posted_.end()) {
            return arrival;
        }
        hand_over(entry, *arrival, *message);
    }
}

// Placeholders with one tag come in the order of their RTS, so one whose id is not known takes the
// first. If that was another thread's, the other takes the next.
std::pmr::list<Rts>::iterator Matching::find_rts(Peer peer, int tag, SendId id) {
    if (!unclaimed_.contains(peer)) {
        unclaimed_.emplace(peer, UnclaimedRts{retain(pml_.process().services, peer.communicator),
                                              std::pmr::list<Rts>(&nodes_)});
    }
    // Where ids have no order, a probe must still agree with the receive that follows it.
    id = pml_.allows_overtaking(peer) ? 0 : id;
    const auto suits = [&](const Rts& rts) { return rts.tag == tag && rts.id >= id; };
    std::pmr::list<Rts>& received = unclaimed_.at(peer).in_order;
    auto found = std::ranges::find_if(received, suits);
    while (found == received.end()) {
        Rts rts;
        pml_.wait(pml_.receive(bytes_of(rts), pml_.match_for(peer, rts_tag)));
        received.push_back(rts);
        found = suits(rts) ? std::prev(received.end()) : received.end();
    }
    return found;
}

std::size_t Matching::length_of_next(Peer peer, int tag) { return find_rts(peer, tag, 0)->bytes; }

Rts Matching::claim(Peer peer, int tag, SendId id) {
    const auto found = find_rts(peer, tag, id);
    const Rts rts = *found;
    std::pmr::list<Rts>& received = unclaimed_.at(peer).in_order;
    received.erase(found);
    if (received.empty()) {
        unclaimed_.erase(peer);
    }
    return rts;
}

Rts Matching::claim(Peer peer, int tag, void* message) {
    Placeholder placeholder;
    pml_.wait(pml_.receive_probed(placeholder, {peer.communicator, peer.rank, tag}, message));
    SendId id = 0;
    std::memcpy(&id, placeholder.data(), sizeof id);
    return claim(peer, tag, id);
}

}  // namespace gpu_tuned::p2p
