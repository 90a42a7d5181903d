#include "p2p/matching.hpp"

#include <algorithm>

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

Peer source_of(const Receive& receive) { return {receive.from.communicator, receive.from.peer}; }

}  // namespace

Matching::Matching(const Pml& pml, RtsQueue& rts_queue, Receiver& receiver,
                   std::pmr::memory_resource& nodes)
    : pml_(pml),
      rts_queue_(rts_queue),
      receiver_(receiver),
      posted_(&nodes),
      posted_from_(&nodes) {}

void Matching::post(Receive::Pointer receive) {
    ++posted_from_[source_of(*receive)];
    posted_.push_back(std::move(receive));
    has_posted_.store(true, std::memory_order_relaxed);
}

Receive::Pointer Matching::take(Posted::iterator entry) {
    Receive::Pointer receive = std::move(*entry);
    next_to_probe_ = next_to_probe_ == entry ? std::next(entry) : next_to_probe_;
    posted_.erase(entry);
    if (const auto count = posted_from_.find(source_of(*receive)); --count->second == 0) {
        posted_from_.erase(count);
    }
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
// receive, which is the likeliest, and the sources of the others in rotation.
bool Matching::advance() {
    bool has_matched = false;
    while (!posted_.empty() && try_match(posted_.begin())) {
        has_matched = true;
    }
    while (posted_.size() > 1 && try_next_source()) {
        has_matched = true;
    }
    return has_matched;
}

// One probe serves all receives from a source, unless its first message is for none of them.
bool Matching::try_next_source() try {
    const auto next = posted_from_.upper_bound(last_source_);
    last_source_ = (next != posted_from_.end() ? next : posted_from_.begin())->first;
    const auto arrival =
        pml_.probe({last_source_.communicator, last_source_.rank, GPU_TUNED_ANY_TAG});
    if (!arrival) {
        return false;
    }
    const auto entry = first_posted_for(last_source_.communicator, *arrival);
    return entry != posted_.end() ? try_match(entry) : try_in_rotation();
} catch (const PmlError&) {
    return try_in_rotation();  // the receives that it concerns will meet it again
}

bool Matching::try_in_rotation() {
    if (next_to_probe_ == posted_.end()) {
        next_to_probe_ = posted_.begin();
    }
    return try_match(next_to_probe_++);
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
            receive->rts = rts_queue_.claim_probed(receive->peer(), arrival.tag, message);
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
        if (!arrival) {
            return std::nullopt;
        }
        entry = first_posted_for(from.communicator, *arrival);
        if (entry == posted_.end()) {
            return arrival;
        }
        hand_over(entry, *arrival, *message);
    }
}

}  // namespace gpu_tuned::p2p
