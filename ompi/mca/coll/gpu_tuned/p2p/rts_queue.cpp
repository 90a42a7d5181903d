#include "p2p/rts_queue.hpp"

#include <algorithm>

namespace gpu_tuned::p2p {
namespace {

auto with_tag(int tag) {
    return [tag](const Rts& rts) { return rts.tag == tag; };
}

}  // namespace

RtsQueue::RtsQueue(const Pml& pml, std::pmr::memory_resource& nodes)
    : pml_(pml), nodes_(nodes), unclaimed_(&nodes) {}

RtsQueue::List::iterator RtsQueue::receive(Peer peer) {
    Rts rts;
    pml_.wait(pml_.receive(bytes_of(rts), pml_.match_for(peer, rts_tag)));
    if (!unclaimed_.contains(peer)) {
        unclaimed_.emplace(
            peer, Unclaimed{retain(pml_.process().services, peer.communicator), List(&nodes_)});
    }
    List& received = unclaimed_.at(peer).in_order;
    return received.insert(received.end(), rts);
}

template <class Predicate>
std::optional<RtsQueue::List::iterator> RtsQueue::find_received(Peer peer, Predicate suits) {
    const auto known = unclaimed_.find(peer);
    if (known == unclaimed_.end()) {
        return std::nullopt;
    }
    List& received = known->second.in_order;
    const auto found = std::ranges::find_if(received, suits);
    return found != received.end() ? std::optional(found) : std::nullopt;
}

template <class Predicate>
std::optional<RtsQueue::List::iterator> RtsQueue::find_arrived(Peer peer, Predicate suits) {
    if (const auto found = find_received(peer, suits)) {
        return found;
    }
    while (pml_.probe(pml_.match_for(peer, rts_tag))) {
        if (const auto latest = receive(peer); suits(*latest)) {
            return latest;
        }
    }
    return std::nullopt;
}

RtsQueue::List::iterator RtsQueue::wait_for(Peer peer, int tag) {
    if (const auto found = find_received(peer, with_tag(tag))) {
        return *found;
    }
    for (;;) {
        if (const auto latest = receive(peer); latest->tag == tag) {
            return latest;
        }
    }
}

bool RtsQueue::has_next(Peer peer, int tag) {
    return find_arrived(peer, with_tag(tag)).has_value();
}

const Rts& RtsQueue::next(Peer peer, int tag) { return *wait_for(peer, tag); }

// It never waits for a particular one: a receive that could not see its placeholder may have taken
// that. Where messages overtake, a probe must still agree with the receive that follows it.
Rts RtsQueue::claim(Peer peer, int tag, const Placeholder* seen) {
    auto found = wait_for(peer, tag);
    if (seen != nullptr && !pml_.allows_overtaking(peer)) {
        found = find_arrived(peer, [&](const Rts& rts) {
                    return rts.tag == tag && rts.placeholder() == *seen;
                }).value_or(found);
    }
    const Rts rts = *found;
    List& received = unclaimed_.at(peer).in_order;
    received.erase(found);
    if (received.empty()) {
        unclaimed_.erase(peer);
    }
    return rts;
}

Rts RtsQueue::claim_probed(Peer peer, int tag, void* message) {
    Placeholder placeholder;
    pml_.wait(pml_.receive_probed(placeholder, {peer.communicator, peer.rank, tag}, message));
    return claim(peer, tag, &placeholder);
}

}  // namespace gpu_tuned::p2p
