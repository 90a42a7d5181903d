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

template <class Predicate>
std::optional<RtsQueue::List::iterator> RtsQueue::find(Peer peer, bool waits, Predicate suits) {
    if (const auto known = unclaimed_.find(peer); known != unclaimed_.end()) {
        List& received = known->second.in_order;
        if (const auto found = std::ranges::find_if(received, suits); found != received.end()) {
            return found;
        }
    }
    const gpu_tuned_match from = pml_.match_for(peer, rts_tag);
    while (waits || pml_.probe(from)) {
        Rts rts;
        pml_.wait(pml_.receive(bytes_of(rts), from));
        if (!unclaimed_.contains(peer)) {
            unclaimed_.emplace(
                peer, Unclaimed{retain(pml_.process().services, peer.communicator), List(&nodes_)});
        }
        List& received = unclaimed_.at(peer).in_order;
        received.push_back(rts);
        if (suits(rts)) {
            return std::prev(received.end());
        }
    }
    return std::nullopt;
}

bool RtsQueue::has_next(Peer peer, int tag) { return find(peer, false, with_tag(tag)).has_value(); }

const Rts& RtsQueue::next(Peer peer, int tag) { return *find(peer, true, with_tag(tag)).value(); }

// It never waits for a particular one: a receive that could not see its placeholder may have taken
// that. Where messages overtake, a probe must still agree with the receive that follows it.
Rts RtsQueue::claim(Peer peer, int tag, const Placeholder* seen) {
    auto found = find(peer, true, with_tag(tag)).value();
    if (seen != nullptr && !pml_.allows_overtaking(peer)) {
        found = find(peer, false, [&](const Rts& rts) {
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
