#pragma once

#include <bitset>
#include <list>
#include <map>
#include <memory_resource>

#include "p2p/copy_queue.hpp"
#include "p2p/object_pool.hpp"
#include "p2p/pml.hpp"
#include "p2p/protocol.hpp"
#include "p2p/staging.hpp"

namespace gpu_tuned::p2p {

struct Receive {
    using Pointer = ObjectPool<Receive>::Pointer;

    void clear();
    // Once it has matched.
    [[nodiscard]] Peer peer() const { return {from.communicator, arrival.source}; }
    // For the exception that is being handled.
    void note_failure() noexcept;
    [[nodiscard]] bool has_failed() const { return result.status != GPU_TUNED_OK; }

    void* owner = nullptr;
    gpu_tuned_match from{};
    UserBuffer buffer;
    gpu_tuned_p2p_result result{};

    // What it has matched: an RTS, or the PML's message, which is null if a plain probe found it.
    gpu_tuned_arrival arrival{};
    void* message = nullptr;
    Rts rts;

    std::size_t requested = 0;  // bytes, from the start
    std::size_t posted = 0;     // bytes that the PML has been given room for
    int under_way = 0;          // fragments and releases
};

// The receiving half of the protocol, for receives that have matched.
class Receiver {
public:
    Receiver(const Pml& pml, CopyQueue& copies, std::pmr::memory_resource& nodes);

    // If these throw, the job cannot go on.
    void start(Receive::Pointer pointer);
    // Within a turn of the copies. True if that achieved anything.
    bool advance();
    [[nodiscard]] bool is_idle() const { return receives_.empty(); }

private:
    struct Inbound {
        explicit Inbound(std::pmr::memory_resource* nodes) : waiting(nodes) {}

        std::pmr::list<Receive*> waiting;  // those with bytes that are yet to be requested
        std::bitset<slots_per_peer> slots;
    };

    struct Fragment {
        enum class Phase : std::uint8_t { waiting, arriving, mapping, copying, releasing };

        void clear();

        Receive* receive = nullptr;
        Cts cts;  // describes it, even if none is sent
        bool has_slot = false;
        Phase phase = Phase::waiting;
        PmlRequest cts_request = nullptr;
        PmlRequest request = nullptr;
        Staging staging;
        GpuRange range;
        device::PooledBuffer mapping;
        BufferView source;  // empty if it arrives in the buffer itself
        CopyQueue::Copy copy;
    };

    bool request_fragments(Receive& receive, Inbound& inbound);
    Fragment& add_fragment(Receive& receive, std::size_t bytes);
    bool advance(Fragment& fragment);
    bool take_step(Fragment& fragment);
    bool post(Fragment& fragment);
    bool map(Fragment& fragment);
    void ask_for_next_way(Fragment& fragment);
    void begin_copy(Fragment& fragment);
    void release(Fragment& fragment);
    void send_cts(Fragment& fragment);
    void end(Fragment& fragment);
    void end_if_done(Receive& receive);
    Inbound& inbound_of(Peer peer);

    const Pml& pml_;
    CopyQueue& copies_;
    std::pmr::memory_resource& nodes_;
    Budget budget_;
    ObjectPool<Fragment> fragment_pool_;

    std::pmr::map<const Receive*, Receive::Pointer> receives_;
    std::pmr::map<Peer, Inbound> inbound_;
    std::pmr::list<ObjectPool<Fragment>::Pointer> fragments_;
};

}  // namespace gpu_tuned::p2p
