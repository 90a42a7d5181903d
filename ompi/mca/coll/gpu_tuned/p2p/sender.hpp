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

struct Send {
    void clear();
    [[nodiscard]] Peer peer() const { return {to.communicator, to.peer}; }
    [[nodiscard]] const BufferView& source() const { return copy ? copy.view() : buffer.view(); }

    void* owner = nullptr;  // null once it has been told of the end
    gpu_tuned_match to{};
    gpu_tuned_send_mode mode = GPU_TUNED_STANDARD;
    UserBuffer buffer;
    gpu_tuned_p2p_result result{};

    Rts rts;
    Placeholder placeholder{};
    device::PoolHandle share;  // of the budget, for `copy`
    Staging copy;              // of the whole message
    BlockingCopy copier;

    std::vector<PmlRequest> requests;  // all but those of its fragments
    std::size_t unsettled = 0;
    int fragments = 0;
    std::vector<std::pair<std::size_t, Staging>> scratch;  // that the receiver may read, by offset
};

// The sending half of the protocol.
class Sender {
public:
    using Pointer = ObjectPool<Send>::Pointer;

    Sender(const Pml& pml, CopyQueue& copies, std::pmr::memory_resource& nodes);

    // A send takes these three steps. The second needs no lock, and may wait for the GPU: a message
    // that is held back for its copy would have to hold back all later ones to that peer.
    [[nodiscard]] Pointer make_send() { return send_pool_.acquire(); }
    void choose_way(Send& send);
    void copy_if_due(Send& send, bool frees_buffer) const;
    void post(Pointer pointer) noexcept;

    // Within a turn of the copies. True if that achieved anything.
    bool advance() noexcept;
    [[nodiscard]] bool is_idle() const { return sends_.empty(); }

private:
    using Sends = std::pmr::list<Send*>;

    // The answer to one CTS.
    struct Fragment {
        enum class Phase : std::uint8_t { waiting, copying, sending };

        void clear() { staging = {}; }

        Send* send = nullptr;
        Cts cts;
        Phase phase = Phase::waiting;
        Staging staging;
        CopyQueue::Copy copy;
        GpuRange range;
        PmlRequest request = nullptr;
    };

    struct Listener {
        int sends = 0;  // that have unsettled bytes
        Cts cts;
        PmlRequest request = nullptr;
    };

    [[nodiscard]] Way way_on_gpu(const Send& send, gpu_tuned_peer_kind kind) const;
    [[nodiscard]] GpuRange share(Peer peer, const BufferView& view, bool is_users) const;
    [[nodiscard]] gpu_tuned_send_mode mode_of_placeholder(const Send& send) const;
    void post_messages(Send& send);
    bool test_or_queue(Sends& entry) noexcept;
    bool listen(Peer peer, Listener& listener) noexcept;
    void take(const Cts& cts, Listener& listener);
    void give_up_on(Peer peer, gpu_tuned_p2p_result failure) noexcept;
    bool advance(Fragment& fragment);
    bool begin(Fragment& fragment);
    void answer(Fragment& fragment);
    void end_if_done(Send& send) noexcept;

    const Pml& pml_;
    CopyQueue& copies_;
    // Copies of short messages wait for their receives, and so must not keep fragments waiting.
    Budget short_messages_;
    Budget fragments_budget_;
    ObjectPool<Send> send_pool_;
    ObjectPool<Fragment> fragment_pool_;

    SendId latest_id_ = 0;
    std::bitset<push_slots> pushing_;
    std::pmr::map<SendId, Pointer> sends_;
    Sends with_requests_;
    std::pmr::map<Peer, Listener> listeners_;
    std::pmr::list<ObjectPool<Fragment>::Pointer> fragments_;
};

}  // namespace gpu_tuned::p2p
