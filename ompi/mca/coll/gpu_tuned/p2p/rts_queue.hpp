// Pairs placeholders with what they stand for. An RTS is sent before its placeholder, and those
// with one tag come in the order of their placeholders.
#pragma once

#include <list>
#include <map>
#include <memory_resource>

#include "bridge/reference.hpp"
#include "p2p/pml.hpp"
#include "p2p/protocol.hpp"

namespace gpu_tuned::p2p {

class RtsQueue {
public:
    RtsQueue(const Pml& pml, std::pmr::memory_resource& nodes);

    [[nodiscard]] bool has_next(Peer peer, int tag);

    // These are for a placeholder that has arrived, and so wait for an RTS.
    [[nodiscard]] const Rts& next(Peer peer, int tag);
    // The one with the placeholder `seen`. If that is null or matches none, the next.
    [[nodiscard]] Rts claim(Peer peer, int tag, const Placeholder* seen);
    // Receives the placeholder that a probe has just found. `message` is null unless it matched it.
    [[nodiscard]] Rts claim_probed(Peer peer, int tag, void* message);

private:
    using List = std::pmr::list<Rts>;

    // Those that have been received ahead of the one that was wanted.
    struct Unclaimed {
        Reference communicator;
        List in_order;
    };

    List::iterator receive(Peer peer);
    template <class Predicate>
    std::optional<List::iterator> find_received(Peer peer, Predicate suits);
    template <class Predicate>
    std::optional<List::iterator> find_arrived(Peer peer, Predicate suits);
    List::iterator wait_for(Peer peer, int tag);

    const Pml& pml_;
    std::pmr::memory_resource& nodes_;
    std::pmr::map<Peer, Unclaimed> unclaimed_;
};

}  // namespace gpu_tuned::p2p
