#pragma once

#include <mutex>

#include "p2p/matching.hpp"
#include "p2p/sender.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the bridge's name
struct gpu_tuned_rts : gpu_tuned::p2p::Rts {};

namespace gpu_tuned::p2p {

// The point-to-point messages of a process that the component serves. Its functions are those of
// bridge/p2p.h, for any thread. It moves only inside MPI calls.
class Engine {
public:
    Engine(const Process& process, const gpu_tuned_pml& calls) : pml_(process, calls) {}

    void start_send(const gpu_tuned_data& data, const gpu_tuned_match& to, gpu_tuned_send_mode mode,
                    bool frees_buffer, void* owner) noexcept;
    void start_receive(const gpu_tuned_data& data, const gpu_tuned_match& from,
                       void* owner) noexcept;
    void start_matched_receive(const gpu_tuned_data& data, void* communicator,
                               const gpu_tuned_arrival& arrival, void* message, const Rts* rts,
                               void* owner) noexcept;
    void resume_receive(const gpu_tuned_data& data, const gpu_tuned_match& matched, bool is_certain,
                        void* owner) noexcept;
    void cancel_receive(const void* owner) noexcept;

    [[nodiscard]] bool overlaps_posted_receive(const gpu_tuned_match& from);
    [[nodiscard]] std::optional<gpu_tuned_arrival> probe(const gpu_tuned_match& from,
                                                         void** message);
    [[nodiscard]] Rts claim(Peer peer, int tag, void* message);

    // True if that achieved anything.
    bool progress() noexcept { return has_work_.load(std::memory_order_relaxed) && try_turn(); }
    [[nodiscard]] bool is_idle() const { return !has_work_; }

private:
    class Entered;

    struct Resumed {
        gpu_tuned_data data;
        gpu_tuned_match matched;
        std::optional<Placeholder> seen;
        bool is_certain;
        void* owner;
    };

    Receive::Pointer make_receive(const gpu_tuned_data& data, const gpu_tuned_match& from,
                                  void* owner);
    bool try_turn() noexcept;
    bool take_turn();
    bool claim_resumed();
    void claim(const Resumed& resumed);

    Pml pml_;
    // The PML's probes drive progress, and other components' callbacks then make calls of their
    // own.
    std::recursive_mutex mutex_;
    int depth_ = 0;
    std::atomic<bool> has_work_ = false;

    std::pmr::unsynchronized_pool_resource nodes_;
    ObjectPool<Receive> receive_pool_;
    CopyQueue copies_;
    Sender sender_{pml_, copies_, nodes_};
    Receiver receiver_{pml_, copies_, nodes_};
    RtsQueue rts_queue_{pml_, nodes_};
    Matching matching_{pml_, rts_queue_, receiver_, nodes_};

    std::mutex resumed_mutex_;  // never held during a call of the PML
    std::vector<Resumed> resumed_;
    std::vector<Resumed> being_claimed_;
};

}  // namespace gpu_tuned::p2p
